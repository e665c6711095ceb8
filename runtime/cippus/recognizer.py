"""Name the object in a photo."""

import os
from collections.abc import Iterator

from cippus.cascade import Inquiry
from cippus.decide import Verdict
from cippus.describe import Describer
from cippus.engines import Network
from cippus.errors import CippusError, EngineError, PackError, cause
from cippus.fusion import fusion_verdict
from cippus.location import Position, checked_position, remoteness
from cippus.pack import Pack
from cippus.photo import Photo, Source, read_photo
from cippus.preset import Cascade, Precision
from cippus.result import Result, result_of
from cippus.stopwatch import Stopwatch
from cippus.threads import serial_libraries
from cippus.views import is_blank


class Recognizer:
    """Safe to share between threads, and unaffected by later changes to the pack's file."""

    def __init__(self, pack: Pack, network: Network) -> None:
        self.pack, self.network = pack, network
        self._describer = Describer(pack.model, network)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        threads: int = 1,
        engine: str = "auto",
        precision: Precision | None = None,
    ) -> "Recognizer":
        pack = Pack.open(path)
        try:
            return cls(pack, Network(pack.model, engine, threads, precision))
        except EngineError as error:
            raise EngineError(f"{path}: {error}") from None

    def recognize(self, photo: Source, *, top: int = 5, near: Position | None = None) -> Result:
        """`photo` is a path, bytes or an RGB array. `near` defaults to its EXIF position."""
        return self.examine(photo, top=top, near=near)[0]

    def examine(
        self, source: Source, *, top: int = 5, near: Position | None = None
    ) -> tuple[Result, Verdict | None]:
        """The result, and the verdict behind it, which a blank photo does not get."""
        if top < 1:
            raise CippusError(f"top must be 1 or more, not {top}")
        clock = Stopwatch()
        with serial_libraries():
            with clock("decode"):
                photo = read_photo(source)
                blank = is_blank(photo.pixels)
            if blank:
                return Result(None, 0.0, {}, [], None, clock.milliseconds), None
            try:
                verdict = self._settle(
                    photo, checked_position(*near) if near else photo.position, clock
                )
                return result_of(self.pack, verdict, photo.size, top, clock.milliseconds), verdict
            except (KeyError, ValueError, IndexError, TypeError) as error:
                # The photo was read, so a model that does not fit the pack's codes is to blame.
                raise PackError(f"{self.pack.path}: damaged pack: {cause(error)}") from error

    def verdicts(self, photo: Photo, near: Position | None, clock: Stopwatch) -> Iterator[Verdict]:
        """The verdict of each round, however sure the earlier ones were."""
        preset = self.pack.manifest.preset
        far = remoteness(near, self.pack.arrays["items/position"]) if near else None
        if isinstance(preset, Cascade):
            yield from Inquiry(
                self.pack, preset, self._describer, photo.pixels, far, clock
            ).verdicts()
        else:
            yield fusion_verdict(self.pack, preset, self._describer, photo.pixels, far, clock)

    def _settle(self, photo: Photo, near: Position | None, clock: Stopwatch) -> Verdict:
        preset = self.pack.manifest.preset
        for verdict in self.verdicts(photo, near, clock):
            if isinstance(preset, Cascade) and verdict.confidence >= preset.rounds.sure:
                break
        return verdict
