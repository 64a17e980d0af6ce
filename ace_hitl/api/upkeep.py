"""Set-up, tidying, and the Overseer's outbox."""

from typing import TYPE_CHECKING

from ace_hitl.api.base import Base
from ace_hitl.model.values import (
    Message,
    SetupStep,
)

if TYPE_CHECKING:
    from ace_hitl.model.upkeep import Archival, Finding


class Upkeep(Base):
    def doctor(self, *, fix: bool = False, scope: str | None = None) -> "list[Finding]":
        """What is wrong in the stores. Writes nothing, unless `fix` has it mend what is safe."""
        from ace_hitl.host.doctor import doctor

        return doctor(self._workspace, scope, fix)

    def archive(
        self, older_than: float, *, dry_run: bool = False, scope: str | None = None
    ) -> "Archival":
        """Archive settled events whose state last changed over `older_than` seconds ago.

        Zero means all of them. One with a living waiter or an unfinished effect stays.
        """
        from ace_hitl.host.archiving import archive

        return archive(self._workspace, older_than, dry_run, scope)

    def overseer_send(self, text: str, *, reply_to: str | None = None) -> Message:
        from ace_hitl.lifecycle import mail

        with self._workspace.main.entered() as lifecycle:
            return mail.send(lifecycle, self._workspace.call(), mail.OVERSEER, text, reply_to)

    def overseer_pending(self) -> list[Message]:
        """Oldest first. A message stays until it is acknowledged."""
        from ace_hitl.lifecycle import mail

        with self._workspace.main.entered() as lifecycle:
            return mail.pending(lifecycle, mail.OVERSEER)

    def overseer_ack(self, message_id: str) -> None:
        from ace_hitl.lifecycle import mail

        with self._workspace.main.entered() as lifecycle:
            mail.acknowledge(lifecycle, self._workspace.call(), mail.OVERSEER, message_id)

    def init(self, *, skills: bool = False, force: bool = False) -> list[SetupStep]:
        """Set `provider: auto` unless a provider is set. `force` replaces edited skill files."""
        from ace_hitl.host.project_setup import set_up

        return set_up(self.worktree, skills=skills, force=force)
