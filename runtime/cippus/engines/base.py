"""What every engine offers."""

from typing import Protocol

from cippus.arrays import Floats

Outputs = dict[str, Floats]


class Engine(Protocol):
    adapter: str  # the GPU, as its driver describes it; empty on a CPU

    def run(self, image: Floats) -> Outputs: ...

    def delegated(self) -> float:
        """The share of the graph's operations that the delegate took."""
