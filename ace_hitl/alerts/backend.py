"""What a sender needs of its place, which is a user's repository or a project of a team."""

import json
import os
from contextlib import suppress
from typing import Protocol

from ace_hitl.alerts import links
from ace_hitl.alerts.targets import Targets, read_targets
from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.schedule import Entry, Ledger
from ace_hitl.model.text import MIB
from ace_hitl.store.files import disk
from ace_hitl.workspace.alert_spool import AlertSpool
from ace_hitl.workspace.workspace import Workspace


class AlertBackend(Protocol):
    """`name` is the place's, in a message's title."""

    name: str

    def open(self) -> Workspace: ...

    def targets(self) -> Targets: ...

    def read_ledger(self) -> Ledger: ...

    def save_ledger(self, before: Ledger, after: Ledger) -> None: ...

    def note_fault(self, target: str, fault: str | None) -> None: ...

    def sign(self, decision: links.Decision) -> str: ...


class LocalBackend:
    def __init__(self, workspace: Workspace):
        self._workspace, self.spool = workspace, AlertSpool(workspace.project_checkout)
        self.name, self._file = os.path.basename(self.spool.top), f"{self.spool.folder}/ledger.json"

    def open(self) -> Workspace:
        return self._workspace

    def targets(self) -> Targets:
        return read_targets(self._workspace)

    def read_ledger(self) -> Ledger:
        """A damaged one is begun anew, at the price of one repeated message."""
        with disk.explained(self.spool.folder), suppress(BrokenFileError, TypeError, ValueError):
            saved = json.loads(disk.read_if_there(self._file, 256 * MIB) or "[]")
            return {entry.key: entry for entry in from_plain(tuple[Entry, ...], saved)}
        return {}

    def save_ledger(self, before: Ledger, after: Ledger) -> None:
        disk.write(self._file, to_json([*after.values()]), 0o600)

    def note_fault(self, target: str, fault: str | None) -> None:
        self.spool.note_fault(target, fault)

    def sign(self, decision: links.Decision) -> str:
        return links.sign(self.spool, decision)
