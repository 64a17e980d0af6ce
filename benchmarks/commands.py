"""The commands that touch one event, as the store grows."""

import json
from collections import Counter
from itertools import count

from benchmarks.dbos_store import dbos_cells
from benchmarks.report import NOT_APPLICABLE, Row
from benchmarks.rig import Rig, require
from benchmarks.stores import RUBY, STORE, Repository, Templates
from benchmarks.timing import Call, Calls, other_cell, timed

TARGET_F = 1.5
_ANSWER = "The second region"
_IN_DBOS = {
    "create": "start",
    "ask": "start",
    "show": "status",
    "update": "send",
    "deliver": "send",
}
_serial = count()


def measure(rig: Rig) -> list[Row]:
    templates, repository = Templates(rig), Repository(rig, "commands")
    runs = rig.scale.rounds + rig.scale.slow_rounds
    rows = []
    for size in rig.scale.sizes:
        largest = size == rig.scale.sizes[-1]
        pending = repository.add([templates.free_text], 4 * runs)
        # The first ones are spare: checking them must not prepare the ones that are timed.
        ruby = repository.add(RUBY[:1], runs + 2)[1:-1] if largest else []
        repository.add(templates.mixed, size - len(repository.ids))
        require(repository.settle() >= size, f"The store does not list {size} events")
        cases = _Cases(repository, pending[1:-1], ruby)
        named: dict[str, Calls] = {"show": cases.show}
        if largest:
            named |= {"show, by an id's ending": cases.ending, "show, a Ruby event": cases.ruby}
        named |= {"create": cases.create, "ask": cases.ask}
        named |= {"update": cases.update, "deliver": cases.deliver}
        # Ours first, so that the other program's writes are not ours to catch up with.
        ours = {
            name: timed(rig, repository.top, (rig.hitl,), calls, rig.scale.rounds)
            for name, calls in named.items()
        }
        dbos = dbos_cells(rig, size, "status", "send", "start")
        for name, calls in named.items():
            row = ours[name].row(f"{name}, at {size:,} events", TARGET_F)
            other = other_cell(rig, repository.top, size, (name.partition(",")[0],), calls)
            in_dbos = dbos[_IN_DBOS[name]] if name in _IN_DBOS else NOT_APPLICABLE
            rows.append(row._replace(dbos=in_dbos, other=other))
    return rows


class _Cases:
    """Each run gets an event of its own, so that none gains from the one before."""

    def __init__(self, repository: Repository, pending: list[str], ruby: list[str]):
        self._store, self._pending, self._ruby = repository.top / STORE, pending, ruby
        endings = Counter(event_id[1:] for event_id in repository.ids)
        ours = (event_id for event_id in sorted(repository.ids) if event_id[0] != "8")
        self._by_ending = (event_id for event_id in ours if endings[event_id[1:]] == 1)

    def create(self) -> Call:
        args = ("create", f"Question {next(_serial)}", "--question", "Which one?")
        return Call(args, lambda output: "HITL event created" in output)

    def ask(self) -> Call:
        args = ("ask", f"Question {next(_serial)}?", "--provider", "local")
        return Call(args, lambda output: "Lab request: hitl-" in output)

    def show(self) -> Call:
        return _show(self._pending.pop())

    def ending(self) -> Call:
        return _show(next(self._by_ending), start=1)

    def ruby(self) -> Call:
        return _show(self._ruby.pop())

    def update(self) -> Call:
        event_id = self._pending.pop()
        return Call(("update", event_id, "--answer", _ANSWER), lambda _: self._answered(event_id))

    def deliver(self) -> Call:
        event_id = self._pending.pop()

        def check(output: str) -> bool:
            return bool(json.loads(output)["delivered"]) and self._answered(event_id)

        return Call(("deliver", event_id), check, stdin=_ANSWER)

    def _answered(self, event_id: str) -> bool:
        folder = self._store / (self._store / ".state" / event_id / "location").read_text()
        return any(_ANSWER in path.read_text() for path in folder.glob("*.hitl.s.md"))


def _show(event_id: str, start: int = 0) -> Call:
    return Call(("show", event_id[start:]), lambda output: event_id in output)
