"""A drill's report, as plain values. It is made last, when every secret is known."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

from ace_hitl.drills.redaction import Secrets
from ace_hitl.drills.results import Ending, Phase
from ace_hitl.drills.script import Script
from ace_hitl.drills.stage import Stage
from ace_hitl.model.values import REDACTED

Report = dict[str, Any]
_LONGEST_TEXT = 65_536
_CAPTURED = ("output", "stdout", "stderr", "observedText")
_SECTIONS = ("setup", "gates", "checks", "teardown")
# Programs read these, and a secret that happens to be the word `failed` must not change them.
_OWN_WORDS = frozenset(
    ("id", "eventId", "phase", "kind", "status", "code", "outcome", "satisfiedBy", "copy")
)


def build(stage: Stage, script: Script, phases: list[Phase]) -> Report:
    options, app = stage.options, stage.app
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
        "redaction": {"redacted": bool(stage.secrets)},
    }
    return {key: _redacted(value, stage.secrets, key) for key, value in report.items()}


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
