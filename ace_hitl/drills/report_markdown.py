"""The report as a Markdown table that also reads well in a terminal."""

import re
from typing import Any

from ace_hitl.drills.report import Report
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import REDACTED

_HEADINGS = ("Phase", "Step", "Status", "Time", "Met by", "Choice", "Responder", "Inputs", "Notes")
_PHASES = {"humanGate": "gate", "process": "app", "readiness": "app", "processTree": "app"}
# Markup, a table's bar, and what a renderer would turn into a link or a formula.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_WIDEST_PADDING = 40


def render(report: Report) -> str:
    return f"{verdict(report)}\n\n{table(report)}"


def verdict(report: Report) -> str:
    name, summary = report["app"]["serviceName"], report["summary"]
    title = f"Drill {_text(name)}" if name else "Drill"
    counts = ", ".join(f"{count} {status}" for status, count in summary.items())
    status = report["status"].replace("_", " ")
    return f"# {title}: {status}\n\n{counts}. Exit code {report['exitCode']}."


def table(report: Report) -> str:
    rows = [_HEADINGS, *map(_row, report["phases"])]
    # A column that is empty throughout is left out.
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = []
    for heading, *cells in columns:
        width = max(len(cell) for cell in (heading, *cells) if len(cell) <= _WIDEST_PADDING)
        padded.append([cell.ljust(width) for cell in (heading, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*padded, strict=True))


def _row(phase: dict[str, Any]) -> tuple[str, ...]:
    result = phase["result"] or {}
    choice, responder = result.get("selectedChoice"), result.get("responder")
    inputs = (field for field in result.get("inputs", ()) if field["value"])
    return (
        _PHASES.get(phase["kind"]) or phase["id"].removeprefix("script-").partition("-")[0],
        _text(phase["name"]),
        phase["status"],
        f"{phase['durationMs'] / 1000:.1f}s",
        (result.get("satisfiedBy") or "").replace("_", " "),
        _text(choice["id"]) if choice else "",
        _text(f"{responder} ({result['respondedVia']})") if responder else "",
        _text("; ".join(f"{field['label']}: {field['value']}" for field in inputs)),
        _text(" ".join(_notes(phase, result))),
    )


def _notes(phase: dict[str, Any], result: dict[str, Any]) -> list[str]:
    notes = [] if phase["status"] == "passed" else [phase["message"]]
    if result.get("note") and "Note: " not in "".join(notes):
        notes.append(f"Note: {result['note']}")
    if len(attempts := result.get("attempts", ())) > 1:
        notes.append(f"{len(attempts)} attempts.")
    if result.get("selfAnswered"):
        notes.append("Answered from the drill's own agent session.")
    if clipboard := result.get("clipboard"):
        notes.append(f"Clipboard: {clipboard['status'].replace('_', ' ')}.")
    return notes


def _text(text: str) -> str:
    parts = visible(one_line(text)).split(REDACTED)
    escaped = REDACTED.join(_MARKUP.sub(r"\\\g<0>", part) for part in parts)
    return escaped.replace(f"{REDACTED}(", f"{REDACTED}\\(")
