"""A drill's report: plain values, made last, when every secret is known; its table; its files."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ace_hitl.drills.context import DrillContext
from ace_hitl.drills.redaction import Secrets
from ace_hitl.drills.results import Ending, Phase
from ace_hitl.drills.script import Script
from ace_hitl.model.errors import InvalidInputError, StorageError
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import REDACTED

Report = dict[str, Any]
_LONGEST_TEXT = 65_536
_CAPTURED = ("output", "stdout", "stderr", "observedText")
_SECTIONS = ("setup", "gates", "checks", "teardown")
# Programs read these, and a secret that happens to be the word `failed` must not change them.
_OWN_WORDS = frozenset(
    ("id", "eventId", "phase", "kind", "status", "code", "outcome", "satisfiedBy", "copy")
)


def build(context: DrillContext, script: Script, phases: list[Phase]) -> Report:
    options, app = context.options, context.app
    failure = next((phase for phase in phases if phase.result.ending.is_failure), None)
    ending = failure.result.ending if failure else Ending.PASSED
    counts = Counter(phase.result.ending.step_status for phase in phases)
    sections = {
        section: [_entry(phase) for phase in phases if phase.section == section]
        for section in _SECTIONS
    }
    report = {
        "schemaVersion": 1,
        "generatedAtUnixNanos": time.time_ns(),
        "status": ending.drill_status,
        "exitCode": ending.exit_code,
        "failure": failure and _failure(failure),
        "app": {
            "serviceName": options.app,
            "pid": app.child and app.child.pid,
            "serverPids": [server.pid for server in app.servers],
        },
        "command": {
            "argv": options.command,
            "rootPid": app.child and app.child.pid,
            "exitCode": app.exit_code,
            "output": app.output and app.output.text,
        },
        "script": {"path": script.path, "workspaceRoot": options.workspace, **sections},
        "options": {
            "url": options.url,
            "timeoutSeconds": options.timeout_seconds,
            "intervalMs": options.interval_ms,
            "selector": options.selector,
            "expectText": options.expect_text,
        },
        "phases": list(map(_phase, phases)),
        "summary": {status: counts[status] for status in ("passed", "failed", "skipped")},
        "redaction": {"redacted": bool(context.secrets)},
    }
    return {key: _redacted(value, context.secrets, key) for key, value in report.items()}


def _failure(phase: Phase) -> dict[str, object]:
    message = f"{phase.name}: {phase.result.message}"
    return {"phase": phase.id, "code": phase.result.ending.code, "message": message}


def _outline(phase: Phase) -> dict[str, object]:
    status = phase.result.ending.step_status
    return {"name": phase.name, "status": status, "durationMs": phase.duration_ms}


def _entry(phase: Phase) -> dict[str, object]:
    return {**_outline(phase), **phase.result.details}


def _phase(phase: Phase) -> dict[str, object]:
    result = {"message": phase.result.message, "result": phase.result.details or None}
    return {"id": phase.id, "kind": phase.kind, **_outline(phase), **result}


def _redacted(value: object, secrets: Secrets, key: str) -> object:
    if isinstance(value, Mapping):
        return {name: _redacted(item, secrets, name) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_redacted(item, secrets, key) for item in value]
    if value and key in _CAPTURED and secrets.some_unknown:
        return REDACTED
    if isinstance(value, str) and key not in _OWN_WORDS and value != REDACTED:
        return secrets.hide_in_tail(value, _LONGEST_TEXT)
    return value


_HEADINGS = ("Phase", "Step", "Status", "Time", "Met by", "Choice", "Responder", "Inputs", "Notes")
_PHASES = {"humanGate": "gate", "process": "app", "readiness": "app", "processTree": "app"}
# Markup, a table's bar, and what a renderer would turn into a link or a formula.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_WIDEST_PADDING = 40


def render(report: Report) -> str:
    return f"{verdict(report)}\n\n{_table(report)}"


def verdict(report: Report) -> str:
    name, summary = report["app"]["serviceName"], report["summary"]
    title = f"Drill {_text(name)}" if name else "Drill"
    counts = ", ".join(f"{count} {status}" for status, count in summary.items())
    status = report["status"].replace("_", " ")
    return f"# {title}: {status}\n\n{counts}. Exit code {report['exitCode']}."


def _table(report: Report) -> str:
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


class ReportFile:
    def __init__(self, name: str, script: str | None):
        """Refuses now what would otherwise fail after a person's work."""
        self._name = name
        self._is_stream = os.path.exists(name) and not os.path.isfile(name)
        self._path = name if self._is_stream else os.path.realpath(name)
        if name.endswith("/") or os.path.isdir(name):
            raise InvalidInputError(f"--report {name} is a folder. Name a file.")
        if script and self._path == os.path.realpath(script):
            raise InvalidInputError(f"--report {name} would overwrite the script.")
        nearest = self._path if self._is_stream else os.path.dirname(self._path)
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not (os.access(nearest, os.W_OK) and (self._is_stream or os.path.isdir(nearest))):
            raise InvalidInputError(f"--report {name} cannot be written in {nearest}.")

    def clear(self) -> None:
        """If this drill is killed, an earlier one's report must not pass for its own."""
        if not self._is_stream:
            with suppress(OSError):
                os.remove(self._path)

    def write(self, report: Report) -> None:
        is_table = self._name.lower().endswith((".md", ".markdown"))
        text = render(report) if is_table else json.dumps(report, indent=2, ensure_ascii=False)
        target = self._path if self._is_stream else f"{self._path}.{os.getpid()}.tmp"
        try:
            os.makedirs(os.path.dirname(target) or ".", exist_ok=True)
            mode, private = "a" if self._is_stream else "x", partial(os.open, mode=0o600)
            with open(target, mode, encoding="utf-8", opener=private) as file:
                file.write(f"{visible(text)}\n")
            if not self._is_stream:
                os.replace(target, self._path)
        except OSError as error:
            if not self._is_stream:
                with suppress(OSError):
                    os.remove(target)
            raise StorageError(f"--report {self._name} was not written: {error.strerror}") from None
