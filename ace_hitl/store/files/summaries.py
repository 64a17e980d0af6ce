"""Lists events from the index, reading only those whose file or state folder has changed.

Every write to an event either replaces its file or adds an entry to its state folder, and a hand
edit changes the file, so two `stat`s show whether a row still holds. Once an event with no effect
is settled, its record can change its JSON but not its summary, so then one does.
"""

import json
import os
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.model.folders import ALL, folder_of
from ace_hitl.model.ids import ID_LENGTH
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.record import is_elsewhere
from ace_hitl.model.text import visible
from ace_hitl.model.values import Summary
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.catalog import Catalog
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.names import STATE
from ace_hitl.store.files.reader import Reader
from ace_hitl.store.protocol import Selection, Summariser

_ROWS = (
    "SELECT name, file, version, {}, created_at, settled_at, title, traits, {} FROM events {} "
    "WHERE shelf = ?"
)
_WITH_JSON = _ROWS.format("texts.state", "json", "JOIN texts USING (shelf, name, version)")
_WITHOUT_JSON = _ROWS.format("state", "NULL", "")
_MANY = 1000

_OWN = ("created_at", "settled_at", "id", "title", "path", "json")
_SHARED = tuple(name for name in Summary._fields if name not in _OWN)
_TRAITS = tuple(name for name in _SHARED if name not in ("folder", "worktree", "branch"))
"""They share one column, as few combinations of them occur. A new field is one of them."""
_traits_of = attrgetter(*_TRAITS)
_in_order = itemgetter(*map((*_OWN, *_SHARED).index, Summary._fields))
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

_Row = tuple[Any, ...]
"""As selected. One that was just read has its shelf before, and its JSON's `state` after."""


def summaries(reader: Reader, selection: Selection, summarise: Summariser) -> list[Summary]:
    if not os.path.lexists(reader.root):
        return []
    root_fd = os.open(reader.root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with reader.catalog() as catalog:
            listing = _Listing(reader, catalog, root_fd, selection, summarise)
            with reader.no_moves():
                for shelf in catalog.shelves(selection.folder, selection.skip):
                    listing.take_from_index(shelf.path)
            listing.read_the_rest()
            return listing.found
    finally:
        os.close(root_fd)


class _Listing:
    def __init__(
        self,
        reader: Reader,
        catalog: Catalog,
        root_fd: int,
        selection: Selection,
        summarise: Summariser,
    ):
        self._reader, self._catalog, self._root_fd = reader, catalog, root_fd
        self._selection, self._summarise = selection, summarise
        self.found: list[Summary] = []
        self._unread: list[tuple[str, str]] = []

    def take_from_index(self, shelf: str) -> None:
        index, names = self._catalog.index, set(self._catalog.names(shelf))
        try:
            selected = index.select(
                _WITH_JSON if self._selection.with_json else _WITHOUT_JSON, shelf
            )
            rows = self._that_hold(shelf, [row for row in selected if row[0] in names])
            self.found += self._summaries(shelf, rows)
        except (TypeError, ValueError):
            index.discard()
            rows = []
        self._unread += [(shelf, name) for name in names.difference([row[0] for row in rows])]

    def _that_hold(self, shelf: str, rows: list[_Row]) -> list[_Row]:
        """Most of a large listing's time is spent here, so it calls nothing of ours."""
        prefix, fd, held = f"{shelf}/" if shelf else "", self._root_fd, []
        for row in rows:
            name, state = row[0], row[3]
            try:
                file = os.lstat(f"{prefix}{name}/{row[1]}", dir_fd=fd)
                if row[2] == file.st_ctime_ns + file.st_size and (
                    state is None
                    or (
                        state == os.lstat(f"{STATE}/{name[:ID_LENGTH]}", dir_fd=fd).st_ctime_ns
                        if state
                        else not os.access(f"{STATE}/{name[:ID_LENGTH]}", os.F_OK, dir_fd=fd)
                    )
                ):
                    held.append(row)
            except OSError:
                continue
        return held

    def _versions(self, place: Place) -> tuple[int, int] | None:
        """Of the file and the state folder, as `_that_hold` checks them; or None if either changed
        so lately that, within one tick of the clock, it could change again unseen."""
        file, state = os.lstat(place.path), 0
        with suppress(OSError):
            state = os.lstat(f"{STATE}/{place.id}", dir_fd=self._root_fd).st_ctime_ns
        is_quiet = max(file.st_ctime_ns, state) < time.time_ns() - layout.QUIET_S * 1e9
        return (file.st_ctime_ns + file.st_size, state) if is_quiet else None

    def _summaries(self, shelf: str, rows: Iterable[_Row]) -> list[Summary]:
        above, folder = os.path.join(self._reader.root, shelf, ""), folder_of(shelf)

        @cache
        def unpacked(column: str) -> tuple[tuple[Any, ...], str]:
            traits, recorded = json.loads(column)
            is_whole = isinstance(recorded, list)
            worktree, branch = recorded if is_whole else self._reader.worktree_and_branch(recorded)
            fields = {"folder": folder, "worktree": worktree, "branch": branch}
            for name, value in zip(_TRAITS, traits, strict=True):
                fields[name] = from_plain(Summary.__annotations__[name], value)
            return tuple(map(fields.get, _SHARED)), _entry(branch) + "}"

        return [
            tuple.__new__(Summary, _in_order(own + shared))  # `_make` is slower.
            for name, file, _, _, at, settled_at, title, traits, text in rows
            for shared, ending in (unpacked(traits),)
            for own in (
                (
                    datetime.fromisoformat(at),
                    settled_at and datetime.fromisoformat(settled_at),
                    name[:ID_LENGTH],
                    title,
                    f"{above}{name}/{file}",
                    text and text + ending,
                ),
            )
        ]

    def read_the_rest(self) -> None:
        if len(self._unread) < _MANY:
            self._store(self._read(self._unread))
            return
        from ace_hitl.store.files.forks import shared_out

        with shared_out(self._unread, self._read_quietly) as (own, others):
            rows = self._read(own, standing_for=len(self._unread))
            done = set(own)
            for share in others:
                rows += share
                done.update(row[:2] for row in share)
                for shelf, on_it in groupby(share, itemgetter(0)):
                    self.found += self._summaries(shelf, (row[1:-1] for row in on_it))
        self._store(rows + self._read([key for key in self._unread if key not in done]))

    def _read_quietly(self, keys: Sequence[tuple[str, str]]) -> list[_Row]:
        """In a fork. Whatever needs a warning yields no row, and so is read again."""
        self._reader.warn, self._reader.progress = lambda _: None, lambda *_: None
        return self._read(keys)

    def _read(self, keys: Sequence[tuple[str, str]], standing_for: int = 0) -> list[_Row]:
        """Adds each event to `found`, and gives rows for those that may be remembered."""
        reader, rows, total = self._reader, [], standing_for or len(keys)
        for done, (shelf, name) in enumerate(keys, 1):
            reader.progress("Reading events", done * total // len(keys), total)
            try:
                rows += self._read_one(shelf, name)
            except (HitlError, OSError) as error:
                reader.warn(str(disk.explain(error, reader.root)))
        return rows

    def _read_one(self, shelf: str, name: str) -> list[_Row]:
        try:
            place = self._catalog.place(shelf, name)
            versions = place and self._versions(place)
            stored = place and self._reader.read_at(place)
        except FileNotFoundError:
            stored = None
        if not (place and stored):
            self._follow_move(name)
            return []
        summary, lasting = self._summarise(stored)
        self.found.append(summary)
        if not (lasting and versions):
            return []
        has_effect = stored.question.effect or (stored.record and stored.record.effect)
        state = versions[1] if summary.open or has_effect or summary.lapses_at else None
        return [(shelf, name, place.files[0], versions[0], state, *_columns(summary), versions[1])]

    def _follow_move(self, name: str) -> None:
        """The event has left its place since the walk, and may belong in the list still."""
        with self._reader.no_moves():
            place = self._reader.hinted(name[:ID_LENGTH])
        if place and place.name == name:
            with suppress(NotFoundError):
                summary, _ = self._summarise(self._reader.read(place.id, False, place.path))
                wanted, skip, *_ = self._selection
                if summary.folder not in skip and wanted in (ALL, summary.folder):
                    self.found.append(summary)

    def _store(self, rows: list[_Row]) -> None:
        rows.sort(key=itemgetter(0, 1))
        write = self._catalog.index.write
        write(
            "REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [r[:9] for r in rows],
            len(rows),
        )
        texts = [(*row[:2], row[3], row[10], row[9]) for row in rows if row[9]]
        write("REPLACE INTO texts VALUES (?, ?, ?, ?, ?)", texts)


def _entry(branch: str | None) -> str:
    return f', "branch": {_spelled(branch)}'


def _without_branch(text: str, branch: str | None) -> str:
    """A branch changes with no write to the event. A listing adds it, and the closing brace."""
    if text.count('"branch": ') == 1 and (entry := _entry(branch)) in text:
        return text.replace(entry, "").removesuffix("}")  # Parsing would cost a fifth more.
    event = json.loads(text)
    del event["branch"]
    return visible(_encode(event)).removesuffix("}")


def _columns(summary: Summary) -> _Row:
    worktree = summary.worktree
    recorded = (worktree, summary.branch) if is_elsewhere(worktree) else worktree
    return (
        summary.created_at.isoformat(),
        summary.settled_at and summary.settled_at.isoformat(),
        summary.title,
        _spelled((_traits_of(summary), recorded)),
        summary.json and _without_branch(summary.json, summary.branch),
    )


_spelled = lru_cache(maxsize=1024)(to_json)
