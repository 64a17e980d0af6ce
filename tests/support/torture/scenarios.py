"""A scenario of the crash sweep sets a store up, names a command, and recovers after it.

`recover` gets the command's JSON if it exited 0, and else None: then it may have happened or not,
but never by halves.
"""

import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ace_hitl import ConflictError, Effect, EscalatedError, EventCancelledError

from support.commands import TIMEOUT_S, answer_by_hand, effect, header

COUNT = ("sh", "-c", "echo ran >> runs")


def runs(hitl):
    path = Path(hitl.worktree, "runs")
    return len(path.read_text().splitlines()) if path.exists() else 0


def escalated(hitl):
    return [event.id for event in hitl.duty().escalated]


def titled(hitl, title):
    return [event.id for event in hitl.list(folder="all") if event.title == title]


def see_effect_through(hitl, event_id):
    """An approved effect ends having run once, or in `duty` having run at most once."""
    before = hitl.show(event_id).effect.state
    with suppress(EscalatedError):
        hitl.wait(event_id, timeout=TIMEOUT_S)
    state = hitl.show(event_id).effect.state
    assert runs(hitl) <= 1, "the effect ran twice"
    if state == "succeeded":
        assert (runs(hitl), escalated(hitl)) == (1, [])
    else:
        assert (before, state, escalated(hitl)) == ("unknown", "unknown", [event_id])
        hitl.update(event_id, move_to="archive")
        assert escalated(hitl) == [event_id]


class Scenario:
    stdin = ""
    id = question_id = None
    git = ()
    """What git does to the store once it is arranged."""

    def arrange(self, hitl):
        """Earlier events, which the fault must leave alone."""
        hitl.create("Open before")
        hitl.answer(hitl.create("Answered before").id, "as before")

    def ask(self, hitl, argv=COUNT):
        Scenario.arrange(self, hitl)
        event = hitl.ask("Run?", effect=Effect(argv), provider="local")
        self.id = event.id
        return event


class Create(Scenario):
    """The first command in a repository, so it makes the store and the log too."""

    def arrange(self, hitl):
        self.command = ("create", "Which one?", "--json")

    def recover(self, hitl, acknowledged):
        made = titled(hitl, "Which one?")
        assert made == [acknowledged["id"]] if acknowledged else len(made) <= 1
        for event_id in (*made, hitl.create("Which one?").id):
            hitl.answer(event_id, "this one")
            assert hitl.wait(event_id, timeout=TIMEOUT_S).answer == "this one"
        assert Path(hitl.worktree, ".ace-local/hitl/.gitignore").read_text() == "*\n"


class Ask(Scenario):
    def arrange(self, hitl):
        super().arrange(hitl)
        self.command = ("ask", "Run?", "--provider=local", "--key=k", "--json", *effect(*COUNT))

    def recover(self, hitl, acknowledged):
        made = titled(hitl, "Run?")
        assert not acknowledged or made == [acknowledged["id"]]
        again = hitl.ask("Run?", effect=Effect(COUNT), key="k", provider="local")
        assert made in ([], [again.id])
        assert (titled(hitl, "Run?"), runs(hitl)) == ([again.id], 0)
        hitl.answer(again.id, "approve")
        assert hitl.wait(again.id, timeout=TIMEOUT_S).effect.state == "succeeded"
        assert runs(hitl) == 1


class Deliver(Scenario):
    stdin = "approve"

    def arrange(self, hitl):
        self.command = ("deliver", self.ask(hitl).id)

    def recover(self, hitl, acknowledged):
        event = hitl.show(self.id)
        assert event.answer == "approve" or (event.open and not acknowledged and not runs(hitl))
        if acknowledged and acknowledged["effect"]["state"] == "succeeded":
            assert event.effect.state == "succeeded"
        assert hitl.answer(self.id, "approve").outcome == "approved"
        see_effect_through(hitl, self.id)


class DeliverPlain(Scenario):
    stdin = "approve"

    def arrange(self, hitl):
        super().arrange(hitl)
        self.id = hitl.ask("Deploy?", confirm=True, provider="local").id
        self.command = ("deliver", self.id)

    def recover(self, hitl, acknowledged):
        event = hitl.show(self.id)
        assert event.answer == "approve" or (event.open and not acknowledged)
        hitl.answer(self.id, "approve")
        assert hitl.wait(self.id, timeout=TIMEOUT_S).outcome == "approved"
        assert header(event.path)["status"] == "answered"


class DeliverToWaiter(DeliverPlain):
    """With a waiter, the answer is committed in two parts. A lease stands for one."""

    def arrange(self, hitl):
        super().arrange(hitl)
        hitl.update(self.id, set=waiter_lease())


def waiter_lease():
    seen = datetime.now(UTC).isoformat()
    return {"waiter_state": "waiting", "waiter_last_seen_at": seen, "waiter_poll_every_sec": 3600}


class Consume(Scenario):
    def arrange(self, hitl):
        hitl.answer(self.ask(hitl).id, "approve")
        self.command = ("consume", self.id)

    def recover(self, hitl, acknowledged):
        event = hitl.show(self.id)
        assert event.answer == "approve"
        if acknowledged:
            assert (event.state, event.effect.state) == ("consumed", "succeeded")
        see_effect_through(hitl, self.id)
        if event.state != "consumed":
            with suppress(EscalatedError):
                hitl.consume(self.id, timeout=TIMEOUT_S)
        with pytest.raises(ConflictError):
            hitl.consume(self.id, timeout=TIMEOUT_S)
        assert runs(hitl) <= 1


class ConsumeDue(Consume):
    def arrange(self, hitl):
        answer_by_hand(self.ask(hitl).path, "approve")
        assert hitl.show(self.id).effect.state == "due"
        self.command = ("consume", self.id)


class AskWithAttachment(Scenario):
    def arrange(self, hitl):
        super().arrange(hitl)
        Path(hitl.worktree, "plan").write_text("the plan")
        self.command = ("ask", "Good?", "--provider=local", "--attach=plan", "--json")

    def recover(self, hitl, acknowledged):
        made = titled(hitl, "Good?")
        assert made == [acknowledged["id"]] if acknowledged else len(made) <= 1
        for event_id in made:
            assert Path(hitl.show(event_id).attachments[0].path).read_text() == "the plan"


class DeliverSecret(Scenario):
    stdin = "s3cr3t"

    def arrange(self, hitl):
        super().arrange(hitl)
        self.id = hitl.ask("Code?", secret=True, provider="local").id
        self.command = ("deliver", self.id)

    def recover(self, hitl, acknowledged):
        if hitl.show(self.id).open:
            assert (acknowledged, self.holders(hitl)) == (None, [])
            hitl.answer(self.id, self.stdin)
        assert self.holders(hitl) == ["secret"]
        assert hitl.consume(self.id, timeout=TIMEOUT_S).answer == self.stdin
        assert self.holders(hitl) == []

    def holders(self, hitl):
        files = (path for path in Path(hitl.worktree).glob(".*/**/*") if path.is_file())
        return [path.name for path in files if self.stdin.encode() in path.read_bytes()]


class ConsumeSecret(DeliverSecret):
    def arrange(self, hitl):
        super().arrange(hitl)
        hitl.answer(self.id, self.stdin)
        self.command = ("consume", self.id)

    def recover(self, hitl, acknowledged):
        assert not acknowledged or acknowledged["answer"] == self.stdin
        if acknowledged or hitl.show(self.id).consumed_at:
            with pytest.raises(ConflictError):
                hitl.consume(self.id, timeout=TIMEOUT_S)
        else:
            assert hitl.consume(self.id, timeout=TIMEOUT_S).answer == self.stdin
        assert self.holders(hitl) == []


class Cancel(Scenario):
    def arrange(self, hitl):
        self.command = ("cancel", self.ask(hitl).id, "--reason", "too late")

    def recover(self, hitl, acknowledged):
        if hitl.show(self.id).open:
            assert not acknowledged
            hitl.cancel(self.id, reason="too late")
        with pytest.raises(ConflictError):
            hitl.answer(self.id, "approve")
        with pytest.raises(EventCancelledError, match="too late"):
            hitl.wait(self.id, timeout=TIMEOUT_S)
        assert (runs(hitl), escalated(hitl)) == (0, [])


class Move(Scenario):
    """Its effect has failed, so it must stay in `duty` wherever it lands."""

    def arrange(self, hitl):
        hitl.answer(self.ask(hitl, ("sh", "-c", "echo ran >> runs; exit 3")).id, "approve")
        self.command = ("update", self.id, "--move-to", "archive", "--json")

    def recover(self, hitl, acknowledged):
        assert hitl.show(self.id).folder in (("archive",) if acknowledged else ("next", "archive"))
        assert escalated(hitl) == [self.id]
        hitl.update(self.id, move_to="archive")
        assert [event.id for event in hitl.list(folder="archive")] == [self.id]
        with pytest.raises(EscalatedError, match="exit status 3"):
            hitl.wait(self.id, timeout=TIMEOUT_S)
        assert (titled(hitl, "Run?"), escalated(hitl), runs(hitl)) == ([self.id], [self.id], 1)


class Restore(Consume):
    """The first command after `git clean`."""

    git = ("clean", "-xdfq", ".ace-local")


class DeliverToBackup(DeliverPlain):
    """While a stash has the store."""

    git = ("stash", "--all", "-q")

    def recover(self, hitl, acknowledged):
        subprocess.run(["git", "stash", "pop", "-q"], cwd=hitl.worktree, check=True)
        super().recover(hitl, acknowledged)


class Prune(Scenario):
    def arrange(self, hitl):
        hitl.create("Open before")
        self.id = hitl.create("Old").id
        hitl.threads.reply(self.id, "Why?")
        hitl.answer(self.id, "Pruned words")
        self.command = ("prune", "--older-than", "0", "--json")

    def recover(self, hitl, acknowledged):
        left = [event.answer for event in hitl.list() if event.id == self.id]
        assert left == [] or (left == ["Pruned words"] and not acknowledged)
        assert hitl.prune(0).failed == [] == titled(hitl, "Old")
        files = (path for path in Path(hitl.worktree).rglob("*") if path.is_file())
        assert [path for path in files if self.id in str(path.relative_to(hitl.worktree))] == []
