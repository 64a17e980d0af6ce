"""Passes agents' reports on, at the top level of the channel."""

from functools import partial

from ace_hitl.model.sessions import Report
from ace_hitl.model.slack import Posted
from ace_hitl.model.values import MODES
from ace_hitl.people.slack import notes
from ace_hitl.people.slack.desk import Desk
from ace_hitl.server.slack.hitl import SlackHitl

_CURSOR = "reports"
_EACH_ROUND = 3
_DISORDER_S = 60
"""A report is dated before it is written, so a later one can be seen first."""


def pass_on(desk: Desk, door: SlackHitl) -> None:
    ledger = desk.ledger
    cursor = ledger.mark(_CURSOR) or ledger.horizon
    found = door.reports_since(max(cursor - _DISORDER_S, ledger.horizon))
    owed = [
        (report, about)
        for report, about in found
        if desk.has(report.worktree) and not ledger.mark(f"report/{report.id}")
    ]
    due = [pair for pair in owed if desk.retries.is_due(f"Report {pair[0].id}")]
    for report, about in due[:_EACH_ROUND]:
        desk.retries.attempt(f"Report {report.id}", partial(_post, desk, door, report, about))
        desk.bell.set()
    reached = [report.created_at.timestamp() for report, _ in (*owed[:1], *found[-1:])]
    if reached and reached[0] > cursor:
        ledger.set_mark(_CURSOR, reached[0])


def _post(desk: Desk, door: SlackHitl, report: Report, about: str) -> None:
    """Each change of mode brings a report. In place of the first that `local` holds back, we say
    so in our own words, or the session's silence would be a riddle."""
    key, mode_key = f"report/{report.id}", f"mode/{about}"
    mode, noted = door.mode_of(about), desk.ledger.mark(mode_key)
    before = door.mode_of(None) if noted is None else MODES[int(noted)]
    if report.announced and mode != "local":
        message = notes.report(report, desk.name_of(report.worktree))
        desk.post_whole(Posted(key, session=about), message, report.text)
    elif report.announced and mode != before:
        desk.outbox.post(Posted(key, session=about), notes.gone_local(about, before))
    if mode != before:
        desk.ledger.set_mark(mode_key, MODES.index(mode))
    desk.ledger.set_mark(key)
