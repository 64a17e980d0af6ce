"""Applies an approved change: once, and wholly or not at all.

One lock on the worktree's folder keeps other applies out. Git works on copies. Then the originals
are saved, the record says which files are about to change, and the results are renamed into place.
Whatever stops that, the saved originals go back: at once, or after a kill by the next apply.
"""

import os
import stat
from collections.abc import Callable
from contextlib import suppress

from ace_hitl.model.errors import ConflictError, HitlError, StorageError
from ace_hitl.model.patches import renames
from ace_hitl.model.proposals import Applied, AppliedFile
from ace_hitl.model.record import UNCONFINED_FACES, Rewrite
from ace_hitl.model.values import Event
from ace_hitl.policy.bounds import Bounds
from ace_hitl.proposals.dry_apply import RefusedError, dry_run, in_the_way
from ace_hitl.proposals.records import ClientRecords, LocalRecords, Records
from ace_hitl.sessions.activity import heartbeat_around, note_ending
from ace_hitl.store.files import disk
from ace_hitl.system import snapshots
from ace_hitl.system.snapshots import File, Snapshot, hash_of
from ace_hitl.workspace.verbs import on_client
from ace_hitl.workspace.workspace import Workspace


def _apply_as_client(
    workspace: Workspace, ref: str, scope: str | None, force: bool, show: Callable[..., Event]
) -> Applied:
    event_id = show(ref, scope=scope).id
    with workspace.home.as_owner():
        return _locked(workspace, ClientRecords(workspace, event_id), force)


@on_client(_apply_as_client)
def apply(
    workspace: Workspace, ref: str, scope: str | None, force: bool, show: Callable[..., Event]
) -> Applied:
    """`show` is the verb by which a client learns the whole id."""
    with heartbeat_around(workspace):
        with workspace.open_event(ref, scope) as (handle, lifecycle, event_id):
            applied = _locked(workspace, LocalRecords(handle, lifecycle, event_id), force)
        note_ending(workspace, applied.event)
        return applied


def _locked(workspace: Workspace, records: Records, force: bool) -> Applied:
    top = workspace.checkout.top
    with disk.explained(top), disk.folder_locked(top, shared=False):
        return _Applier(workspace, records).apply(force)


class _Applier:
    def __init__(self, workspace: Workspace, records: Records):
        self._records, self._id, self._warn = records, records.id, workspace.warn
        self._top, self._bounds = workspace.checkout.top, Bounds(workspace)
        self._is_unconfined = workspace.caller.face in UNCONFINED_FACES
        self._saved = f"{records.folder}/originals"

    def apply(self, force: bool) -> Applied:
        event, patch, unfinished = self._records.approved()
        if unfinished:
            self._recover(event, unfinished)
        before, after = self._dry_run(event, patch, force)
        rewrites = tuple(
            Rewrite(path, hash_of(old), hash_of(after[path]), old.mode if old else None)
            for path, old in before.items()
        )
        try:
            self._save(before)
            self._records.begin(rewrites)
        except BaseException:
            self._forget()
            raise
        try:
            snapshots.replace(self._top, after, self._id)
        except OSError as error:
            raise self._undone(event, before, error) from error
        except KeyboardInterrupt:
            self._undo(before, "it was interrupted")
            raise
        try:
            event = self._records.finish(forced=force)
        except (HitlError, OSError) as error:
            raise StorageError(
                f"The change is in place, but that could not be recorded: {error}\n"
                f"Fix that, then record it: ace-hitl apply {self._id}",
                event=event,
            ) from error
        self._forget()
        return Applied(event, tuple(_receipt(path, before[path], after[path]) for path in after))

    def _dry_run(self, event: Event, patch: bytes, force: bool) -> tuple[Snapshot, Snapshot]:
        targets = dict(event.action.targets if event.action else ())
        self._bounds.check(targets)
        before = snapshots.read(self._top, targets)
        changed = [path for path, file in before.items() if hash_of(file) != targets[path]]
        if changed and not force:
            raise _changed(event, f"{', '.join(changed)} changed since it was proposed")
        try:
            with dry_run() as copies:
                results = copies.apply(patch, before)
        except RefusedError as refusal:
            raise _changed(event, f"its diff no longer applies ({refusal})") from None
        self._bounds.check_links(results)
        if obstacle := in_the_way(self._top, results):
            raise _changed(event, obstacle)
        if snapshots.read(self._top, targets) != before:
            raise _changed(event, "its files are being written by another program")
        moved = {os.fsdecode(new): os.fsdecode(old) for new, old in renames(patch).items()}
        return before, {
            path: new and _with_rights(new, before.get(moved.get(path, path)))
            for path, new in results.items()
        }

    def _save(self, before: Snapshot) -> None:
        self._forget()
        disk.make_folder(self._saved, sync=False)
        for name, file in {hash_of(file): file for file in before.values() if file}.items():
            disk.write_new(f"{self._saved}/{name}", file.content, 0o600)
        disk.sync_folder(self._saved)

    def _forget(self) -> None:
        disk.remove_tree(self._saved, ignore_errors=True)

    def _undo(self, before: Snapshot, reason: str) -> None:
        now = snapshots.read(self._top, before)
        snapshots.replace(self._top, {p: f for p, f in before.items() if f != now[p]}, self._id)
        self._records.abandon(reason)
        self._forget()

    def _undone(self, event: Event, before: Snapshot, error: OSError) -> HitlError:
        cause = f"{error.strerror}: {error.filename or self._top}"
        with suppress(OSError, HitlError):
            self._undo(before, cause)
        is_whole = snapshots.read(self._top, before) == before
        state = "Every file is as it was" if is_whole else "Some files are changed, and others not"
        return StorageError(
            f"HITL event '{self._id}' could not be applied. {cause}. {state}.\n"
            f"Fix that, then run it again: ace-hitl apply {self._id}",
            event=event,
        )

    def _recover(self, event: Event, files: tuple[Rewrite, ...]) -> None:
        """Returns only with every file as it was before the apply that never ended."""
        paths = [file.path for file in files]
        self._require_as_approved(event, files)
        self._bounds.check(paths)
        snapshots.discard_temporaries(self._top, paths, self._id)
        now = snapshots.read(self._top, paths)
        states = {file.path: _state(file, now[file.path]) for file in files}
        if set(states.values()) == {"applied"}:
            event = self._records.finish(forced=False)
            self._forget()
            raise ConflictError(
                f"HITL event '{self._id}' was already applied, by a run that was stopped before "
                "it could say so.",
                code="already_consumed",
                event=event,
            )
        if "edited since" in states.values() and "applied" in states.values():
            lines = (
                f"  {file.path}: {states[file.path]}"
                + (f"; its original is {self._saved}/{file.before}" if file.before else "")
                for file in files
            )
            raise ConflictError(
                f"An apply of HITL event '{self._id}' was stopped, and its files have been edited "
                "since, so they are left as they are. Put the edited ones back and apply again, "
                "or finish by hand.\n" + "\n".join(lines),
                code="changed",
                event=event,
            )
        written = [file for file in files if states[file.path] == "applied"]
        self._undo({file.path: self._original(event, file) for file in written}, "it was stopped")
        self._warn(
            f"An earlier apply of {self._id} was stopped after {len(written)} of {len(files)} "
            "files. That is undone, and this one starts again."
        )
        self._records.approved()

    def _require_as_approved(self, event: Event, files: tuple[Rewrite, ...]) -> None:
        """The record is the agent's to write. Only a forced apply starts from other originals."""
        targets = dict(event.action.targets if event.action else ())
        for file in files:
            is_forced = file.before != targets.get(file.path)
            if file.path not in targets or (is_forced and self._is_unconfined):
                raise ConflictError(
                    f"An unfinished apply of HITL event '{self._id}' has another {file.path} than "
                    "was approved, so nothing is written. If it was forced, finish it with: "
                    f"ace-hitl apply {self._id}",
                    code="changed",
                    event=event,
                )

    def _original(self, event: Event, file: Rewrite) -> File | None:
        original = None
        if file.mode is not None:
            with open(f"{self._saved}/{file.before}", "rb") as saved:
                original = File(saved.read(), file.mode)
        if hash_of(original) != file.before:
            raise _changed(event, f"the saved original of {file.path} has changed")
        return original


def _state(file: Rewrite, now: File | None) -> str:
    # Where only the mode changes, the hashes cannot tell.
    same_mode = file.before != file.after or (now and now.mode == file.mode)
    if hash_of(now) == file.before and same_mode:
        return "not applied"
    return "applied" if hash_of(now) == file.after else "edited since"


def _with_rights(new: File, old: File | None) -> File:
    """Git knows only whether a file is executable, and would open a private one to all."""
    if not old or old.is_link or new.is_link:
        return new
    if old.is_executable == new.is_executable:
        return new._replace(mode=old.mode & ~(stat.S_ISUID | stat.S_ISGID))
    rights = old.mode & 0o666
    return new._replace(mode=stat.S_IFREG | rights | ((rights & 0o444) >> 2) * new.is_executable)


def _receipt(path: str, old: File | None, new: File | None) -> AppliedFile:
    if new is None:
        return AppliedFile(path, "deleted", 0)
    return AppliedFile(path, "modified" if old else "added", len(new.content))


def _changed(event: Event, cause: str) -> ConflictError:
    return ConflictError(
        f"HITL event '{event.id}' was not applied: {cause}. Undo that and apply it again, or "
        "propose a new diff.",
        code="changed",
        event=event,
    )
