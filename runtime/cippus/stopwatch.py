"""Time spent in each stage of one query."""

import contextlib
import time
from collections.abc import Iterator

STAGES = ("decode", "orb", "fisher", "cnn", "search", "verify")


class Stopwatch:
    def __init__(self) -> None:
        self.milliseconds = dict.fromkeys(STAGES, 0.0)

    @contextlib.contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.milliseconds[stage] += 1000 * (time.perf_counter() - start)
