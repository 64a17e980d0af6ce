"""Lists events from the index, reading only those whose file or state folder has changed.

Every write to an event either replaces its file or adds an entry to its state folder, and a hand
edit changes the file, so two `stat`s show whether a row still holds.
"""

import json
import os
import time
from datetime import datetime
from functools import lru_cache
from typing import Any

from ace_hitl.model.errors import HitlError
from ace_hitl.model.ids import ID_LENGTH
from ace_hitl.model.plain import to_json
from ace_hitl.model.values import Summary
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.catalog import Catalog, Shelf
from ace_hitl.store.files.reader import Reader
from ace_hitl.store.files.state import STATE
from ace_hitl.store.protocol import Selection, Summariser

# A branch changes with no write to the event. It is the last field, so it is cut off and put back.
_BRANCH = ', "branch": '


def summaries(reader: Reader, selection: Selection, summarise: Summariser) -> list[Summary]:
    if not os.path.lexists(reader.root):
        return []
    root_fd = os.open(reader.root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with reader.catalog() as catalog:
            listing = _Listing(reader, catalog, root_fd, selection.with_json)
            for shelf in catalog.shelves(selection.folder, selection.skip):
                listing.take_from_index(shelf)
            listing.read_the_rest(summarise)
            return listing.found
    finally:
        os.close(root_fd)


class _Listing:
    def __init__(self, reader: Reader, catalog: Catalog, root_fd: int, with_json: bool):
        self._reader, self._catalog, self._root_fd = reader, catalog, root_fd
        self._with_json = with_json
        self.found: list[Summary] = []
        self._unread: list[tuple[str, str]] = []

    def take_from_index(self, shelf: Shelf) -> None:
        names = set(self._catalog.names(shelf.path))
        try:
            rows = self._rows_that_hold(shelf, names)
        except (TypeError, ValueError):
            self._catalog.index.discard()
            rows = {}
        self.found += rows.values()
        self._unread += [(shelf.path, name) for name in names.difference(rows)]

    def _rows_that_hold(self, shelf: Shelf, names: set[str]) -> dict[str, Summary]:
        reader, held = self._reader, {}
        prefix = f"{shelf.path}/" if shelf.path else ""
        query = (
            "SELECT name, file, version, created_at, title, traits, worktree, "
            f"{'json' if self._with_json else 'NULL'} FROM events WHERE shelf = ?"
        )
        for name, file, version, at, title, traits, top, text in self._catalog.index.select(
            query, shelf.path
        ):
            event_id, relative = name[:ID_LENGTH], f"{prefix}{name}/{file}"
            if name in names and version == self._version(event_id, relative)[0]:
                if self._with_json and not text:
                    continue
                worktree, branch = reader.whereabouts(top)
                held[name] = Summary(
                    datetime.fromisoformat(at),
                    event_id,
                    title,
                    *_traits(traits),
                    shelf.folder,
                    f"{reader.root}/{relative}",
                    worktree,
                    branch,
                    False,
                    text and text + _ending(branch),
                )
        return held

    def _version(self, event_id: str, relative: str) -> tuple[int | None, int]:
        """A number that changes with the event, and when it last did, in nanoseconds."""
        try:
            file = os.lstat(relative, dir_fd=self._root_fd)
        except OSError:
            return None, 0
        try:
            state = os.lstat(f"{STATE}/{event_id}", dir_fd=self._root_fd).st_ctime_ns
        except OSError:
            state = 0
        changed = file.st_ctime_ns
        return changed + state + file.st_size, changed if changed > state else state

    def read_the_rest(self, summarise: Summariser) -> None:
        reader, rows = self._reader, []
        # Within a clock tick of the last change, another could leave the same version.
        rested = time.time_ns() - layout.QUIET_S * 1e9
        for done, (shelf, name) in enumerate(self._unread, 1):
            reader.progress("Reading events", done, len(self._unread))
            try:
                if not (place := self._catalog.place(shelf, name)):
                    continue
                version, changed = self._version(place.id, f"{place.relative}/{place.files[0]}")
                summary, lasting = summarise(reader.read_at(place))
            except FileNotFoundError:
                continue
            except (HitlError, OSError) as error:
                reader.warn(str(disk.explain(error, reader.root)))
                continue
            self.found.append(summary)
            if lasting and version and changed < rested:
                rows.append((shelf, name, place.files[0], version, *_columns(summary)))
        self._catalog.index.write(f"REPLACE INTO events VALUES (?{', ?' * 8})", rows, len(rows))


def _columns(summary: Summary) -> tuple[object, ...]:
    traits = _spelled_traits(summary[3:8])
    text = summary.json and summary.json.rpartition(_BRANCH)[0]
    return summary.created_at.isoformat(), summary.title, traits, summary.worktree, text


# Status, kind, tags, marks and `open` share one column, as few combinations occur.
_spelled_traits = lru_cache(maxsize=1024)(to_json)


@lru_cache(maxsize=1024)
def _traits(text: str) -> tuple[Any, Any, Any, Any, Any]:
    status, kind, tags, marks, is_open = json.loads(text)
    return status, kind, tuple(tags), tuple(marks), is_open


@lru_cache
def _ending(branch: str | None) -> str:
    return f"{_BRANCH}{to_json(branch)}}}"
