from ace_hitl.cli.command import command, optional_ref_argument
from ace_hitl.cli.console import Console
from ace_hitl.model.plain import to_json
from ace_hitl.model.times import iso
from ace_hitl.model.values import LogEntry


@command("log", "ace-hitl log abc123", "ace-hitl log --json | jq '.[].name'")
@optional_ref_argument
def log(console: Console, /, ref: str | None) -> None:
    """Every step in every worktree, oldest first, or those of one event, even a removed one."""
    entries = console.hitl().log(ref)
    console.result(entries, "\n".join(map(_line, entries)) or "Nothing has been logged.")


def _line(entry: LogEntry) -> str:
    details = {"title": entry.title} if entry.name == "hitl.event.created" else {}
    fields = {**details, **entry.details}
    said = (f"{key}={to_json(value)}" for key, value in fields.items() if key != "digest")
    who = f"{entry.by}/{entry.face}" if entry.by else entry.face
    return "  ".join((iso(entry.at), entry.id, entry.name, who, *said))
