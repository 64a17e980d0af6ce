"""Threads and sessions for a server's caller: their waits do not block."""

from collections.abc import Callable
from typing import Any

from ace_hitl.api.sessions import Sessions
from ace_hitl.api.threads import Threads
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.sessions import Delivery, Session
from ace_hitl.model.threads import Wake
from ace_hitl.sessions import heartbeat, inbox, lookup
from ace_hitl.sessions.managed.ending import require_managing
from ace_hitl.settings import workspaces
from ace_hitl.threads import waiting
from ace_hitl.workspace.waits import Waiting


class CallersThreads(Threads):
    def waiting_for_reply(self, ref: str, **how: Any) -> Waiting[Wake]:
        return waiting.waiting_for_reply(self._workspace, ref, **how)

    def watching(self, **how: Any) -> Waiting[Wake]:
        return waiting.watching(self._workspace, **how)


class CallersSessions(Sessions):
    def start_here(
        self, prompt: str, agent: str | None, workspace: str | None, new_worktree: bool
    ) -> Session:
        """Only in this repository, since the server could not list or stop one elsewhere."""
        require_managing(self._workspace)
        if workspace is not None and not workspaces.find(self._workspace, workspace).here:
            raise NotFoundError(
                f"Workspace '{workspace}' is in another repository. Run ace-hitl serve there."
            )
        return self.start(
            prompt, agent=agent, workspace=workspace, new_worktree=new_worktree, wait=False
        )

    def peek(self, session: str) -> Delivery:
        return inbox.take(
            lookup.find_or_own(self._workspace, session), lambda _: None, peek=True, wait_s=None
        )

    def taking(
        self, timeout: float | None, deliver: Callable[[Delivery], None]
    ) -> Waiting[Delivery]:
        """`inbox`, which waits only if there is a `timeout`."""
        found = heartbeat.check_in(self._workspace)
        try:
            return (yield from inbox.taking(found, deliver, peek=False, wait_s=timeout))
        finally:
            if timeout:
                heartbeat.record_if_known(self._workspace, quiet=True)
