"""Offline visual recognition for heritage collections."""

from cippus.edit import (
    add_photos,
    remove_items,
    remove_photos,
    update_from_catalog,
    update_metadata,
)
from cippus.errors import CippusError, EngineError, PackError, PhotoError
from cippus.recognizer import Recognizer
from cippus.result import Candidate, Match, Result

__all__ = [
    "Candidate",
    "CippusError",
    "EngineError",
    "Match",
    "PackError",
    "PhotoError",
    "Recognizer",
    "Result",
    "add_photos",
    "remove_items",
    "remove_photos",
    "update_from_catalog",
    "update_metadata",
]
