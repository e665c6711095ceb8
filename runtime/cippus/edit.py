"""Change a pack without retraining it. Each change rewrites the file and swaps it in whole."""

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from cippus.archive import replacing
from cippus.describe import Describer, file_digest
from cippus.engines import Network
from cippus.errors import CippusError, PackError
from cippus.pack import Description, Metadata, Pack
from cippus.pack_writer import write_pack
from cippus.text import clean
from cippus.threads import core_count, serial_libraries

Location = str | os.PathLike[str]


@dataclass
class _Draft:
    pack: Pack
    entries: Iterable[tuple[str, Description]]
    metadata: dict[str, Metadata]


def add_photos(
    path: Location,
    photos: Iterable[Location],
    item: str,
    *,
    metadata: Mapping[str, str] | None = None,
    credit: str = "",
) -> int:
    """Add photos to an item, new or not, and return how many it did not have already."""
    if not (item := clean(item)):
        raise CippusError("the item's id is empty")
    files = [photos] if isinstance(photos, str | os.PathLike) else list(photos)
    with _editing(path) as draft:
        pack = draft.pack
        own = (pack.item_of == pack.items.index(item)).nonzero()[0] if item in pack.items else ()
        held = {pack.info(photo).digest for photo in own}
        new = {d: Path(file) for file in files if (d := file_digest(Path(file))) not in held}
        describer = Describer(pack.model, Network(pack.model))
        with serial_libraries(), ThreadPoolExecutor(core_count()) as pool:
            described = list(pool.map(describer.gallery_file, new.values(), new))
        added = [(item, _credited(photo, credit)) for photo in described]
        draft.entries = itertools.chain(draft.entries, added)
        draft.metadata[item] = _merged(draft.metadata.get(item, {}), metadata or {})
    return len(added)


def remove_items(path: Location, items: Iterable[str]) -> None:
    """Remove items with their photos, text and thumbnails."""
    doomed = {clean(item) for item in ([items] if isinstance(items, str) else items)}
    with _editing(path) as draft:
        _require(draft, doomed)
        if doomed >= draft.metadata.keys():
            raise PackError(f"{path}: removing every item would leave an empty gallery")
        draft.entries = (entry for entry in draft.entries if entry[0] not in doomed)


def update_metadata(
    path: Location,
    changes: Mapping[str, Mapping[str, str]],
    *,
    credits: Mapping[str, str] | None = None,
) -> None:
    """Set fields of items, where an empty value removes one, and credits by photo name."""
    by_item = {clean(item): fields for item, fields in changes.items()}
    with _editing(path) as draft:
        _require(draft, by_item)
        for item, fields in by_item.items():
            draft.metadata[item] = _merged(draft.metadata[item], fields)
        if credits:
            draft.entries = (
                (item, _credited(photo, credits.get(photo.info.name, photo.info.credit)))
                for item, photo in draft.entries
            )


@contextlib.contextmanager
def _editing(path: Location) -> Iterator[_Draft]:
    if not Path(path).is_file():
        raise PackError(f"{path}: No such file")
    with replacing(Path(path)) as file:
        pack = Pack.open(path)  # under the lock, so that it has every finished change
        metadata = {item: pack.metadata(index) for index, item in enumerate(pack.items)}
        draft = _Draft(pack, pack.entries(), metadata)
        yield draft
        write_pack(
            file, pack.model, draft.entries, draft.metadata, thumbnails=pack.manifest.thumbnails
        )


def _require(draft: _Draft, items: Iterable[str]) -> None:
    if missing := sorted(set(items) - draft.metadata.keys()):
        raise PackError(
            f"{draft.pack.path}: no item {', '.join(map(repr, missing))}; nothing was changed"
        )


def _merged(old: Metadata, changes: Mapping[str, str]) -> Metadata:
    return {key: str(value) for key, value in {**old, **changes}.items() if value != ""}


def _credited(photo: Description, credit: str) -> Description:
    return replace(photo, info=replace(photo.info, credit=credit))
