"""Users' text: one spelling for comparing it, and a safe one for the terminal."""

import re
import unicodedata

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def clean(text: str) -> str:
    """macOS writes accents as separate characters, and spreadsheets leave spaces around cells."""
    # File names that are not UTF-8 are escaped, so that two of them do not become one item.
    return unicodedata.normalize("NFC", text.encode(errors="backslashreplace").decode()).strip()


def printable(text: str) -> str:
    """Without the control characters that a terminal would obey."""
    return _CONTROLS.sub("\ufffd", text.encode(errors="replace").decode())


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
