from cippus.progress import in_parallel

__all__ = ["in_parallel"]
