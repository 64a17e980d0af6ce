"""Set-up, tidying, and the Overseer's outbox."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ace_hitl.api.base import Base
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.plain import several
from ace_hitl.model.values import Message
from ace_hitl.workspace.verbs import verb

if TYPE_CHECKING:
    from ace_hitl.model.upkeep import (
        AgentSetup,
        Archival,
        Connection,
        Finding,
        HookStatus,
        Pruned,
        SetupStep,
    )


class Upkeep(Base):
    def doctor(self, *, fix: bool = False, scope: str | None = None) -> "list[Finding]":
        """What is wrong in the stores. Writes nothing, unless `fix` has it mend what is safe.

        With `ACE_HITL_URL`, it checks the way to the server in place of the stores.
        """
        from ace_hitl.doctor.checks import doctor
        from ace_hitl.providers.checkup import findings

        return [*doctor(self._workspace, scope, fix), *findings(self._workspace)]

    def _connection(self) -> "Connection | None":
        """Asks the server that `ACE_HITL_URL` names whom it takes us for. None on files."""
        from ace_hitl.doctor.introduction import introduce

        server = self._workspace.server
        return introduce(self._workspace, server.url) if server else None

    @verb("archive", "operator")
    def archive(
        self, older_than: float, *, dry_run: bool = False, scope: str | None = None
    ) -> "Archival":
        """Archive settled events whose state last changed over `older_than` seconds ago.

        Zero means all of them. One with a living waiter or an unfinished effect stays.
        """
        from ace_hitl.events.archiving import archive

        return archive(self._workspace, older_than, dry_run, scope)

    @verb("prune", "admin")
    def prune(
        self, older_than: float, *, dry_run: bool = False, scope: str | None = None
    ) -> "Pruned":
        """Delete for good the settled events and threads whose last step was over `older_than`
        seconds ago, and reports of that age. One that somebody still needs is kept."""
        from ace_hitl.events.pruning import prune

        return prune(self._workspace, older_than, dry_run, scope)

    @verb("overseer.send", "agent")
    def overseer_send(self, text: str, *, reply_to: str | None = None) -> Message:
        from ace_hitl.lifecycle import mail

        with self._workspace.main.open() as lifecycle:
            return mail.send(lifecycle, self._workspace.call(), mail.OVERSEER, text, reply_to)

    @verb("overseer.pending", "operator")
    def overseer_pending(self) -> list[Message]:
        """Oldest first. A message stays until it is acknowledged."""
        from ace_hitl.lifecycle import mail

        with self._workspace.main.open() as lifecycle:
            return mail.pending(lifecycle, mail.OVERSEER)

    @verb("overseer.ack", "operator")
    def overseer_ack(self, message_id: str) -> None:
        from ace_hitl.lifecycle import mail

        workspace, call = self._workspace, self._workspace.call()
        try:
            with workspace.main.open() as lifecycle:
                mail.acknowledge(lifecycle, call, mail.OVERSEER, message_id)
        except NotFoundError:
            steps = (
                workspace.stores.steps(message_id) if workspace.caller.origin and message_id else ()
            )
            if all(step.details.get("operation") != call.operation for step in steps):
                raise

    def init(self, *, skills: bool = False, force: bool = False) -> "list[SetupStep]":
        """Set `provider: auto` unless a provider is set. `force` replaces edited skill files."""
        from ace_hitl.install.project import set_up

        return set_up(self.worktree, skills=skills, force=force)

    def plug_in(
        self,
        agents: Iterable[str],
        *,
        user: bool = False,
        hooks_only: bool = False,
        approvals: bool | None = None,
        timeout: float | None = None,
        skills: bool = False,
        force: bool = False,
    ) -> "AgentSetup":
        """Give each of `claude`, `codex` or `gemini` the skill, the MCP server and the hooks.

        It covers every worktree, with `hooks_only` this one, and with `user` the user's settings.
        `approvals` of None leaves them as they are. `skills` adds those for threads and the
        self-test.
        """
        from ace_hitl.install.verbs import Setup

        setup = Setup(self._workspace.checkout, several(agents), user=user, hooks_only=hooks_only)
        return setup.install(approvals, timeout, skills, force)

    def unplug(
        self, agents: Iterable[str], *, user: bool = False, hooks_only: bool = False
    ) -> "AgentSetup":
        """Remove what `plug_in` added."""
        from ace_hitl.install.verbs import Setup

        setup = Setup(self._workspace.checkout, several(agents), user=user, hooks_only=hooks_only)
        return setup.uninstall()

    def hook_status(self, agent: str, *, user: bool = False) -> "HookStatus":
        from ace_hitl.install.verbs import hook_status

        return hook_status(self._workspace.checkout, agent, user=user)
