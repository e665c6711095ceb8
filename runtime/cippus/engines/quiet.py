"""Catch what native libraries print, which bypasses `sys.stderr`."""

import contextlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator

_lock = threading.RLock()


@contextlib.contextmanager
def native_messages(*, stdout: bool = False) -> Iterator[list[str]]:
    """Yields a list that holds the lines written to standard error, once the block has ended."""
    lines: list[str] = []
    with _lock, tempfile.TemporaryFile("w+", errors="replace") as sink:
        streams = {1: sys.stdout, 2: sys.stderr} if stdout else {2: sys.stderr}
        originals = {number: os.dup(number) for number in streams}
        for number, stream in streams.items():
            stream.flush()
            os.dup2(sink.fileno(), number)
        try:
            yield lines
        finally:
            for number, stream in streams.items():
                stream.flush()
                os.dup2(originals[number], number)
                os.close(originals[number])
            sink.seek(0)
            lines += sink.read().splitlines()
