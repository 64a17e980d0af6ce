"""A session as a row of the list, and as the lines of the reading pane; and any conversation.

What was said is plain text, indented, so it cannot pose as ours.
"""

from collections.abc import Callable
from functools import lru_cache

from rich.style import Style

from ace_hitl.model.describe import age, place
from ace_hitl.model.sessions import ENDED, Session, Step, never_delivered, short_session
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Summary
from ace_hitl.people.inbox import detail, rows, styles
from ace_hitl.people.inbox.detail import Detail
from ace_hitl.people.inbox.session_list import START, SessionEntry
from ace_hitl.people.inbox.styles import (
    ACCENT,
    BAD,
    BOLD,
    CAUTION,
    DIM,
    GOOD,
    PLAIN,
    Line,
    span,
    wrap,
)
from ace_hitl.people.shared.conversations import Conversation, Reference, Remark
from ace_hitl.people.shared.start_form import StartForm

_STATUSES = {
    "active": ("●", GOOD),
    "waiting": ("?", ACCENT),
    "gone": ("?", CAUTION),
    "idle": ("○", DIM),
    "paused": ("‖", CAUTION),
    "stalled": ("!", BAD),
    "cleared": ("✗", DIM),
    "ended": ("■", DIM),
    "starting": ("…", ACCENT),
    "stopping": ("…", CAUTION),
    "stopped": ("■", DIM),
    "crashed": ("!", BAD + BOLD),
    "failed": ("!", BAD + BOLD),
}
_STEPS = {"done": span("✓", GOOD), "in_progress": span("▸", ACCENT), "pending": span("·", DIM)}
_MOST_QUESTIONS = 5

_NEXT = "Next session"
_ON_NEXT = (
    "A session is one running agent, listed from its first ask or ping.\n"
    "A task goes to the next one that starts, or that recovers from a restart."
)
_START = "Start an agent"
_ON_START = "Its requests for permission come here. It goes on when you quit the inbox."
_STATES = {"queued": ("○", CAUTION), "delivered": ("✓", DIM), "replied": ("✓✓", GOOD)}


def row(entry: SessionEntry, slot: rows.Slot, draft: bool) -> list[Line]:
    tags = [span(" draft" if draft else "", CAUTION)]
    if not (session := entry.session):
        name, about = (_START, "with a prompt") if entry == START else (_NEXT, "leave it a task")
        title = [span(name, styles.KEY if slot.chosen else DIM)]
        return slot.lines(span("+", DIM), title, tags, about)
    sign, style = _sign(session)
    done = sum(step.status == "done" for step in session.progress)
    tags += [
        span(" new reply" if session.unseen_reply and not slot.chosen else "", ACCENT + BOLD),
        span(f" {session.unread} queued" if _is_queued(session) else "", DIM),
        span(f" {len(session.undelivered)} undelivered" if session.undelivered else "", BAD),
        span(f" {done}/{len(session.progress)}" if session.progress else "", DIM),
        span(f" {_status(entry, session):>7}", style),
    ]
    title = [
        styles.fitted(
            short_session(session.id), slot.width // 2, styles.KEY if slot.chosen else PLAIN
        )
    ]
    seen, doing = f"{age(session.last_seen_at):>4}", one_line(_doing(session)[:200])
    # A new worktree's branch is named after its session.
    about = " · ".join(each for each in (place(session), doing) if each not in ("", session.id))
    if not slot.is_column:
        title.append(span(f"  {doing}", DIM))
        tags += [*slot.cell(place(session)), span(f" {seen}", DIM)]
    return slot.lines(span(sign, style), title, tags, about, seen)


def _status(entry: SessionEntry, session: Session) -> str:
    return "unlisted" if entry.is_unlisted else session.shown_status


def _is_queued(session: Session) -> bool:
    return session.unread > 0 and not session.removed


def _sign(session: Session) -> tuple[str, Style]:
    sign, style = _STATUSES[session.shown_status]
    return sign, DIM if session.status in ENDED and not session.in_trouble else style


def _doing(session: Session) -> str:
    """The id of a managed session says little, so its prompt tells it from the others."""
    return session.managed.prompt if session.managed else session.message or ""


def of_start(form: StartForm | None, trouble: str | None, draft: str, width: int) -> Detail:
    obstacle = detail.caution(form.obstacle if form else trouble, width)
    sections = [_unstarted(_START, _ON_START, width), obstacle, detail.draft_section(draft, width)]
    return Detail(detail.stacked(sections), START.id)


def _unstarted(name: str, about: str, width: int) -> list[Line]:
    head = detail.marked(span("+", DIM), [span(name, BOLD)], width)
    return head + detail.plain(about, width, DIM)


def of_session(
    entry: SessionEntry,
    find: Callable[[str], Summary | None],
    trouble: str | None,
    draft: str | None,
    width: int,
) -> Detail:
    """`draft` is None while the form is open, which then also says when a message will arrive."""
    unsent = detail.draft_section(draft or "", width)
    if session := entry.session:
        steps = [line for step in session.progress for line in _step(step, width)]
        head = _head(entry, session, width) + _questions(session, find, width) + steps
        sections = [head, _ending(session, width), unsent]
        if not (draft is None or session.removed or entry.is_unlisted):
            sections.append(detail.plain(_arrival(session), width, DIM))
    else:
        sections = [_unstarted(_NEXT, _ON_NEXT, width), unsent]
    return Detail(detail.stacked([detail.caution(trouble, width), *sections]), entry.id)


def _ending(session: Session, width: int) -> list[Line]:
    why = session.managed and session.managed.detail
    if session.undelivered and not session.removed:  # Otherwise the failed reading says so.
        why = f"Its earlier worktree was removed. {never_delivered(session.undelivered)}"
    return detail.plain(why, width, BAD if session.in_trouble else PLAIN) if why else []


def _arrival(session: Session) -> str:
    if not (why := session.why_closed):
        return session.arrival
    if newer := session.managed and session.managed.replaced_by:
        return f"{why} It was restarted as {short_session(newer)}."
    return f"{why} {session.cannot_restart or 'Press r to restart it.'}"


def _origin(session: Session, width: int) -> list[Line]:
    if not (managed := session.managed):
        return []
    facts = (
        span(managed.agent),
        span(f"started by {one_line(session.user)} via {managed.started_via}", DIM),
        span(f"in place of {short_session(managed.replaces)}" if managed.replaces else "", DIM),
    )
    return detail.facts(facts, width)


def _head(entry: SessionEntry, session: Session, width: int) -> list[Line]:
    sign, style = _sign(session)
    ended = session.managed and session.managed.ended_at
    times = "once" if session.nudges == 1 else f"{session.nudges} times"
    facts = (
        span(_status(entry, session), style),
        span(f"nudged {times}" if session.nudges else "", CAUTION),
        span("escalated" if session.escalated_at else "", BAD),
        span(one_line(place(session)), DIM),
        span(f"ended {age(ended)} ago" if ended else f"seen {age(session.last_seen_at)} ago", DIM),
        span(f"{session.unread} queued" if _is_queued(session) else "", DIM),
    )
    return [
        *detail.marked(span(sign, style), [span(session.id, BOLD)], width),
        *detail.facts(facts, width),
        *_origin(session, width),
        *(detail.plain(session.message, width) if session.message else []),
    ]


def _questions(session: Session, find: Callable[[str], Summary | None], width: int) -> list[Line]:
    lines: list[Line] = []
    for event_id in session.waiting_on[:_MOST_QUESTIONS]:
        asked = find(event_id)
        title = styles.fitted(asked.title if asked else event_id, width - 12)
        lines.append([span("? ", styles.KEY), span("Waits on: ", DIM), title])
    if more := len(session.waiting_on[_MOST_QUESTIONS:]):
        lines.append([span(f"  and {more:,} more", DIM)])
    return lines


def _step(step: Step, width: int) -> list[Line]:
    label = span(one_line(step.label), PLAIN if step.status == "in_progress" else DIM)
    return detail.marked(_STEPS.get(step.status, _STEPS["pending"]), [label], width)


def conversation_heading(conversation: Conversation, width: int, keys: str = "") -> Line:
    """`keys` show what does not fit."""
    more = [span(" ↑ ", DIM), span(keys, styles.KEY), span(" shows all", DIM)] if keys else []
    room = width - styles.width_of(more)
    name = styles.fitted(conversation.title, room - 4, DIM + BOLD)
    return [name, span(" " + "─" * (room - name.cell_length - 1), DIM), *more]


def conversation_body(conversation: Conversation, width: int) -> list[Line]:
    lines = (
        wrap([span(f"Earlier ones: {conversation.command}", DIM)], width)
        if conversation.earlier
        else []
    )
    for remark in conversation.remarks:
        lines += [_byline(remark, width), *_text(remark.text, width)]
        lines += [line for artifact in remark.artifacts for line in _artifact(artifact, width)]
    return lines


def _byline(remark: Remark, width: int) -> Line:
    sender = styles.fitted(remark.sender, width // 2, ACCENT if remark.by_person else BOLD)
    sign, style = _STATES.get(remark.state, ("", DIM))
    state = span(f"{sign} {remark.state}".strip(), style)
    return styles.joined((sender, span(f"{age(remark.at)} ago", DIM), state))


def _artifact(artifact: Reference, width: int) -> list[Line]:
    title = [span(one_line(artifact.name), BOLD), span(f" · {one_line(artifact.kind)}", DIM)]
    lines = wrap(title, width, [span("▪ ", ACCENT)], [span("  ")])
    for text in filter(None, (artifact.path, artifact.metadata)):
        lines += wrap([span(text, DIM)], width, [span("    ")])
    return lines


@lru_cache(maxsize=256)
def _text(text: str, width: int) -> list[Line]:
    return wrap([span(text)], width, [span("  ")]) if text else []
