"""Catch what native libraries print, which bypasses `sys.stderr`."""

import contextlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator

_lock = threading.RLock()


@contextlib.contextmanager
def native_messages() -> Iterator[list[str]]:
    """Yields a list that holds the lines written to standard error, once the block has ended."""
    lines: list[str] = []
    with _lock, tempfile.TemporaryFile("w+", errors="replace") as sink:
        sys.stderr.flush()
        original = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            yield lines
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)
            sink.seek(0)
            lines += sink.read().splitlines()
