"""Injects a fault into one system call of a command, then checks what must hold after any.

The calls come from a clean trace, and every run starts from a copy of the same repository.
"""

import json
import shutil
import signal
from pathlib import Path

from ace_hitl import Hitl

from support.commands import backup_of, header
from support.torture import SOURCE, strace

FAULTS = {"kill": "signal=KILL", "ENOSPC": "error=ENOSPC", "EIO": "error=EIO"}


class Sweep:
    def __init__(self, tree, scenario, process, source=SOURCE):
        self._tree, self._scenario, self._process, self._source = tree, scenario, process, source
        self._saved = tree.path.with_name("saved")
        hitl = Hitl(tree.path)
        scenario.arrange(hitl)
        targeted = (scenario.id, scenario.question_id)
        self._earlier = [event for event in hitl.list(folder="all") if event.id not in targeted]
        if scenario.git:
            tree.git(*scenario.git)
        shutil.copytree(tree.path, self._saved)
        self._run()  # Python may compile modules, which shifts the numbers of later calls.
        clean = self._run()
        assert clean.code == 0, clean.err
        self._check(clean)
        self.calls = [call for call in clean.calls if call.changes(tree.path) and not call.failed]
        assert self.calls, f"the {process} changed no file"

    def inject(self, call, fault):
        done = self._run(f"{call.name}:{FAULTS[fault]}:when={call.number}")
        injected = [hit[:2] for hit in done.calls if hit.injected and hit.changes(self._tree.path)]
        assert call[:2] in injected, "the fault missed its call"
        if self._process == "command":
            assert (done.code == -signal.SIGKILL) == (fault == "kill")
        self._check(done)

    def _run(self, inject=None):
        tree, scenario = self._tree, self._scenario
        shutil.rmtree(tree.path)
        shutil.copytree(self._saved, tree.path)
        how = {"process": self._process, "inject": inject}
        return strace.trace(tree, self._source, scenario.command, scenario.stdin, **how)

    def _check(self, done):
        # The runner's stderr is a pipe to the command, so only its trace shows all of it.
        said = [call.arguments for call in done.calls if call.arguments.startswith("2<")]
        for sign in ("Traceback", "Unexpected", "Exception ignored"):
            assert sign not in "".join([done.err, *said]), done.err
        assert done.code <= 0 or done.err, "it failed without a word"
        if done.code or done.err or self._process != "command":
            self._check_store()  # Its listing is the next command, which finishes the backup.
            self._check_backup()
        else:
            self._check_backup()
            self._check_store()
        warnings = []
        hitl = Hitl(self._tree.path, on_warning=warnings.append)
        self._scenario.recover(hitl, json.loads(done.out) if done.code == 0 else None)
        assert warnings == []
        self._check_store()

    def _check_backup(self):
        """A copy of the repository that lacks the store shows the same."""
        copy = self._tree.path.with_name("cleaned")
        shutil.copytree(self._tree.path, copy, ignore=shutil.ignore_patterns(".ace-local"))
        without, whole = (
            [(*_story(e), e.message_count) for e in Hitl(top).list(folder="all")]
            for top in (copy, self._tree.path)
        )
        shutil.rmtree(copy)
        assert without == whole

    def _check_store(self):
        store, warnings = self._tree.store, []
        if self._scenario.git:
            Hitl(self._tree.path, on_warning=warnings.append).counts()  # Finishes a restore.
            store = store if store.exists() else backup_of(self._tree)
        files = [path for path in store.rglob("*.hitl.s.md") if "/." not in _below(store, path)]
        for path in files:
            assert header(path)["id"] == path.name[:6]
            assert "\n## Answer\n" in path.read_text()
        for path in (*store.glob(".state/*/record.json"), *store.glob(".state/*/effect-started")):
            assert "format_version" in json.loads(path.read_text())
        for mailbox in store.glob(".mail/*"):
            numbers = [header(path)["number"] for path in sorted(mailbox.glob("*.md"))]
            assert numbers == [*range(1, len(numbers) + 1)], f"a gap in {mailbox.name}"

        hitl = Hitl(self._tree.path, on_warning=warnings.append)
        if any(store.glob("_threads/*")):
            hitl.pending()  # Withdraws any question that its thread does not ask.
        listed = hitl.list(folder="all")
        assert sorted(Path(event.path) for event in listed) == sorted(files)
        assert [_story(event) for event in listed] == [_story(hitl.show(e.id)) for e in listed]
        assert {*map(_story, self._earlier)} <= {*map(_story, listed)}
        duty = hitl.duty()
        for_people = [event.id for event in listed if event.open and not event.thread]
        assert [event.id for event in duty.pending] == for_people
        doubtful = [event.id for event in listed if event.effect and event.effect.escalated]
        assert [event.id for event in duty.escalated] == doubtful
        steps = [(step.id, step.name.removeprefix("hitl.event.")) for step in hitl.log()]
        assert {(event.id, "created") for event in self._earlier} <= {*steps}
        assert all(steps.count((event.id, event.status)) == 1 for event in listed if not event.open)
        assert (duty.lost, warnings) == ([], [])


def _below(store, path):
    return f"/{path.relative_to(store)}"


def _story(event):
    return event.id, event.title, event.state, event.answer, event.folder, event.effect
