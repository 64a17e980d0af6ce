"""`Hitl.notifications`: alerts for a person who is away."""

from typing import TYPE_CHECKING

from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.alerts.sender import Send
    from ace_hitl.model.alerts import Trial


class Notifications:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def tend(self) -> None:
        """Have what is due sent: reminders, escalations, and what an asker could not send. A
        running inbox calls this every few seconds. Another process does the sending."""
        from ace_hitl.alerts.sender import start_if_due

        start_if_due(self._workspace)

    def test(self, send: "Send") -> "list[Trial]":
        """Have `send` take a test message to each target, whatever the mode."""
        from ace_hitl.alerts.checkup import test

        return test(self._workspace, send)
