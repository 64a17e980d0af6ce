"""Any history of commands leaves a store, of any kind, as a small model says it should be."""

from contextlib import nullcontext
from dataclasses import dataclass

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
)

from ace_hitl import (
    ConflictError,
    DeclinedError,
    EventCancelledError,
    InvalidAnswerError,
    NoAnswerError,
)

# "approve" and "decline" are of one length, so a cache cannot tell two saves apart by size.
TEXTS = st.sampled_from(["approve", "reject", "decline", "yes, but not today", ""])
FOLDERS = ["next", "later", "archive"]
# Few events, so that each gets a long history.
WHICH = st.integers(0, 2)


@dataclass
class Model:
    id: str
    kind: str
    key: str | None
    folder: str = "next"
    label: str = "pending"
    draft: str | None = None
    answer: str | None = None
    cancelled: bool = False
    collected: bool = False
    consumed: bool = False

    @property
    def open(self):
        return self.answer is None and not self.cancelled

    def takes(self, text):
        return text in ("approve", "reject") if self.kind == "confirm" else bool(text)

    def expected(self):
        if self.open:
            status, state = self.label, "created"
        elif self.cancelled:
            status, state = "cancelled", "cancelled"
        else:
            status, state = "answered", "consumed" if self.consumed else "answer-delivered"
        draft = self.draft if self.open else None
        return self.id, status, state, self.answer, draft, self.folder, self.collected


def seen(event):
    collected = event.collected_at is not None
    return event.id, event.status, event.state, event.answer, event.draft, event.folder, collected


def raising(error):
    return pytest.raises(error) if error else nullcontext()


class Histories(RuleBasedStateMachine):
    def __init__(self, open_empty):
        super().__init__()
        self.warnings, self.events, self.steps = [], [], 0
        self.hitl = open_empty(on_warning=self.warnings.append)

    def pick(self, which):
        return self.events[-1 - which % len(self.events)]

    def add(self, event, kind, key=None):
        assert event.id not in [model.id for model in self.events]
        self.events.append(Model(event.id, kind, key))

    @initialize(kind=st.sampled_from(["confirm", "text"]))
    def start(self, kind):
        self.ask(kind, "key")

    @rule()
    def create(self):
        self.add(self.hitl.create("Which one?"), "created")

    @rule(kind=st.sampled_from(["confirm", "text"]), key=st.sampled_from(["key", None]))
    def ask(self, kind, key):
        held = [m for m in self.events if key and m.key == key and not (m.collected or m.cancelled)]
        with raising(held and held[0].kind != kind and ConflictError):
            event = self.hitl.ask("Go?", confirm=kind == "confirm", key=key, provider="local")
            if held:
                assert event.id == held[0].id
            else:
                self.add(event, kind, key)

    @rule(which=WHICH, text=TEXTS, amend=st.booleans())
    def answer(self, which, text, amend):
        model = self.pick(which)
        if text == model.answer:
            error = None
        elif model.open or (amend and model.answer and not model.collected):
            error = None if model.takes(text) else InvalidAnswerError
        else:
            error = ConflictError
        with raising(error):
            self.hitl.answer(model.id, text, amend=amend)
        if not error:
            model.answer = text

    @rule(which=WHICH)
    def cancel(self, which):
        model = self.pick(which)
        with raising(not model.open and ConflictError):
            self.hitl.cancel(model.id)
        model.cancelled |= model.open

    @rule(which=WHICH, take=st.booleans())
    def wait(self, which, take):
        model = self.pick(which)
        if model.answer is None:
            error = EventCancelledError if model.cancelled else NoAnswerError
        elif take and model.consumed:
            error = ConflictError
        else:
            error = DeclinedError if model.answer in ("reject", "decline") else None
        with raising(error):
            event = (self.hitl.consume if take else self.hitl.wait)(model.id, timeout=0.001)
            assert event.answer == model.answer
        if model.open:  # An answer may have been sent by hand, and be invalid.
            cause = "names no choice" if model.draft else "The answer is empty"
            self.warnings[:] = [text for text in self.warnings if cause not in text]
        if model.answer:
            model.collected, model.consumed = True, model.consumed or take

    @rule(which=WHICH, folder=st.sampled_from(FOLDERS))
    def move(self, which, folder):
        model = self.pick(which)
        refused = folder == "archive" and model.open and model.kind != "created"
        with raising(refused and ConflictError):
            self.hitl.update(model.id, move_to=folder)
        if not refused:
            model.folder = folder

    @rule(which=WHICH, label=st.sampled_from(["on-hold", "pending"]))
    def set_status(self, which, label):
        model = self.pick(which)
        with raising(not model.open and ConflictError):
            self.hitl.update(model.id, set={"status": label})
        model.label = label

    @invariant()
    def every_view_agrees(self):
        # The first reader after an edit mends the file for the others, so they take turns.
        views = [self.check_list, self.check_pending, self.check_show]
        self.steps += 1
        for view in views[self.steps % 3 :] + views[: self.steps % 3]:
            view()
        assert self.warnings == []

    def expected(self, wanted=lambda _: True):
        return [model.expected() for model in self.events if wanted(model)]

    def check_list(self):
        assert [*map(seen, self.hitl.list(folder="all"))] == self.expected()
        assert [*map(seen, self.hitl.list())] == self.expected(lambda m: m.folder == "next")
        answered = self.hitl.list(status="answered", folder="all")
        assert [*map(seen, answered)] == self.expected(lambda m: m.answer)
        labelled = self.hitl.list(status="on-hold", folder="all")
        assert [*map(seen, labelled)] == self.expected(lambda m: m.open and m.label == "on-hold")
        folders = [model.folder for model in self.events]
        assert self.hitl.counts() == {folder: folders.count(folder) for folder in folders}

    def check_pending(self):
        expected = self.expected(lambda model: model.open and model.folder != "archive")
        assert [*map(seen, self.hitl.pending())] == expected

    def check_show(self):
        assert [seen(self.hitl.show(model.id)) for model in self.events] == self.expected()
