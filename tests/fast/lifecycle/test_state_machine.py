"""The histories of every store, with what only files have: hand edits, stale saves and an index."""

import re
import shutil
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import invariant, rule, run_state_machine_as_test

from ace_hitl import Hitl
from ace_hitl.store.files import index, layout

from support.histories import TEXTS, WHICH, Histories
from support.scratch import FULL


class EditedHistories(Histories):
    def __init__(self, tree):
        for folder in (tree.store, *tree.path.glob(".git/ace-hitl*")):
            shutil.rmtree(folder, ignore_errors=True)
        super().__init__(partial(Hitl, tree.path))
        self.copies = defaultdict(list)

    def path(self, model):
        return Path(self.hitl.show(model.id).path)

    def add(self, event, kind, key=None):
        super().add(event, kind, key)
        self.open_in_editor(0)

    @rule(
        which=WHICH,
        status=st.sampled_from(["answered", "pending", "on-hold", "cancelled"]),
        text=TEXTS,
        by_rename=st.booleans(),
    )
    def edit_by_hand(self, which, status, text, by_rename):
        model = self.pick(which)
        path = self.path(model)
        top = path.read_text().partition("\n## Answer\n")[0]
        top = re.sub(r"(?m)^status: .*", f"status: {status}", top)
        save(path, f"{top}\n## Answer\n\n{text}\n", by_rename)
        if model.open:
            model.label, model.draft = "on-hold" if status == "on-hold" else "pending", text or None
            model.cancelled = status == "cancelled"
            model.answer = text if status == "answered" and model.takes(text) else None

    @rule(which=WHICH)
    def open_in_editor(self, which):
        model = self.pick(which)
        self.copies[model.id].append((self.path(model).read_text(), model.label, model.draft))

    @rule(which=WHICH, age=st.integers(0, 3), by_rename=st.booleans())
    def save_stale_copy(self, which, age, by_rename):
        """It brings back a label and a draft, which only the Markdown holds, and nothing else."""
        model = self.pick(which)
        copies = self.copies[model.id]
        text, model.label, model.draft = copies[age % len(copies)]
        save(self.path(model), text, by_rename)

    @invariant()
    def every_view_agrees(self):
        super().every_view_agrees()
        # The index keeps only what has aged. The next step should find a row there to outdate.
        time.sleep(layout.QUIET_S)
        self.hitl.list(folder="all")


def save(path, text, by_rename):
    written = path.with_name(".swap") if by_rename else path
    written.write_text(text)
    written.rename(path)


def test_any_history_agrees_with_the_model(main, monkeypatch):
    monkeypatch.setattr(layout, "QUIET_S", 0.015)  # Still over one tick of the file clock.
    monkeypatch.setattr(index, "WORTHWHILE", 1)
    run_state_machine_as_test(
        lambda: EditedHistories(main),
        settings=settings(max_examples=40 if FULL else 6, stateful_step_count=25),
    )
