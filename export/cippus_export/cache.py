"""Work that a later build can reuse, in the user's cache folder or in CIPPUS_CACHE."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from cippus.archive import replacing
from cippus.describe import file_digest

REVISION = 1  # raise it when graphs, training or descriptions change


def cache_path(kind: str, key: object) -> Path:
    folder = Path(os.environ.get("CIPPUS_CACHE") or user_cache_path("cippus")) / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder / hashlib.sha256(msgspec.json.encode([REVISION, key])).hexdigest()[:32]


def cached(kind: str, key: object, make: Callable[[], bytes]) -> bytes:
    path = cache_path(kind, key)
    if not path.exists():
        content = make()
        with replacing(path) as file:
            file.write(content)
    return path.read_bytes()


def weights_key(model: str) -> str | list[str]:
    """What identifies a model: its name on the hub, or the contents of its file or folder."""
    path = Path(model)
    if not path.exists():
        return model
    return [
        file_digest(f) for f in (sorted(path.iterdir()) if path.is_dir() else [path]) if f.is_file()
    ]
