"""What in a store is worth an alert now."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from ace_hitl.lifecycle import mail, reports
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.listing import NEEDING_SOMEONE, summaries
from ace_hitl.model.alerts import REPORT_PRIORITIES, Alert
from ace_hitl.model.errors import HitlError
from ace_hitl.model.record import Call

_REPORT_LIFE = timedelta(hours=1)
_MOST_REPORTS = 200


def current(lifecycle: Lifecycle, call: Call, where: reports.Place, detail: str) -> Iterator[Alert]:
    """`where` is the store's worktree and branch. The detail level holds back only reports."""
    rows = summaries(lifecycle, call, NEEDING_SOMEONE)
    for row in rows:
        if row.open and not row.thread:
            place = _place(row.worktree, row.branch)
            again = _reopened_at(lifecycle, row.id) if row.message_count else None
            asked = (
                row.id,
                again or row.created_at,
                row.headline,
                row.priority,
                place,
                row.session,
            )
            yield Alert("question", *asked, is_reopened=bool(again))
    escalated = {row.id for row in rows if "escalated" in row.marks}
    for event_id in escalated.union(lifecycle.store.flagged()):
        with suppress(HitlError):
            event = lifecycle.get(call, event_id)
            if event.effect and event.effect.needs_person:
                at, place = event.updated_at, _place(event.worktree, event.branch)
                yield Alert("effect", event.id, at, event.title, "high", place, event.session)
    yield from _reports(lifecycle, where, detail)


def _reopened_at(lifecycle: Lifecycle, event_id: str) -> datetime | None:
    with suppress(HitlError):
        return record.reopened_at if (record := lifecycle.store.record(event_id)) else None
    return None


def _reports(lifecycle: Lifecycle, where: reports.Place, detail: str) -> Iterator[Alert]:
    mailbox, stale = lifecycle.store.mailbox(mail.REPORTS), datetime.now(UTC) - _REPORT_LIFE
    for number in range(mailbox.count(), 0, -1)[:_MOST_REPORTS]:
        with suppress(HitlError):
            post = mailbox.get(number)
            if post and post.created_at < stale:
                return
            if post and (report := reports.view(post, where, detail)).announced:
                place = _place(report.worktree, report.branch)
                priority = REPORT_PRIORITIES.get(post.kind, "low")
                said = (post.id, post.created_at, post.body, priority, place)
                yield Alert("report", *said, post.reply_to or post.sender, post.kind)


def _place(worktree: str | None, branch: str | None) -> str:
    return branch or (worktree or "").rpartition("/")[2]
