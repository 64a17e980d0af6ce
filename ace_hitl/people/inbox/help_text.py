"""The lines around the rows: the key hints, the help, the problems and the empty views."""

from collections.abc import Sequence

from ace_hitl.model import explanations
from ace_hitl.model.answers import takes_plain_approval
from ace_hitl.model.sessions import OVER
from ace_hitl.model.values import Event, Summary
from ace_hitl.people.inbox import styles
from ace_hitl.people.inbox.confirmation import ACCEPT, OUTSIDE, SEND, Confirmation
from ace_hitl.people.inbox.event_list import Filters
from ace_hitl.people.inbox.session_list import START, SessionEntry
from ace_hitl.people.inbox.styles import (
    ACCENT,
    BAD,
    BOLD,
    CAUTION,
    DIM,
    GOOD,
    KEY,
    Line,
    span,
    wrap,
)
from ace_hitl.people.shared import forms

Hint = tuple[str, str]

_HELP: dict[str, list[Hint]] = {
    "Send": [
        (SEND, "Do what you picked, or send the form. So do f2 and ctrl+enter, and no other key"),
        ("esc", "Take back what you picked"),
        ("q", "Pick quitting; ctrl+q and ctrl+c quit at once"),
    ],
    "Views": [
        ("tab", "Questions, sessions and reports in turn; shift+tab goes back"),
        ("S R", "Straight to sessions, or reports; esc returns to the questions"),
    ],
    "Answer": [
        ("a", "Approve"),
        (ACCEPT, "Accept what has changed since it was asked, so that it can be approved"),
        (OUTSIDE, "Have your approval run the effect outside the asker's sandbox"),
        ("A", "Approve and always allow; again, to reach further. Once approved: allow just that"),
        ("1-9", "Pick that choice"),
        ("enter", "Write an answer, fill in a form, or add a note to a choice"),
        ("r", "Reject, with a reason"),
        ("x", "Cancel, with a reason"),
        ("m", "Ask back: send a message, and leave the question open"),
        ("e", "Answer in $VISUAL or $EDITOR"),
        ("c", "Copy the value that the asker handed you, or else your draft"),
        ("d", "Acknowledge an escalated effect, or discard a leftover draft"),
    ],
    "On a free-text question": [
        ("type", "Start the answer. r, x, m, e and q pick their action, until more text follows"),
        ("↓ ↑", "Move; ctrl+n goes to the next that needs you"),
        ("esc", "Make all letters keys, until you move"),
    ],
    "Sessions": [
        ("enter m", "Tell it something"),
        ("t", "Queue a task for the next session"),
        ("u", "Withdraw the latest message or task that is still queued"),
        ("o", "Open the question that it waits on"),
        ("p", "Pause, or resume"),
        ("N", "Start a new agent, from any view"),
        ("s r", "Stop, or restart, an agent that ace-hitl started"),
        ("x", "Clear it from the list, which ends such an agent at once"),
    ],
    "Reports": [
        ("f", "Show one level: error, warning, success, info, then all again"),
        ("d", "Mark those that are listed as read; errors only where f shows just them"),
    ],
    "Move": [
        ("j k ↓ ↑", "Down and up the list; g and G go to its ends"),
        ("n", "An urgent question that has come; else the next event, session or report for you"),
        ("v", "View the conversation on the whole screen"),
        ("space b", "Scroll the event by a page, as do PgDn and PgUp; J and K by a line"),
    ],
    "Find": [
        ("/", "Search titles, branches, askers, tags, priorities and ids"),
        ("s", "Show settled events too"),
        ("w p t", "Only: waiting askers, high and urgent priority, this branch"),
        ("esc", "Clear the search, the filters and the receipts"),
        ("!", "List broken files"),
    ],
    "In a form": [
        (SEND, "Send"),
        ("enter", "Next field, or a new line"),
        ("tab", "Next field; shift+tab goes back"),
        ("esc", "Close, keeping the draft but no secret"),
    ],
    "Signs": [
        ("● ○", "Open: the asker waits, or does not"),
        ("✓ ✗", "Settled"),
        ("!", "Its effect is escalated, or the session has stalled, crashed or failed"),
        ("? ‖ … ■", "The session waits; is paused; starts or stops; was stopped"),
        ("i ✓ ▲ ✗", "A report: info, success, warning, error"),
    ],
}


def footer(hints: Sequence[Hint], last: Sequence[Hint], width: int) -> Line:
    """Hints are dropped from the end until the line fits, but `last` stays."""
    right, fitting = _hinted(last), [*hints]
    while fitting and styles.width_of(_hinted(fitting)) + styles.width_of(right) + 2 > width:
        fitting.pop()
    return styles.spread(_hinted(fitting), right, width)


def _hinted(hints: Sequence[Hint]) -> Line:
    line: Line = []
    for key, words in hints:
        line += [span("  " if line else ""), span(key, KEY), span(f" {words}", DIM)]
    return line


def confirmation_lines(picked: Confirmation, width: int) -> list[Line]:
    request = styles.fitted(f"Press {SEND} to {picked.verb}: {picked.what}", width - 2)
    remark = wrap([span(picked.remark, CAUTION)], width) if picked.remark else []
    return [*remark, [span(f" {request.text} ", KEY + styles.REVERSE)]]


def event_hints(event: Event | None, has_draft: bool) -> list[Hint]:
    if not (event and event.open):
        escalated = event and event.effect and event.effect.needs_person
        dismissal = "acknowledge" if escalated else "discard draft" if has_draft else ""
        hints = [("n", "next"), ("c", "copy draft" * has_draft), ("d", dismissal)]
        return [hint for hint in hints if hint[1]]
    if event.obstacle:
        reject = [] if event.cannot_answer else [("r", "reject")]
        return [*reject, ("m", "ask back"), ("x", "cancel")]
    approval, count = forms.approval(event), len(event.choices)
    keys = sorted(forms.digits(event.choices).values())
    only_yes_or_no = approval and count == 2 and approval.effective_outcome == "approved"
    verb = approval and ("approve" if approval.effective_outcome == "approved" else "continue")
    opening = "fill in" if event.inputs or event.multiple else "note" if count else "answer"
    opening = "all choices" if len(keys) < count else opening
    hints = [
        ("a", verb or "approve" * takes_plain_approval(event)),
        ("A", "always" if explanations.offers(event) else ""),
        ("-".join(keys[:1] + keys[1:][-1:]), "choose" if keys and not only_yes_or_no else ""),
        ("enter", opening),
        ("r", "reject"),
        ("m", "ask back"),
        ("c", "copy" if event.clipboard else ""),
        ("e", "" if event.sensitive else "editor"),
        ("x", "cancel"),
    ]
    return [hint for hint in hints if hint[1]]


def free_text_hints(event: Event) -> list[Hint]:
    copy = [("esc c", "copy")] * bool(event.clipboard)
    settle = [("r", "reject"), ("x", "cancel"), ("m", "ask back")]
    return [("type", "to answer"), ("↑↓", "move"), *copy, *settle, ("?", "help"), ("e", "editor")]


def enter_hints(picked: Confirmation, event: Event | None) -> list[Hint]:
    """A pick with a remark says there what Enter does."""
    if not (event and picked.on_enter) or picked.remark or picked.on_enter == picked.run:
        return []
    return [("enter", "fill in" if event.inputs else "note")]


def session_hints(entry: SessionEntry, has_draft: bool, can_start: bool) -> list[Hint]:
    others = [("N", "new")] * can_start + [("t", "task")]
    if not (session := entry.session):
        return [("enter", "start an agent" if entry == START else "queue a task")]
    draft = [("c", "copy draft"), ("d", "discard draft")] * has_draft
    if session.status == "cleared":
        return [*draft, *others]
    managed = session.managed if can_start else None
    restart = [("r", "restart")] * bool(
        managed and not (managed.replaced_by or session.cannot_restart)
    )
    if session.status in OVER:
        return [*restart, ("x", "clear"), *draft, *others]
    return [
        ("enter", "tell"),
        *[("o", "question")] * bool(session.waiting_on),
        *[("u", "withdraw")] * bool(session.unread),
        ("p", "resume" if session.paused else "pause"),
        *[("s", "stop")] * bool(managed),
        *restart,
        ("x", "clear"),
        *others,
    ]


def help_page(width: int) -> list[Line]:
    lines: list[Line] = []
    for heading, hints in _HELP.items():
        lines.append([span(heading, BOLD)])
        for key, words in hints:
            lines += wrap([span(words)], width, [span(f"  {key:<9}", KEY)], [span(" " * 11)])
        lines.append([])
    return lines[:-1]


def urgent_line(rows: Sequence[Summary], keys: str, width: int) -> Line:
    more = [span(f" and {len(rows) - 1:,} more", BAD)] if rows[1:] else []
    tail = [*more, span("  "), *_hinted([(keys, "go to it")] if keys else [])]
    return [
        styles.fitted(f"! Urgent: {rows[0].headline}", width - styles.width_of(tail), BAD + BOLD),
        *tail,
    ]


def problem_line(problems: Sequence[str], width: int) -> Line:
    """A problem opens with a path, of which the file's name says most."""
    path, colon, cause = problems[0].partition(":")
    text = f"{path.rpartition('/')[2]}{colon}{cause}" if path.startswith("/") else problems[0]
    more = _hinted([("!", f"all {len(problems):,}" if problems[1:] else "details")])
    return [styles.cell(text, width - styles.width_of(more) - 2, CAUTION), span("  "), *more]


def problems_page(problems: Sequence[str], width: int, is_remote: bool) -> list[Line]:
    if not problems:
        return [[span("There is no problem." if is_remote else "No file is broken.")]]
    advice = "" if is_remote else "  ace-hitl doctor can fix some"
    lines = [[span("Problems", BOLD), span(advice, DIM)]]
    for text in problems:
        lines += [[], *wrap([span(text)], width, [span("! ", CAUTION)], [span("  ")])]
    return lines


def empty_page(filters: Filters, loading: str | None) -> list[Line]:
    if loading:
        return [[span(loading, DIM)]]
    if filters.narrowing:
        return [[span("Nothing matches.", BOLD)], [], _hinted([("esc", "shows everything")])]
    return [
        [span("✓ ", GOOD), span("Nobody needs you.", BOLD)],
        [],
        [span("Questions appear here as they are asked. To try it:", DIM)],
        [span('ace-hitl ask "Ship it?" --confirm --wait', ACCENT)],
    ]


def doubtful_page(problem: str) -> list[Line]:
    """In place of an empty list, which would say that nobody needs the person."""
    return [[span("This list may be out of date.", CAUTION + BOLD)], [], [span(problem, DIM)]]


def no_reports_page(level: str | None) -> list[Line]:
    if level:
        advice = [span("Press ", DIM), span("f", KEY), span(" for the next level.", DIM)]
        return [[span(f"No report has the level {level}.", BOLD)], [], advice]
    return [
        [span("No reports yet.", BOLD)],
        [],
        [span("An agent reports what needs no answer. To try it:", DIM)],
        [span('ace-hitl report "Tests pass" --level success', ACCENT)],
    ]


def centred(texts: Sequence[Line], width: int, height: int) -> list[Line]:
    lines = [line for text in texts for line in wrap(text, width)]
    centred = [[span(" " * ((width - styles.width_of(line)) // 2)), *line] for line in lines]
    return [[]] * ((height - len(lines)) * 2 // 5) + centred
