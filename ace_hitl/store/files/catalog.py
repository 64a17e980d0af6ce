"""Which events lie on which shelf.

Adding, removing or renaming an entry changes its folder's ctime. So one `stat` shows whether what
the index remembers of a shelf still holds, and the archive is counted without being read.
"""

import os
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ace_hitl.model.folders import ALL, NEXT
from ace_hitl.model.ids import ID_LENGTH, is_event_id
from ace_hitl.store.files import layout
from ace_hitl.store.files.index import Index
from ace_hitl.store.files.layout import Place
from ace_hitl.store.protocol import Progress


class Shelf(NamedTuple):
    path: str
    folder: str
    size: int


class Catalog:
    """One pass over a store. Closing it stores what was learnt."""

    def __init__(self, root: str, worktree: str, warn: Callable[[str], None], progress: Progress):
        self._root, self._warn, self._progress = root, warn, progress
        self.index = Index(root, worktree)
        rows = self.index.select("SELECT shelf, version, count, below FROM shelves")
        self._known = {row[0]: row for row in rows}
        self._names: dict[str, str] = {}
        self._places: dict[tuple[str, str], Place] = {}

    def close(self) -> None:
        self.index.close()

    def shelves(self, folder: str = ALL, skip: tuple[str, ...] = ()) -> Iterator[Shelf]:
        """Those in `folder`, or in all but those in `skip`. Other folders are not entered."""
        todo = [("", NEXT)]
        while todo:
            path, here = todo.pop()
            try:
                size, below = self._contents(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except PermissionError as error:
                if not path:
                    raise
                self._warn(f"{error.filename}: {error.strerror}")
                continue
            for name in below:
                inner = name[1:] if here == NEXT and name[0] == "_" else here
                if inner not in skip and (folder == ALL or inner in (folder, NEXT)):
                    todo.append((f"{path}/{name}" if path else name, inner))
            if size and folder in (ALL, here):
                yield Shelf(path, here, size)

    def counts(self) -> dict[str, int]:
        counts = Counter[str]()
        for shelf in self.shelves():
            counts[shelf.folder] += shelf.size
        return counts

    def search(self, ending: str) -> list[Place]:
        found = []
        for shelf in self.shelves() if 0 < len(ending) <= ID_LENGTH and ending.isalnum() else ():
            names, at = f"/{self._joined_names(shelf.path)}/", 0
            while (at := names.find(ending, at + 1)) > 0:
                start = at + len(ending) - ID_LENGTH
                if start > 0 and names.rfind("/", 0, at) == start - 1:
                    found.append(self.place(shelf.path, names[start : names.index("/", at)]))
        return [place for place in found if place]

    def names(self, shelf: str) -> list[str]:
        return _split(self._joined_names(shelf))

    def place(self, shelf: str, name: str) -> Place | None:
        place = self._places.pop((shelf, name), None) or layout.place_at(self._root, shelf, name)
        if place is None:  # Its file was deleted, which its shelf does not show.
            self.index.write("DELETE FROM shelves WHERE shelf = ?", [(shelf,)])
        return place

    def _joined_names(self, shelf: str) -> str:
        if shelf not in self._names and (names := self._indexed_names(shelf)) is not None:
            return names
        if shelf not in self._names:
            self._list(shelf, None)
        return self._names[shelf]

    def _indexed_names(self, shelf: str) -> str | None:
        rows = self.index.select("SELECT names FROM shelves WHERE shelf = ?", shelf)
        return os.fsdecode(rows[0][0]) if rows else None

    def _contents(self, shelf: str) -> tuple[int, list[str]]:
        """The number of events on a shelf, and the names of the shelves just below it."""
        status = os.stat(f"{self._root}/{shelf}", follow_symlinks=not shelf)
        if not stat.S_ISDIR(status.st_mode):
            raise NotADirectoryError
        _, version, size, joined = self._known.get(shelf, (shelf, None, 0, b""))
        below = _split(os.fsdecode(joined))
        # An empty folder that is named like an event becomes one when its file arrives.
        if version == status.st_ctime_ns and not any(self._is_event(shelf, name) for name in below):
            return size, below
        # Within a clock tick of the last change, another could leave the same ctime.
        return self._list(shelf, None if layout.seconds_until_quiet(status) else status.st_ctime_ns)

    def _is_event(self, shelf: str, name: str) -> bool:
        return is_event_id(name[:ID_LENGTH]) and bool(layout.place_at(self._root, shelf, name))

    def _list(self, shelf: str, version: int | None) -> tuple[int, list[str]]:
        known = set(_split(self._indexed_names(shelf) or ""))
        listed = set()
        with os.scandir(os.path.join(self._root, shelf)) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    listed.add(entry.name)
                elif entry.name.endswith(layout.SUFFIX) and entry.name[0] != ".":
                    self._warn(f"{entry.path}: {layout.STRAY}")
                    version = None  # So that the next listing says it again.
        events, below = known & listed, []
        new = [name for name in listed - known if name[0] != "."]
        for done, name in enumerate(new, 1):
            self._progress("Finding events", done, len(new))
            try:
                place = layout.place_at(self._root, shelf, name)
            except PermissionError:
                place = None
            if place:
                events.add(name)
                self._places[shelf, name] = place
            else:
                below.append(name)
        self._names[shelf] = "/".join(events)
        row = (
            shelf,
            version,
            len(events),
            os.fsencode("/".join(below)),
            os.fsencode(self._names[shelf]),
        )
        self.index.write("REPLACE INTO shelves VALUES (?, ?, ?, ?, ?)", [row], len(events))
        gone = [(shelf, name) for name in known - listed]
        for table in ("events", "texts"):
            self.index.write(f"DELETE FROM {table} WHERE shelf = ? AND name = ?", gone)
        return len(events), below


def _split(joined: str) -> list[str]:
    """Names are joined by the one character that none can hold, and none may lead upwards."""
    return joined.split("/") if joined and joined[0] != "." and "/." not in joined else []
