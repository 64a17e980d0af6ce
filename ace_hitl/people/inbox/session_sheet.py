"""A session as a row of the list, and as the lines of the reading pane."""

from collections.abc import Callable

from rich.style import Style

from ace_hitl.model.describe import age, place
from ace_hitl.model.sessions import ENDED, Session, Step, never_delivered
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Summary
from ace_hitl.people.inbox import ink, rows, sheet
from ace_hitl.people.inbox.board import short
from ace_hitl.people.inbox.ink import ACCENT, BAD, BOLD, CAUTION, DIM, GOOD, PLAIN, Line, span, wrap
from ace_hitl.people.inbox.roster import START, Seat, is_in_trouble
from ace_hitl.people.inbox.sheet import Sheet
from ace_hitl.people.inbox.starts import StartForm, why_closed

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
_INDENT = [span("  ")]
_NEXT = "Next session"
_ON_NEXT = (
    "A session is one running agent, listed from its first ask or ping.\n"
    "A task goes to the next one that starts, or that recovers from a restart."
)
_START = "Start an agent"
_ON_START = "Its requests for permission come here. It goes on when you quit the inbox."


def row(seat: Seat, width: int, chosen: bool, is_column: bool, draft: bool) -> list[Line]:
    tags = [span(" draft" if draft else "", CAUTION)]
    if not (session := seat.session):
        name, about = (_START, "with a prompt") if seat == START else (_NEXT, "leave it a task")
        title = [span(name, ink.KEY if chosen else DIM)]
        below = rows.second_line(about, "", width, chosen) if is_column else []
        return [rows.first_line(span("+", DIM), title, tags, width, chosen), *below]
    sign, style = _sign(seat, session)
    done = sum(step.status == "done" for step in session.progress)
    tags += [
        span(" new reply" if session.unseen_reply and not chosen else "", ACCENT + BOLD),
        span(f" {session.unread} queued" if _is_queued(seat, session) else "", DIM),
        span(f" {len(session.undelivered)} undelivered" if session.undelivered else "", BAD),
        span(f" {done}/{len(session.progress)}" if session.progress else "", DIM),
        span(f" {_status(seat, session):>7}", style),
    ]
    title = [ink.fitted(short(session.id), width // 2, ink.KEY if chosen else PLAIN)]
    seen, doing = f"{age(session.last_seen_at):>4}", one_line(_doing(session)[:200])
    if is_column:
        # A new worktree's branch is named after its session.
        about = " · ".join(each for each in (place(session), doing) if each not in ("", session.id))
        first = rows.first_line(span(sign, style), title, tags, width, chosen)
        return [first, *rows.second_line(about, seen, width, chosen)]
    tags += [span("  "), ink.cell(place(session), width // 6 + 1, DIM)] if width >= 56 else []
    title.append(span(f"  {doing}", DIM))
    return [
        rows.first_line(span(sign, style), title, [*tags, span(f" {seen}", DIM)], width, chosen)
    ]


def _status(seat: Seat, session: Session) -> str:
    return "unlisted" if seat.is_unlisted else session.shown_status


def _is_queued(seat: Seat, session: Session) -> bool:
    return session.unread > 0 and not session.removed


def _sign(seat: Seat, session: Session) -> tuple[str, Style]:
    sign, style = _STATUSES[session.shown_status]
    return sign, DIM if session.status in ENDED and not is_in_trouble(seat) else style


def _doing(session: Session) -> str:
    """The id of a managed session says little, so its prompt tells it from the others."""
    return session.managed.prompt if session.managed else session.message or ""


def start_sheet(form: StartForm | None, trouble: str | None, draft: str, width: int) -> Sheet:
    head = sheet.marked(span("+", DIM), [span(_START, BOLD)], width)
    sections = [
        head + wrap([span(_ON_START, DIM)], width, _INDENT),
        sheet.caution(form.obstacle if form else trouble, width),
        sheet.draft_section(draft, width),
    ]
    return Sheet(sheet.stacked(sections), START.id)


def session_sheet(
    seat: Seat,
    find: Callable[[str], Summary | None],
    trouble: str | None,
    draft: str | None,
    width: int,
) -> Sheet:
    """`draft` is None while the form is open, which then also says when a message will arrive."""
    writing, draft = draft is None, draft or ""
    if session := seat.session:
        steps = [line for step in session.progress for line in _step(step, width)]
        sections = [
            _head(seat, session, width) + _questions(session, find, width) + steps,
            _ending(seat, session, width),
            sheet.draft_section(draft, width),
            []
            if writing or session.removed or seat.is_unlisted
            else wrap([span(_arrival(session), DIM)], width, _INDENT),
        ]
    else:
        about = wrap([span(_ON_NEXT, DIM)], width, _INDENT)
        head = sheet.marked(span("+", DIM), [span(_NEXT, BOLD)], width)
        sections = [head + about, sheet.draft_section(draft, width)]
    return Sheet(sheet.stacked([sheet.caution(trouble, width), *sections]), seat.id)


def _ending(seat: Seat, session: Session, width: int) -> list[Line]:
    detail = session.managed and session.managed.detail
    if session.undelivered and not session.removed:  # Otherwise the failed reading says so.
        detail = f"Its earlier worktree was removed. {never_delivered(session.undelivered)}"
    return sheet.plain(detail, width, BAD if is_in_trouble(seat) else PLAIN) if detail else []


def _arrival(session: Session) -> str:
    if not (why := why_closed(session)):
        return session.arrival
    heir = session.managed and session.managed.replaced_by
    if heir:
        return f"{why} It was restarted as {short(heir)}."
    return f"{why} {session.cannot_restart or 'Press r to restart it.'}"


def _origin(session: Session, width: int) -> list[Line]:
    if not (managed := session.managed):
        return []
    facts = (
        span(managed.agent),
        span(f"started by {one_line(session.user)} via {managed.started_via}", DIM),
        span(f"in place of {short(managed.replaces)}" if managed.replaces else "", DIM),
    )
    return wrap(ink.joined(facts), width, _INDENT)


def _head(seat: Seat, session: Session, width: int) -> list[Line]:
    sign, style = _sign(seat, session)
    ended = session.managed and session.managed.ended_at
    times = "once" if session.nudges == 1 else f"{session.nudges} times"
    facts = (
        span(_status(seat, session), style),
        span(f"nudged {times}" if session.nudges else "", CAUTION),
        span("escalated" if session.escalated_at else "", BAD),
        span(one_line(place(session)), DIM),
        span(f"ended {age(ended)} ago" if ended else f"seen {age(session.last_seen_at)} ago", DIM),
        span(f"{session.unread} queued" if _is_queued(seat, session) else "", DIM),
    )
    return [
        *sheet.marked(span(sign, style), [span(session.id, BOLD)], width),
        *wrap(ink.joined(facts), width, _INDENT),
        *_origin(session, width),
        *(sheet.plain(session.message, width) if session.message else []),
    ]


def _questions(session: Session, find: Callable[[str], Summary | None], width: int) -> list[Line]:
    lines: list[Line] = []
    for event_id in session.waiting_on[:_MOST_QUESTIONS]:
        asked = find(event_id)
        title = ink.fitted(asked.title if asked else event_id, width - 12)
        lines.append([span("? ", ink.KEY), span("Waits on: ", DIM), title])
    if more := len(session.waiting_on[_MOST_QUESTIONS:]):
        lines.append([span(f"  and {more:,} more", DIM)])
    return lines


def _step(step: Step, width: int) -> list[Line]:
    label = span(one_line(step.label), PLAIN if step.status == "in_progress" else DIM)
    return sheet.marked(_STEPS.get(step.status, _STEPS["pending"]), [label], width)
