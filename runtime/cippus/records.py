"""What a catalogue says, whichever format it came in."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mention:
    """A photo as the catalogue names it."""

    name: str
    item: str
    credit: str = ""


@dataclass(frozen=True)
class Catalog:
    metadata: dict[str, dict[str, str]]  # by item; a value is empty where its cell was
    photos: list[Mention]
    notes: list[str]
