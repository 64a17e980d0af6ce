"""A list with a selection that is an id, and that only the person moves.

A person aims a move at the list that they saw, which may be the one of a moment ago. So each move
is also made in the lists of the last moments, and it surprises if it ends elsewhere in any of them.
"""

import time
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

_REMEMBERED_S = 5


class _Named(Protocol):
    @property
    def id(self) -> str: ...


Row = TypeVar("Row", bound=_Named)


class _Past(NamedTuple, Generic[Row]):
    ended_at: float
    rows: Sequence[Row]
    at: int | None


class Cursor(Generic[Row]):
    def __init__(self) -> None:
        self.rows: list[Row] = []
        self.index = 0
        self._past: list[_Past[Row]] = []

    @property
    def selected(self) -> Row | None:
        return self.rows[self.index] if self.rows else None

    @property
    def selected_id(self) -> str | None:
        return self.rows[self.index].id if self.rows else None

    def set_rows(self, rows: list[Row], *, by_person: bool = False) -> None:
        selected, ids = self.selected_id, [row.id for row in rows]
        if not by_person and ids != [row.id for row in self.rows]:
            now = time.monotonic()
            recent = [past for past in self._past if past.ended_at > now - _REMEMBERED_S]
            self._past = [*recent, _Past(now, self.rows, self.index if self.rows else None)]
        self.rows, self.index = rows, ids.index(selected) if selected in ids else 0

    def forget_past(self) -> None:
        self._past.clear()

    def surprises(self, since: float) -> bool:
        return any(
            past.at is None or past.rows[past.at].id != self.selected_id
            for past in self._past
            if past.ended_at > since
        )

    def move_by(self, count: int) -> None:
        self._move(lambda rows, at: max(0, min(at + count, len(rows) - 1)))

    def move_to_end(self, last: bool) -> None:
        self._move(lambda rows, _: len(rows) - 1 if last else 0)

    def point_at(self, index: int) -> None:
        """A click. Where the selection has shifted, the list may have scrolled as well."""
        now = self.index
        self._move(lambda rows, at: index if at == now and index < len(rows) else None)

    def select(self, row_id: str) -> bool:
        return self._move(lambda rows, _: _first(rows, range(len(rows)), lambda r: r.id == row_id))

    def move_to_next(self, wanted: Callable[[Row], bool]) -> bool:
        """To the first row that is wanted; from such a one, to the one after it."""

        def step(rows: Sequence[Row], at: int) -> int | None:
            start = at + 1 if wanted(rows[at]) else 0
            order = [n for n in (*range(start, len(rows)), *range(start)) if n != at]
            return _first(rows, order, wanted)

        return self._move(step)

    def _move(self, step: Callable[[Sequence[Row], int], int | None]) -> bool:
        if not self.rows or (index := step(self.rows, self.index)) is None:
            return False
        self._past = [
            past if past.at is None else past._replace(at=step(past.rows, past.at))
            for past in self._past
        ]
        self.index = index
        return True


def _first(rows: Sequence[Row], order: Sequence[int], wanted: Callable[[Row], bool]) -> int | None:
    return next((index for index in order if wanted(rows[index])), None)
