"""Keep NumPy and OpenCV to the calling thread while cippus works, and restore them afterwards.

Their operations here are too small to share out, and their idle workers spin against the CNN's.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator

import cv2
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_users = 0
_restore = contextlib.ExitStack()
_controller = functools.cache(ThreadpoolController)


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextlib.contextmanager
def serial_libraries() -> Iterator[None]:
    global _users
    with _lock:
        if not _users:
            _restore.enter_context(_controller().limit(limits=1, user_api="blas"))
            _restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _restore.close()
