"""What of an event fits on its card, what must go up as a file, and what bars an approval.

Slack refuses a message from about 13,000 characters of blocks. The rooms here and in `cards` add
up to less.
"""

from typing import NamedTuple

from ace_hitl.model import describe
from ace_hitl.model.choices import are_numbered, is_confirm, spell_choice
from ace_hitl.model.masking import masked, masked_event
from ace_hitl.model.proposals import DIFF
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import Changes, Event
from ace_hitl.people.slack.markup import fits, shown, weight

TITLE_ROOM, PROSE_ROOM, FORM_ROOM, TERMS_ROOM = 300, 2200, 1200, 3000
CHANGES_ROOM = 3000
_DIFF_LINES = 40


class CardContent(NamedTuple):
    """`diff` is there only if it fits. `files` are needed to see all that is asked."""

    event: Event
    prose: str
    form: str
    terms: str
    diff: str
    files: dict[str, str]
    fault: str | None

    def barred(self, *, uploaded: bool) -> str | None:
        if self.fault or uploaded or not self.files:
            return self.fault
        what = "diff" if file_of(self.event, DIFF) in self.files else "whole question"
        return f"The {what} could not be uploaded, so this cannot be approved in Slack."


def file_of(event: Event, name: str) -> str:
    """Slack shows a file some moments late, perhaps by another card. Its name says whose it is."""
    return f"{event.id}-{name}"


def attached(event: Event) -> list[str]:
    """A proposal's diff is a part of the question."""
    return [name for name, *_ in event.attachments if not (name == DIFF and event.is_proposal)]


def content_of(event: Event, diff: str | None) -> CardContent:
    """`diff` is None for a proposal whose change cannot be read."""
    event, diff = masked_event(event), diff and masked(diff)
    said = (text for text in (*event.questions, event.context) if text and text != event.title)
    prose, form, terms = "\n\n".join(said), _form(event), _terms(event)
    if event.action and diff and not fits(terms, TERMS_ROOM):  # The diff names each file too.
        terms = _short_terms(describe.with_only_losses(event))
    files, fault = {}, None
    parts = ((event.title, TITLE_ROOM), (prose, PROSE_ROOM), (form, FORM_ROOM), (terms, TERMS_ROOM))
    if not all(fits(text, room) for text, room in parts):
        # Once the question has changed, its earlier file must not pass for this one.
        name = file_of(event, f"question-{event.digest[:6]}.txt")
        files[name] = shown("\n\n".join(text for text, _ in parts if text)) + "\n"
    if not fits(terms, TERMS_ROOM):
        fault = "What this would run is too long to show whole, so it cannot be approved in Slack."
    if diff is None and event.is_proposal:
        fault = "The diff cannot be read, so this cannot be approved in Slack."
    diff = visible(diff or "")
    if diff and (diff.count("\n") > _DIFF_LINES or weight(terms + diff) > TERMS_ROOM):
        files[file_of(event, DIFF)], diff = diff, ""
    return CardContent(event, prose, form, terms, diff, files, fault)


def spell_changes(changes: Changes) -> str:
    return visible("\n".join(map(one_line, changes.lines)))


def _terms(event: Event) -> str:
    return visible("\n".join(describe.terms(event._replace(choices=(), inputs=()))))


def _short_terms(event: Event) -> str:
    """Files that are too many to name are counted."""
    if fits(terms := _terms(event), TERMS_ROOM) or not event.action:
        return terms
    count = len(event.changed_files or event.action.deletes)
    rest = _terms(event._replace(action=event.action._replace(deletes=()), changed_files=()))
    return f"Deletes, renames or empties: {count:,} files\n{rest}" if count else terms


def _form(event: Event) -> str:
    """A button has only a choice's id, since a label could say the opposite."""
    lines = []
    if event.choices and not (is_confirm(event.choices) and not event.choices[0].recommended):
        lines.append("Choices (one or more):" if event.multiple else "Choices:")
        for number, choice in enumerate(event.choices, 1):
            mark = f"{number})" if are_numbered(event.choices) else "-"
            lines.append(f"{mark} {one_line(spell_choice(choice))}")
    lines += [f"Input: {one_line(describe.spell_input(field))}" for field in event.inputs]
    return "\n".join(lines)
