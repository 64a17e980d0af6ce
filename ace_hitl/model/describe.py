"""Events in words, for people."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from ace_hitl.model.changes import how_to_accept, problem_of
from ace_hitl.model.choices import is_approval, spell_choices
from ace_hitl.model.record import is_elsewhere
from ace_hitl.model.text import one_line
from ace_hitl.model.times import iso, spell_duration
from ace_hitl.model.values import (
    Action,
    Attachment,
    ChangedFile,
    Effect,
    Event,
    Input,
    Summary,
)

if TYPE_CHECKING:
    from ace_hitl.model.sessions import Report, Session

_FILE_VERBS = {
    "deleted": "Deletes",
    "renamed": "Renames",
    "emptied": "Empties",
    "modified": "Changes",
    "added": "Adds",
}
"""What cannot be undone comes first."""


def labelled(label: str, text: object) -> str:
    """Later lines are indented, so that a text cannot pose as a line of ours."""
    return f"{label}: " + str(text).replace("\n", "\n    ")


def indented(text: str) -> str:
    return "    " + text.replace("\r\n", "\n").strip("\n").replace("\n", "\n    ")


def name(event: Event) -> str:
    return f"{event.id} {one_line(event.title)}"


def age(moment: datetime) -> str:
    return _roughly(datetime.now(UTC) - moment)


def time_left(moment: datetime) -> str:
    return _roughly(moment - datetime.now(UTC))


def _roughly(span: timedelta) -> str:
    seconds = max(0, int(span.total_seconds()))
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def asker(event: Event | Summary) -> str:
    return (
        f"{event.requester}, session {one_line(event.session)}"
        if event.session
        else event.requester
    )


def machine(worktree: str | None) -> str:
    """Empty for a worktree that was not reached through a server."""
    return one_line(str(worktree).partition(":/")[0]) if is_elsewhere(worktree) else ""


def place(of: "Event | Summary | Session | Report") -> str:
    """Its branch, or else its folder, after any machine."""
    folder = (of.worktree or "").rpartition("/")[2]
    name = ":".join(filter(None, (machine(of.worktree), of.branch or folder)))
    return f"{name} (worktree gone)" if getattr(of, "worktree_gone", False) else name


def situation(event: Event | Summary) -> str:
    """Where it was asked, how long ago, and whether the asker is still there."""
    presence = "waiting" if event.waiting else "not waiting" if event.open else None
    return " · ".join(filter(None, (place(event), age(event.created_at), presence)))


def _quoted(argument: str) -> str:
    """As a shell would need it, with all that cannot be seen spelled out."""
    import shlex  # Most events have no command.

    if argument.isprintable():
        return shlex.quote(argument)
    spelled = (c if c.isprintable() and c != "\\" else repr(c)[1:-1] for c in argument)
    return "$'" + "".join(spelled).replace("'", "\\'") + "'"


def command_line(effect: Effect) -> str:
    return " ".join(map(_quoted, effect.argv))


def spell_input(field: Input) -> str:
    remarks = {
        {"multiline": "multi-line", "boolean": "yes or no"}.get(field.kind, field.kind): True,
        "required": field.required,
        "sensitive": field.sensitive,
        f"matches {field.pattern}": field.pattern,
    }
    label = f" ({field.label})" if field.label else ""
    return f"{field.id}{label} [{', '.join(text for text, applies in remarks.items() if applies)}]"


def terms(event: Event) -> list[str]:
    """All that an answer would approve, whole."""
    label = "Choices (one or more)" if event.multiple else "Choices"
    lines = [labelled(label, spell_choices(event.choices))] if event.choices else []
    lines += [labelled("Input", spell_input(field)) for field in event.inputs]
    if event.secret:
        taker = "the effect, on stdin" if event.effect else "the asker, once"
        lines.append(f"Secret: the answer is hidden, and goes only to {taker}")
    elsewhere = machine(event.worktree)
    if effect := event.effect:
        conditions = {
            "Runs in": _quoted(str(effect.cwd)),
            "Which is": _real_folder(event, effect),
            "Run by": _runner(event, effect),
            "Runs on": ", ".join(effect.on) or "any answer but a plain no",
            "Bound to": _binding(event),
            "Not bound to the worktree": _unbound(event, effect),
            "If the answer matches": effect.match and _quoted(effect.match),
            f"With {'its' if elsewhere else 'your'} variables": ", ".join(effect.env),
            "For at most": spell_duration(effect.timeout_s),
        }
        lines.append(f"Effect: {command_line(effect)}")
        lines += [labelled(f"  {label}", text) for label, text in conditions.items() if text]
    lines += action_terms(event.action, event.changed_files) if event.action else []
    lines += [f"  Machine: {elsewhere}"] if elsewhere and (effect or event.action) else []
    lines += [f"Pinned: {_quoted(pin.path)}" for pin in event.pins]
    if event.resume_instructions:
        lines.append(labelled("Resume", event.resume_instructions))
    return lines


def _runner(event: Event, effect: Effect) -> str:
    if not event.left_to_asker:
        return ""
    return (
        "the asker's own wait, inside any sandbox that it has. To run it outside instead: "
        f"ace-hitl update {event.id} --answer {effect.on[0] if effect.on else 'TEXT'}"
        f" --outside-sandbox{'' if event.open else ' --amend'}"
    )


def _real_folder(event: Event, effect: Effect) -> str:
    folder = event.binding.folder if event.binding else effect.cwd
    return _quoted(str(folder)) if folder != effect.cwd else ""


def _unbound(event: Event, effect: Effect) -> str:
    if effect.independent:
        return "its asker says that it does not depend on it"
    return "" if event.binding else "no state was noted at the ask"


def _binding(event: Event) -> str:
    if not (event.binding and event.binding.commit):
        return ""
    _, branch, commit = event.binding
    return f"{_quoted(branch or 'no branch')} at {str(commit)[:10]}, and its tracked files as asked"


def changes(event: Event) -> list[str]:
    """What is no longer as it was asked, and how a command approves that."""
    if event.accepted_changes:
        return [labelled("Approved knowing that", line) for line in event.accepted_changes.lines]
    if not event.changes:
        return []
    lines = [labelled("Changed", line) for line in event.changes.lines]
    return [*lines, f"  {how_to_accept(event.changes)}"]


def problem(event: Event) -> str | None:
    """Unless it only repeats `changes`."""
    return None if event.problem == problem_of(event.changes) else event.problem


def cautions(event: Event) -> list[str]:
    """What is wrong with it, and why it cannot be approved or answered, each once."""
    said = (problem(event), event.cannot_approve, event.cannot_answer)
    return [*dict.fromkeys(filter(None, said))]


def note_hint(event: Event) -> str:
    """To stand beside each field for a note."""
    if not any(is_approval(event, (c.id,), c.effective_outcome) for c in event.choices):
        return "A note goes to the asker, and picks nothing."
    thing = "runs" if event.effect or (event.action and not event.action.targets) else "goes ahead"
    return f"If you approve, it {thing} now and unchanged, whatever the note says."


def action_terms(action: Action, files: tuple[ChangedFile, ...] = ()) -> list[str]:
    lines = [f"Risk: {action.risk.upper()}"] if action.risk != "low" else []
    lines += ["Outside the agent's sandbox: yes"] if action.unsandboxed else []
    lines += [f"Tool: {_quoted(action.tool)}"] if action.tool else []
    if action.command is not None:
        lines.append(labelled("Command", seen(action.command)))
    lines += [f"Reads: {_quoted(path)}" for path in action.reads]
    lines += [f"Writes: {_quoted(path)}" for path in action.writes if path not in action.deletes]
    lines += file_terms(files) or _declared_files(action)
    return lines + ([f"  In: {_quoted(action.cwd)}"] if action.cwd else [])


def file_terms(files: tuple[ChangedFile, ...]) -> list[str]:
    return [
        f"{verb}: {' → '.join(map(_quoted, filter(None, (file.path, file.new_path))))}"
        for change, verb in _FILE_VERBS.items()
        for file in files
        if file.change == change
    ]


def with_only_losses(event: Event) -> Event:
    """For terms that leave out the files which a proposal merely adds or edits."""
    losses = tuple(file for file in event.changed_files if file.change not in ("added", "modified"))
    action = event.action and event.action._replace(targets=())
    return event._replace(action=action, changed_files=losses)


def _declared_files(action: Action) -> list[str]:
    """With no diff to tell more."""
    return [f"Deletes, renames or empties: {_quoted(path)}" for path in action.deletes] + [
        f"{'Changes' if old else 'Adds'}: {_quoted(path)}"
        for path, old in action.targets
        if path not in action.deletes
    ]


def seen(text: str) -> str:
    """With all that cannot be seen spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def reading_command(event: Event, attached: Attachment) -> str:
    return f"ace-hitl show {event.id} --attachment {_quoted(attached.name)}"


def enclosures(event: Event) -> list[str]:
    """What comes with the question, who may answer it, and how pressing it is."""
    lines = []
    for item in event.attachments:
        lines.append(labelled("Attachment", f"{item.path or item.name} ({item.size:,} bytes)"))
        lines += [] if item.path else [f"  To read it: {reading_command(event, item)}"]
    if event.approvers:
        lines.append(labelled("Approvers", ", ".join(event.approvers)))
    if handed := event.clipboard:
        lines.append(labelled("To copy", f"{handed.label}: {handed.value}"))
    if event.priority != "normal":
        lines.append(f"Priority: {event.priority}")
    if event.expires_at and event.open:
        lines.append(f"Expires: {iso(event.expires_at)}, in {time_left(event.expires_at)}")
    return lines
