"""Whether alerts get through: what `doctor` shows, and the test that a person asks for."""

import os
from collections.abc import Iterator
from importlib.util import find_spec

from ace_hitl.alerts import links
from ace_hitl.alerts.backend import LocalBackend
from ace_hitl.alerts.sender import SENDER, Attempt, Send, notice_of
from ace_hitl.alerts.targets import own_targets, read_targets
from ace_hitl.model.alerts import Trial
from ace_hitl.model.errors import HitlError, NotPermittedError, missing_extra
from ace_hitl.model.upkeep import Finding
from ace_hitl.settings import structured
from ace_hitl.settings.loading import file_in
from ace_hitl.store.files import disk
from ace_hitl.workspace.alert_spool import AlertSpool
from ace_hitl.workspace.verbs import require_own_machine
from ace_hitl.workspace.workspace import Workspace

_NO_EXTRA = str(missing_extra("notify", "apprise", "Sending notifications"))


def findings(workspace: Workspace) -> Iterator[Finding]:
    spool = AlertSpool(workspace.project_checkout)
    if spool.is_foreign:
        return
    targets, faults = read_targets(workspace), dict[str, list[str]]()
    if targets.all and not find_spec("apprise"):
        faults.setdefault(targets.all[0].file, []).append(_NO_EXTRA)
    elif targets.all:
        with disk.explained(spool.folder):
            for target in targets.all:
                if fault := spool.fault(target.id):
                    said = f"{target.name} {fault} To try it again: ace-hitl notify test"
                    faults.setdefault(target.file, []).append(said)
            if fault := spool.fault(SENDER):
                faults[spool.folder] = [f"the last sender of alerts stopped: {fault}"]
            if bad_key := links.key_fault():
                faults[bad_key[0]] = [bad_key[1]]
    for path, said_there in faults.items():
        yield from (Finding("notifier", path, said) for said in said_there)


def test(workspace: Workspace, send: Send) -> list[Trial]:
    require_own_machine(workspace, "Notifications are sent", "ace-hitl notify test")
    backend, targets = LocalBackend(workspace), read_targets(workspace)
    projects = structured.projects(workspace.load_settings()).values()
    every = [*targets.all, *(target for own in projects for target in own_targets(own))]
    if backend.spool.is_foreign:
        raise NotPermittedError(
            "Root sends no alerts from another user's repository or home folder. "
            "Run this as that user."
        )
    if not every:
        raise HitlError(
            f"No target is set. Add a line to {file_in(os.path.expanduser('~'))}, such as: "
            "notify: ntfys://ntfy.example.org/TOPIC",
            code="no_target",
        )
    if targets.settings.mode == "local":
        workspace.warn("The mode is local, so alerts are not sent. This test is.")
    notice = notice_of(backend, targets.settings, "test", ())
    attempts = [(target, Attempt(send, target.url, notice)) for target in every]
    faults = [(target, attempt.finish(backend, target.id)) for target, attempt in attempts]
    return [Trial(target.name, not fault, fault) for target, fault in faults]
