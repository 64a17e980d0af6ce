"""What the operator does with agents' reports."""

from collections.abc import Iterable

from ace_hitl.api.base import several
from ace_hitl.api.sessions.base import Base
from ace_hitl.model.errors import NotFoundError
from ace_hitl.model.sessions import Report
from ace_hitl.workspace.verbs import verb


class Reports(Base):
    @verb("sessions.reports", "operator")
    def reports(
        self,
        *,
        latest: int = 200,
        scope: str | None = None,
        level: str | None = None,
        unread_errors: bool = False,
    ) -> list[Report]:
        """Oldest first. `unread_errors` adds up to as many errors that are not read,
        however old they are."""
        from ace_hitl.sessions import reports

        return reports.latest(self._workspace, latest, scope, level, unread_errors)

    @verb("sessions.show_report", "operator")
    def show_report(self, report_id: str) -> Report:
        """This does not mark it as read."""
        from ace_hitl.sessions.reports import named

        if not (found := named(self._workspace, [report_id])):
            raise NotFoundError(f"Report '{report_id}' not found. It may have been pruned.")
        return found[0]

    @verb("sessions.mark_read", "operator")
    def mark_read(self, report_ids: Iterable[str]) -> None:
        """On a team server, only for the caller. An id that no report has is passed over."""
        from ace_hitl.sessions.reports import mark_read

        mark_read(self._workspace, {*several(report_ids)})
