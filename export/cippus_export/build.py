"""Turn a collection into a pack."""

import contextlib
import dataclasses
import logging
import sqlite3
from collections.abc import Generator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cippus.archive import replacing
from cippus.describe import Describer, file_digest
from cippus.engines import Network
from cippus.errors import PackError, PhotoError
from cippus.model import Model
from cippus.pack import Description, Pack
from cippus.pack_writer import write_pack
from cippus.preset import Preset
from cippus.text import printable
from cippus_export.cache import cache_path
from cippus_export.collection import Collection, GalleryPhoto
from cippus_export.progress import in_parallel
from cippus_export.training import trained_model

log = logging.getLogger("cippus")


@dataclasses.dataclass(frozen=True)
class Built:
    pack: Pack
    skipped: list[str]  # each file that could not be used, and why


def build_pack(
    collection: Collection,
    target: Path,
    preset: Preset,
    *,
    training: Collection | None = None,
    thumbnails: bool = True,
    retrain: bool = False,
) -> Built:
    _check_target(target)
    skipped: list[str] = []
    photos = _digested(collection.photos, skipped)
    teachers = _digested(training.photos, skipped) if training else photos
    by_digest = {digest: photo.path for photo, digest in teachers}
    model = trained_model(preset, by_digest, None if retrain else target)
    with replacing(target) as file, contextlib.closing(_entries(model, photos, skipped)) as entries:
        write_pack(file, model, entries, collection.metadata, thumbnails=thumbnails)
    return Built(Pack.open(target), skipped)


def _check_target(target: Path) -> None:
    if target.is_dir():
        raise PackError(f"{target}: is a folder; name the pack's file, such as site.cippus")
    if target.is_file() and target.stat().st_size and target.suffix.lower() != ".cippus":
        try:
            Pack.open(target)
        except PackError:
            raise PackError(f"{target}: exists and is not a pack, so it is left as it is") from None
    target.parent.mkdir(parents=True, exist_ok=True)


def _skip(error: PhotoError, skipped: list[str]) -> None:
    skipped.append(str(error))
    log.warning("\rSkipped %s", printable(str(error)))


def _digested(photos: Sequence[GalleryPhoto], skipped: list[str]) -> list[tuple[GalleryPhoto, str]]:
    def digest(photo: GalleryPhoto) -> str | PhotoError:
        try:
            return file_digest(photo.path)
        except PhotoError as error:
            return error

    found = []
    for photo, outcome in zip(photos, in_parallel(digest, photos, "Reading"), strict=True):
        if isinstance(outcome, PhotoError):
            _skip(outcome, skipped)
        else:
            found.append((photo, outcome))
    return found


def _entries(
    model: Model, photos: list[tuple[GalleryPhoto, str]], skipped: list[str]
) -> Generator[tuple[str, Description], None, None]:
    """Each description is saved as it is made, so an interrupted build goes on where it stopped."""
    describer = Describer(model, Network(model))

    def describe(job: tuple[str, Path]) -> Description | PhotoError:
        try:
            return describer.gallery_file(job[1], job[0])
        except PhotoError as error:
            return error

    path = cache_path("photos", [model.digest, describer.network.name])
    with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as store:
        store.execute("PRAGMA journal_mode = WAL")
        store.execute("PRAGMA synchronous = NORMAL")
        store.execute(
            "CREATE TABLE IF NOT EXISTS photo (digest TEXT PRIMARY KEY, description BLOB)"
        )
        known = {digest for (digest,) in store.execute("SELECT digest FROM photo")}
        jobs = [(digest, photo.path) for photo, digest in photos if digest not in known]
        described = in_parallel(describe, jobs, "Describing")
        for photo, digest in photos:
            if digest in known:
                (saved,) = store.execute(
                    "SELECT description FROM photo WHERE digest = ?", [digest]
                ).fetchone()
                outcome: Description | PhotoError = msgspec.msgpack.decode(saved, type=Description)
            elif isinstance(outcome := next(described), Description):
                store.execute(
                    "INSERT OR IGNORE INTO photo VALUES (?, ?)",
                    [digest, msgspec.msgpack.encode(outcome)],
                )
            if isinstance(outcome, PhotoError):
                _skip(outcome, skipped)
            else:
                yield (
                    photo.item,
                    replace(
                        outcome, info=replace(outcome.info, name=photo.name, credit=photo.credit)
                    ),
                )
        described.close()
