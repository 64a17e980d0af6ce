"""The operator's verbs for agents that we start ourselves."""

import builtins

from ace_hitl.api.sessions.base import Base
from ace_hitl.model.errors import UnsupportedOperationError
from ace_hitl.model.sessions import NamedWorkspace, Session
from ace_hitl.sessions import finding
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.workspace.verbs import admit


class Managing(Base):
    @property
    def _can_manage(self) -> bool:
        """A runner needs the store's files, and a team server starts no program."""
        return self._workspace.home.has_files and not self._workspace.server

    def _require_managing(self) -> None:
        if server := self._workspace.server:
            raise UnsupportedOperationError(
                "Managed sessions work only on a store's own files, and ACE_HITL_URL names "
                f"{server.url}. Start and stop your agent yourself, or unset that."
            )
        if not self._can_manage:
            raise UnsupportedOperationError(
                "A team server starts and stops no agent. Run it on a machine of its own, with "
                "ACE_HITL_URL and ACE_HITL_TOKEN."
            )

    def agents(self) -> builtins.list[str]:
        """The names in the setting `agents`. The first is the default. None can be started
        through `ACE_HITL_URL`, or on a team server."""
        from ace_hitl.settings.agents import agents

        return [*agents(self._workspace)] if self._can_manage else []

    def _startable_agents(self) -> builtins.list[str]:
        """As `agents`, but it raises what would keep any start from happening."""
        from ace_hitl.sessions.managed.starting import equipment

        self._require_managing()
        return [*equipment(self._workspace)[0]]

    def workspaces(self) -> builtins.list[NamedWorkspace]:
        from ace_hitl.settings.workspaces import every

        return every(self._workspace) if self._can_manage else []

    def start(
        self,
        prompt: str,
        *,
        agent: str | None = None,
        workspace: str | None = None,
        new_worktree: bool = False,
        branch: str | None = None,
        wait: bool = True,
    ) -> Session:
        """Run an agent, which outlives the caller. `agent` and `workspace` are names from the
        settings, and a `branch` implies `new_worktree`. With `wait`, a failed handshake raises."""
        from ace_hitl.sessions.managed import places, starting

        self._require_managing()
        admit(self._workspace, "operator", writes=True)
        place = places.named(self._workspace, workspace)
        found = starting.start(place, prompt, agent, new_worktree, branch, self._workspace.call())
        return _started(found, wait)

    def stop(self, session: str, *, wait: bool = True) -> Session:
        """Cancel its turn, end all of its processes, and withdraw its questions."""
        from ace_hitl.sessions.managed import ending

        self._require_managing()
        found, why = (
            finding.find(self._workspace, session),
            f"{self._workspace.caller.user} stopped it.",
        )
        if wait:
            found = ending.stop(found, why)
        else:
            ending.order_stop(found, why)
            found = ending.anew(found)
        ending.withdraw_questions(found, "was stopped")
        return self._view(found)

    def restart(self, session: str, *, wait: bool = True) -> Session:
        """Stop it, and return a new session with the same prompt, agent and worktree."""
        from ace_hitl.sessions.managed import starting

        self._require_managing()
        admit(self._workspace, "operator", writes=True)
        return _started(starting.restart(finding.find(self._workspace, session)), wait)


def _started(found: LocatedSession, wait: bool) -> Session:
    from ace_hitl.sessions.managed.starting import greeted

    return finding.views(found.handle.workspace, [greeted(found) if wait else found])[0]
