"""A query has views of several shapes, and a graph is prepared for one shape at a time.

Changing it costs XNNPACK a tenth of a run, and makes a delegate compile the graph again.
"""

import math
from collections.abc import Callable

from cippus.arrays import Floats
from cippus.engines.base import Outputs

Runner = Callable[[Floats], Outputs]  # takes any shape, and is fastest on the one it took last


class RunnerPool:
    """A runner for each half octave of size.

    So the views of a query seldom share one, and memory is bounded whatever shapes arrive.
    """

    def __init__(self, first: Runner, make: Callable[[], Runner]) -> None:
        self._first, self._make = first, make
        self._runners: dict[int, Runner] = {}

    def run(self, image: Floats) -> Outputs:
        kind = round(2 * math.log2(image.size))
        if kind not in self._runners:
            self._runners[kind] = self._make() if self._runners else self._first
        return self._runners[kind](image)
