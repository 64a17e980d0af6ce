"""Folder names.

A *shelf* is the path, relative to the store, of the directory that holds an event: empty for the
folder `next`, `_maybe` for `maybe`, and `_archive/MONTH/WEEK` for `archive`.
"""

from datetime import UTC, datetime, timedelta
from functools import lru_cache

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.ids import base36

NEXT, ARCHIVE, ALL, THREADS = "next", "archive", "all", "threads"


@lru_cache
def folder_of(shelf: str) -> str:
    return next((part[1:] for part in shelf.split("/") if part.startswith("_")), NEXT)


def folder_named(name: str) -> str:
    """The folder that a filter means: `_maybe` is `maybe`, and `root` is `next`."""
    if name.strip().lower() in (NEXT, "root", "/"):
        return NEXT
    name = name.strip().removeprefix("_")
    return name.lower() if name.lower() in (ALL, ARCHIVE) else name


def own_folder(name: str) -> str:
    """One that a user may put an event in. `pending` does not look among the threads."""
    if THREADS in (folder_named(name), folder_of(name.strip())):
        raise InvalidInputError(f"The folder '{THREADS}' is for work between agents. Name another.")
    return name


def shelf_for(name: str, dated: datetime) -> str:
    """Where `--move-to NAME` puts an event that was answered, or else made, at `dated`."""
    folder = folder_named(name)
    if folder == NEXT:
        return ""
    if folder == ARCHIVE:
        return f"_{ARCHIVE}/{_week_of(dated)}"
    if folder == ALL:
        raise InvalidInputError("Cannot move to 'all': it is a filter. Try next or archive.")
    parts = name.strip().removesuffix("/").split("/")
    if not folder or not all(map(_is_plain_name, parts)):
        raise InvalidInputError(
            f"Invalid folder '{name}': it must stay inside the store, and no part may be empty, "
            "start with a dot or pass 100 bytes. Try next, archive or a plain name."
        )
    return "/".join(parts) if len(parts) > 1 else f"_{parts[0].removeprefix('_')}"


def _is_plain_name(part: str) -> bool:
    return part.isprintable() and 0 < len(part.encode()) <= 100 and not part.startswith(".")


def _week_of(moment: datetime) -> str:
    day = moment.astimezone(UTC)
    thursday = day + timedelta(days=3 - day.weekday())
    month = base36((thursday.year - 2000) * 12 + thursday.month - 1, 2)
    return f"{month}/{'vwxyz'[(thursday.day - 1) // 7]}"
