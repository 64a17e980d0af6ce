"""Changes that an agent proposes as a diff, and applies once they are approved."""

import os
from functools import partial
from typing import TYPE_CHECKING

from ace_hitl.api.approving import ask_leave, placed
from ace_hitl.api.reading import Reading
from ace_hitl.model.values import Action, Event, Target
from ace_hitl.sessions.activity import heartbeat_around, note_ending
from ace_hitl.workspace.verbs import verb

if TYPE_CHECKING:
    from ace_hitl.model.proposals import Applied, ApplyState


class Proposing(Reading):
    def propose(
        self,
        diff: str | bytes,
        *,
        risk: str = "low",
        title: str | None = None,
        body: str | None = None,
        key: str | None = None,
        expires: float | None = None,
        path: str | None = None,
    ) -> Event:
        """Ask leave for a change. This does not wait, and needs no pane.

        Where policy decides, the event is answered from the start. With `path`, the diff is for
        that one file and may be loosely written, or be the whole text of a new file.
        """
        from ace_hitl.model.patches import changed_files, deletions
        from ace_hitl.model.proposals import DIFF
        from ace_hitl.model.verdicts import title_of
        from ace_hitl.policy.deciding import doubt_of
        from ace_hitl.proposals.proposing import draft, originals
        from ace_hitl.store.files.disk import explained
        from ace_hitl.system.snapshots import hash_of

        workspace, top = self._workspace, self.worktree
        with workspace.home.as_owner(), explained(top):
            patch, before = draft(workspace, diff, None if path is None else os.fspath(path))
            files = {DIFF: patch, **originals(workspace.checkout, before)}
        targets = tuple(Target(name, hash_of(file)) for name, file in before.items())
        action = Action(risk=risk, cwd=top, targets=targets, deletes=deletions(patch))
        action = placed(workspace, action)
        doubt = doubt_of(workspace, action)
        changed = changed_files(patch)
        title = title or title_of(action, changed)
        ask = partial(ask_leave, workspace, action, doubt, title, body, key, expires, files)
        if not workspace.server:
            return ask()._replace(changed_files=changed)
        from ace_hitl.proposals.records import ClientRecords
        from ace_hitl.store.files.names import REMOTE

        with workspace.home.as_owner():
            workspace.home.files.prepare(REMOTE)  # Refused before anyone is asked.
        event = ask()
        with workspace.home.as_owner():
            ClientRecords(workspace, event.id).declare(patch, targets)
        return event._replace(changed_files=changed)

    def apply(self, ref: str, *, force: bool = False, scope: str | None = None) -> "Applied":
        """Apply an approved change: only for the requester, once, and wholly or not at all.

        It does not wait for an answer. `force` accepts files that have changed since the proposal,
        if the diff still applies to them.
        """
        from ace_hitl.proposals.applying import apply, apply_as_client

        if self._workspace.server:
            return apply_as_client(self._workspace, self.show(ref, scope=scope).id, force=force)
        with heartbeat_around(self._workspace):
            applied = apply(*self._workspace.stores.find(ref, scope), force=force)
            note_ending(self._workspace, applied.event)
            return applied

    @verb("diff", "agent")
    def diff(self, ref: str, *, scope: str | None = None) -> str:
        """The patch that `apply` would use. A byte that is not UTF-8 is spelled as `\\xe9`."""
        from ace_hitl.lifecycle.proposals import patch_of

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            return patch_of(lifecycle, lifecycle.glance(event_id)).decode(errors="backslashreplace")

    @verb("apply_state", "agent")
    def apply_state(self, ref: str, *, scope: str | None = None) -> "ApplyState":
        """`unfinished` is while an apply runs, and after one that was killed."""
        from ace_hitl.lifecycle.proposals import state_of

        with self._workspace.open_event(ref, scope) as (_, lifecycle, event_id):
            return state_of(lifecycle, event_id)
