"""Pinned files: those whose content is part of what gets approved."""

import os
from collections.abc import Iterable

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Pin


def pin_all(paths: Iterable[str]) -> tuple[Pin, ...]:
    pins = []
    for path in dict.fromkeys(paths):
        clean_text(path, "path of a pinned file")
        if (sha256 := sha256_of(path)) is None:
            raise InvalidInputError(f"Cannot pin {path}: it is not a file that you can read.")
        pins.append(Pin(path, sha256))
    return tuple(pins)


def changed_pins(pins: Iterable[Pin]) -> dict[str, str | None]:
    """The hash that each of them now has, by its path."""
    return {pin.path: now for pin in pins if (now := sha256_of(pin.path)) != pin.sha256}


def sha256_of(path: str) -> str | None:
    import hashlib

    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
