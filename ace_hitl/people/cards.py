"""What the plain prompts print."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ace_hitl.model import describe
from ace_hitl.model.choices import are_numbered, spell_choice
from ace_hitl.model.describe import labelled
from ace_hitl.model.text import one_line
from ace_hitl.model.values import Event, Input

if TYPE_CHECKING:
    from ace_hitl.model.rules import PolicyChange

NO_CLIPBOARD = "It could not be copied: none of pbcopy, wl-copy, xclip and xsel worked."
WITH_REASON = ("reject", "cancel")
_KINDS = {"multiline": "end with an empty line", "number": "a number", "boolean": "yes or no"}


def question(event: Event, more: int) -> str:
    """What would be approved comes last, so that a long context cannot push it out of sight."""
    behind = f" · {more} more after this" if more else ""
    lines = [
        f"\n○ {event.id}  {one_line(event.title)}",
        f"  {describe.asker(event)} · {describe.situation(event)}{behind}",
    ]
    said = [text for text in (*event.questions, event.context) if text and text != event.title]
    lines += [_quoted(text) for text in said]
    lines += ["", *describe.enclosures(event)]
    lines += describe.terms(event._replace(choices=(), inputs=()))
    lines += [labelled("Draft in its file", event.draft)] if event.draft else []
    lines += [labelled("Changed", line) for line in event.changes.lines] if event.changes else []
    lines += [labelled("Problem", text) for text in describe.cautions(event)]
    for number, choice in enumerate(event.choices, 1):
        mark = f"{number})" if are_numbered(event.choices) else "-"
        if choice in event.possible_choices:
            lines.append(f"  {mark} {one_line(spell_choice(choice))}")
    return "\n".join(lines)


def _quoted(text: str) -> str:
    return "\n" + "\n".join(f"  │ {line}".rstrip() for line in text.split("\n"))


def help_line(event: Event, offered: Sequence[str], default: str | None, on_terminal: bool) -> str:
    hints = []
    if event.choices:
        hints.append("Ids or numbers, with commas." if event.multiple else "An id or a number.")
        hints.append(f"A remark follows `note:`. {describe.note_hint(event)}")
    elif on_terminal:
        hints.append("Ctrl-S sends what you have typed.")
    if default:
        hints.append(f"Enter takes {default}.")
    elif "skip" in offered and (event.choices or not event.inputs):
        hints.append("Enter alone leaves it for later.")
    return "\n".join(filter(None, (" ".join(hints), f"Also: {commands(offered)}")))


def commands(names: Sequence[str]) -> str:
    return "  ".join(f":{name}{' WHY' * (name in WITH_REASON)}" for name in names)


def prompt(field: Input) -> str:
    remarks = (
        _KINDS.get(field.kind),
        field.pattern and f"matching {field.pattern}",
        "hidden" * field.sensitive,
        "" if field.required else "optional",
    )
    told = ", ".join(filter(None, remarks))
    return one_line(f"{field.label or field.id}{f' ({told})' * bool(told)}:") + " "


def receipt(event: Event) -> str:
    if not event.answer:
        return f"✗ Cancelled {event.id}."
    said: str | None = event.outcome
    if event.outcome == "continue":
        said = describe.chosen(event)
    elif describe.has_chosen_label(event):
        said = f"{describe.chosen(event)}, {event.outcome}"
    outcome = f": {said}" if said else ""
    if event.collected_at and not (event.took_secret and not event.consumed_at):
        asker = "The asker has it."
    elif event.waiting:
        asker = "The asker is waking."
    elif event.worktree_gone:
        asker = "The asker's worktree is gone, so it may never be collected."
    else:
        asker = "The asker is not waiting, and gets it at its next wait."
    return "\n".join([f"✓ Answered {event.id}{outcome}. {asker}", *describe.taken_as(event)])


def offer(event: Event, rule: str) -> str:
    return f"To allow {rule} from now on: ace-hitl policy save {event.id}"


def saved(change: "PolicyChange") -> str:
    rules = ", ".join(rule.name for rule in (*change.added, *change.present))
    return f"Saved {rules} in {change.file}"
