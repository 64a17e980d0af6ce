"""Where events lie: `STORE/[shelf/]ID-SLUG/ID-SLUG.hitl.s.md`, as the Ruby tool laid them out."""

import os
import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from ace_hitl.model.ids import ID_LENGTH, is_event_id
from ace_hitl.store.files import disk

SUFFIX = ".hitl.s.md"
STRAY = "is not in a folder named ID-TITLE, so no command sees it; put it back in its folder"
QUIET_S = 0.5
"""How long a file must stay unchanged before an editor's save counts as finished."""


class Place(NamedTuple):
    root: str
    shelf: str
    name: str
    files: tuple[str, ...]

    @property
    def id(self) -> str:
        return self.name[:ID_LENGTH]

    @property
    def relative(self) -> str:
        return f"{self.shelf}/{self.name}" if self.shelf else self.name

    @property
    def folder(self) -> str:
        return f"{self.root}/{self.relative}"

    @property
    def path(self) -> str:
        return f"{self.folder}/{self.files[0]}"


def names_for(event_id: str, title: str) -> tuple[str, str]:
    """The names of a new event's folder and file."""
    from ace_hitl.model.masking import masked

    slug = re.sub(r"[^a-z0-9]+", "-", re.sub(r"[./\\]", "", masked(title).lower())).strip("-")
    if len(slug) > 55:
        slug = slug[:55].rpartition("-")[0] or slug[:55]
    words = (slug or "hitl").split("-")
    return "-".join([event_id, *words[:6]]), "-".join([event_id, *words[:8]]) + SUFFIX


def seconds_until_quiet(status: os.stat_result) -> float:
    """Seconds until the file has been quiet. Its ctime cannot be backdated by a copy."""
    left = status.st_ctime + QUIET_S - time.time()
    return min(QUIET_S, left) if left > 0 else 0.0


def place_at(root: str, shelf: str, name: str) -> Place | None:
    if not is_event_id(name[:ID_LENGTH]):
        return None
    folder = f"{root}/{shelf}/{name}"
    deadline = None
    while not (files := [file for file in disk.names_in(folder) if file.endswith(SUFFIX)]):
        # Some editors save by moving the old file away first.
        try:
            deadline = deadline or time.monotonic() + seconds_until_quiet(os.lstat(folder))
        except (FileNotFoundError, NotADirectoryError):
            return None
        if name[ID_LENGTH : ID_LENGTH + 1] != "-" or time.monotonic() >= deadline:
            return None
        time.sleep(0.01)
    return Place(root, shelf, name, tuple(sorted(files))) if names_an_event(name, files) else None


def names_an_event(name: str, files: Iterable[str]) -> bool:
    """A folder called `backup` is not the event `backup` because a file was dropped into it."""
    event_id, after = name[:ID_LENGTH], name[ID_LENGTH : ID_LENGTH + 1]
    return is_event_id(event_id) and (after == "-" or any(f.startswith(event_id) for f in files))


def place_of(root: str, path: str) -> Place:
    *shelf, name, file = path.removeprefix(f"{root}/").split("/")
    return Place(root, "/".join(shelf), name, (file,))
