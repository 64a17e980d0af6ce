"""A notice as plain text.

The title has only our own words, since services put it in headers and Apprise does not escape it.
In the body, an agent's text follows a label and its later lines are indented, so that it cannot
pose as a line of ours.
"""

import re
from collections import Counter

from ace_hitl.model import describe, explanations
from ace_hitl.model.alerts import Alert, Notice
from ace_hitl.model.choices import is_confirm
from ace_hitl.model.endings import receipt
from ace_hitl.model.masking import masked, masked_event
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import PRIORITIES, Event

_MOST_ROWS = 15
_ROW_LENGTH = 140
_MOST_TEXT = 5000
"""More than any message holds, so that a huge text costs no more than a long one."""
_NOUNS = {"question": "question", "effect": "escalated effect", "report": "report"}
_KINDS = {"approval": "Approval needed", "decision": "Decision needed"}
_STAGES = {"reminder": "Reminder: ", "escalation": "Still unanswered: "}


def title(notice: Notice) -> str:
    project = re.sub(r"[^\w .-]", "", notice.project)[:40]
    return f"{_STAGES.get(notice.stage, '')}{_subject(notice)} in {project}"


def _subject(notice: Notice) -> str:
    alerts, event = notice.alerts, notice.event
    if not alerts:
        return "A test of ace-hitl"
    if len(alerts) > 1:
        counts = Counter[str](alert.kind for alert in alerts)
        return ", ".join(
            f"{counts[kind]} {noun}{'s' * (counts[kind] > 1)}"
            for kind, noun in _NOUNS.items()
            if counts[kind]
        )
    [alert] = alerts
    if alert.kind == "question" and event:
        return _KINDS.get("approval" if is_confirm(event.choices) else event.kind, "Question")
    return (alert.level if alert.level in ("warning", "error") else _NOUNS[alert.kind]).capitalize()


def priority(notice: Notice) -> str:
    """An action's risk is in its event's priority."""
    ranks = [PRIORITIES.index(a.priority) for a in notice.alerts if a.priority in PRIORITIES]
    floor = [PRIORITIES.index("high")] * (notice.stage == "escalation")
    return PRIORITIES[max(ranks + floor)] if ranks + floor else "normal"


def is_alarming(notice: Notice) -> bool:
    return any(alert.kind == "effect" or alert.level == "error" for alert in notice.alerts)


def body(notice: Notice) -> str:
    """Masked before anything is cut, which could leave half a credential."""
    alerts = tuple(alert._replace(text=masked(alert.text)) for alert in notice.alerts)
    event = notice.event and masked_event(notice.event)
    if not alerts:
        lines = ["Alerts reach you here."]
    elif len(alerts) > 1:
        lines = _rows(alerts)
    elif event:
        lines = _question(event) if alerts[0].kind == "question" else _effect(event)
    else:
        lines = [describe.labelled(_label(alerts[0]), alerts[0].text)]
    if len(alerts) == 1:
        origin = ", ".join(filter(None, (alerts[0].place, alerts[0].session)))
        lines.append(f"From: {one_line(origin)}")
    return visible("\n".join(lines)[:_MOST_TEXT])


def _label(alert: Alert) -> str:
    if alert.kind == "report":
        return str(alert.level).capitalize()
    return alert.id if alert.kind == "question" else f"{alert.id} (effect escalated)"


def _rows(alerts: tuple[Alert, ...]) -> list[str]:
    """Reports come last and the quiet ones last of all, so that none crowds a question out."""
    ordered = sorted(alerts, key=lambda a: (a.kind == "report", a.priority in ("low", "normal")))
    rows = [f"{_label(a)}: {_short(a.text)} ({_short(a.place)})" for a in ordered[:_MOST_ROWS]]
    return rows + [f"and {len(alerts) - _MOST_ROWS} more"] * (len(alerts) > _MOST_ROWS)


def _short(text: str) -> str:
    line = one_line(text[:_MOST_TEXT])
    return line if len(line) <= _ROW_LENGTH else f"{line[: _ROW_LENGTH - 1]}…"


def _question(event: Event) -> list[str]:
    """A phone folds a long message, so the terms come before any text that could be long."""
    heading = _short(event.title)
    terms = describe.terms(event._replace(choices=()) if is_confirm(event.choices) else event)
    asked = dict.fromkeys(text for text in (event.title, *event.questions) if text != heading)
    lines = [f"{event.id}: {_short(event.headline)}", *terms]
    if event.changes:
        lines += [describe.labelled("Changed", masked(line)) for line in event.changes.lines]
    lines += explanations.lines(event)
    lines += [describe.labelled("Question", text) for text in asked]
    lines += [describe.labelled("Context", event.context)] if event.context else []
    lines += [describe.labelled("Attachment", item.name) for item in event.attachments]
    return lines + describe.enclosures(event._replace(attachments=(), clipboard=None))


def _effect(event: Event) -> list[str]:
    """Not its output, which may hold anything that the command could read."""
    lines = [f"{event.id}: {_short(event.title)}"]
    if effect := event.effect:
        lines += [describe.labelled("Result", receipt(effect))]
        lines += [f"Effect: {describe.command_line(effect)}"]
    return lines
