"""Scenarios of threads and sessions. They follow the rules of `scenarios`."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from ace_hitl import ConflictError, Hitl, NoAnswerError

from support.commands import TIMEOUT_S, header
from support.torture.scenarios import Scenario


def said(hitl, thread_id, kind):
    return [m for m in hitl.threads.show(thread_id).messages if m.kind == kind]


def require_at_most_one(messages, acknowledged):
    """Exactly the one that was printed, if the command succeeded."""
    ids = [message.id for message in messages]
    assert ids == [acknowledged["messages"][-1]["id"]] if acknowledged else len(ids) <= 1


def require_sound(hitl, thread_id):
    """The state is what the messages say, in every view."""
    thread, claims = hitl.threads.show(thread_id), said(hitl, thread_id, "event")
    assert [m.number for m in thread.messages] == [*range(1, thread.message_count + 1)]
    assert (thread.status == "pending") == (not claims)
    assert (thread.status == "done") == bool(said(hitl, thread_id, "result"))
    holder = claims[-1].from_agent if claims and thread.status != "done" else None
    assert (thread.lease and thread.lease.holder) == holder
    [listed] = (each for each in hitl.threads.list() if each.id == thread_id)
    assert listed == thread._replace(messages=thread.messages[-1:])
    assert header(hitl.show(thread_id).path)["thread_status"] == thread.status
    return thread


def finish(hitl, thread_id):
    hitl.threads.done(thread_id, "Fixed", agent="ada")
    assert require_sound(hitl, thread_id).status == "done"
    assert hitl.wait(thread_id, timeout=TIMEOUT_S).answer == "Fixed"


class ThreadScenario(Scenario):
    def open(self, hitl, *, claimed=True):
        Scenario.arrange(self, hitl)
        self.id = hitl.threads.send(subject="Fix it", agent="lead").id
        if claimed:
            hitl.threads.claim(self.id, agent="ada")

    def step(self, *arguments):
        self.command = ("thread", *arguments, "--json")


class Send(ThreadScenario):
    """With a name, so that a retry finds what the first try left."""

    def arrange(self, hitl):
        super().arrange(hitl)
        self.step("send", "login", "--from=lead", "--subject=Fix it", "--body=How")

    def recover(self, hitl, acknowledged):
        made = [require_sound(hitl, thread.id) for thread in hitl.threads.list()]
        require_at_most_one([m for thread in made for m in thread.messages], acknowledged)
        assert all(thread.messages[0].body == "How" for thread in made)
        retrying = Hitl(hitl.worktree, on_warning=lambda _: None)  # It may be told that it exists.
        again = retrying.threads.send("How", thread="login", subject="Fix it", agent="lead")
        assert [thread.id for thread in made] in ([], [again.id])
        assert [thread.id for thread in hitl.threads.list()] == [again.id]
        finish(hitl, hitl.threads.claim(agent="ada").id)


class Claim(ThreadScenario):
    def arrange(self, hitl):
        self.open(hitl, claimed=False)
        self.step("claim", "--next", "--agent=ada")

    def recover(self, hitl, acknowledged):
        require_at_most_one(said(hitl, self.id, "event"), acknowledged)
        if require_sound(hitl, self.id).status == "pending":
            assert hitl.threads.claim(agent="ada").id == self.id
        with pytest.raises(NoAnswerError):
            hitl.threads.claim(agent="bob")
        with pytest.raises(ConflictError, match="held by ada"):
            hitl.threads.claim(self.id, agent="bob")
        finish(hitl, self.id)


class Reply(ThreadScenario):
    def arrange(self, hitl):
        self.open(hitl)
        self.step("reply", self.id, "--from=lead", "--body=Version 2")

    def recover(self, hitl, acknowledged):
        first = said(hitl, self.id, "answer")
        require_at_most_one(first, acknowledged)
        assert require_sound(hitl, self.id).status == "claimed"
        hitl.threads.reply(self.id, "Again", agent="lead")
        for body, summary in [("Version 2", None)] * len(first) + [("", "Again")]:
            received = hitl.threads.wait_reply(self.id, agent="ada", timeout=TIMEOUT_S).message
            assert (received.body, received.summary) == (body, summary)
        finish(hitl, self.id)


def questions(hitl, thread_id):
    return [event.id for event in hitl.duty().pending if event.thread_id == thread_id]


def receive_the_answer(hitl, thread_id):
    received = hitl.threads.wait_reply(thread_id, agent="ada", timeout=TIMEOUT_S).message
    assert (received.from_agent, received.body) == ("human", "Version 2")
    finish(hitl, thread_id)
    assert (said(hitl, thread_id, "answer"), questions(hitl, thread_id)) == ([received], [])


def block(hitl, thread_id):
    return hitl.threads.update(thread_id, "blocked", "Which API?", agent="ada", to="human")


class Block(ThreadScenario):
    def arrange(self, hitl):
        self.open(hitl)
        asking = ("--status=blocked", "--to=human", "--summary=Which API?")
        self.step("update", self.id, "--agent=ada", *asking)

    def recover(self, hitl, acknowledged):
        asked, thread = said(hitl, self.id, "question"), require_sound(hitl, self.id)
        require_at_most_one(asked, acknowledged)
        assert thread.status == ("blocked" if asked else "claimed")
        question_id = (thread if asked else block(hitl, self.id)).question_id
        assert questions(hitl, self.id) == [question_id], "the person is not asked exactly once"
        hitl.answer(question_id, "Version 2")
        receive_the_answer(hitl, self.id)


class Unblock(ThreadScenario):
    stdin = "Version 2"

    def arrange(self, hitl):
        self.open(hitl)
        self.question_id = block(hitl, self.id).question_id
        self.command = ("deliver", self.question_id)

    def recover(self, hitl, acknowledged):
        if hitl.show(self.question_id).open:
            assert (acknowledged, said(hitl, self.id, "answer")) == (None, [])
            hitl.answer(self.question_id, self.stdin)
        receive_the_answer(hitl, self.id)


class Done(ThreadScenario):
    """Its question for a person is still open, and must not outlive it."""

    def arrange(self, hitl):
        self.open(hitl)
        self.question_id = block(hitl, self.id).question_id
        self.step("done", self.id, "--agent=ada", "--summary=Fixed")

    def recover(self, hitl, acknowledged):
        require_at_most_one(said(hitl, self.id, "result"), acknowledged)
        if require_sound(hitl, self.id).status != "done":
            assert questions(hitl, self.id) == [self.question_id]
            finish(hitl, self.id)
        with pytest.raises(ConflictError, match="is done"):
            hitl.threads.done(self.id, "Twice", agent="ada")
        assert hitl.wait(self.id, timeout=TIMEOUT_S).answer == "Fixed"
        assert questions(hitl, self.id) == [], "the person is still asked"


def session(hitl, name="s1"):
    # With messages unread, every contact says so.
    return Hitl(hitl.worktree, session=name, on_warning=lambda _: None).sessions


def take(hitl, name="s1"):
    return [message.text for message in session(hitl, name).inbox().messages]


def written_out(hitl):
    with suppress(ValueError):
        printed = json.loads(Path(hitl.worktree, "stdout").read_text())
        return [message["text"] for message in printed["messages"]]
    return []


class Tell(Scenario):
    def arrange(self, hitl):
        super().arrange(hitl)
        session(hitl).ping()
        self.command = ("tell", "s1", "Do not push", "--json")

    def recover(self, hitl, acknowledged):
        queued = hitl.sessions.messages("s1")
        ids = [message.id for message in queued]
        assert ids == [acknowledged["id"]] if acknowledged else len(ids) <= 1
        hitl.sessions.tell("s1", "Again")
        assert (take(hitl), take(hitl)) == (["Do not push"] * len(queued) + ["Again"], [])


class Take(Scenario):
    texts = ("First", "Second")

    def arrange(self, hitl):
        super().arrange(hitl)
        session(hitl).ping()
        for text in self.texts:
            hitl.sessions.tell("s1", text)
        self.command = ("session", "inbox", "--session=s1", "--json")

    def recover(self, hitl, acknowledged):
        states = {message.state for message in hitl.sessions.messages("s1")}
        if states == {"delivered"}:
            assert written_out(hitl) == [*self.texts], "delivered, but never written out"
        else:
            assert (states, acknowledged, take(hitl)) == ({"queued"}, None, [*self.texts])
        assert take(hitl) == []


class TakeTask(Scenario):
    """A new session's first command. Another starts before it has recovered."""

    def arrange(self, hitl):
        super().arrange(hitl)
        hitl.sessions.tell(None, "The task")
        self.command = ("session", "inbox", "--session=s1", "--json")

    def recover(self, hitl, acknowledged):
        printed, racer, retry = written_out(hitl), take(hitl, "s2"), take(hitl)
        assert "The task" in (*printed, *racer, *retry), "the task was lost"
        assert len(racer) <= 1 and len(retry) <= 1
        assert not acknowledged or (printed, racer, retry) == (["The task"], [], [])
        assert hitl.sessions.tasks() == []
