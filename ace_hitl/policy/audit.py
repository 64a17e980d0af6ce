"""Policy's lines in the audit log. Unlike other steps, an allow must know that it was written."""

from contextlib import suppress

from ace_hitl.model.errors import HitlError
from ace_hitl.model.record import step_of
from ace_hitl.model.verdicts import POLICY
from ace_hitl.workspace.workspace import Workspace


def record(workspace: Workspace, step: str, about: str = POLICY, **details: object) -> bool:
    call, handle = workspace.call(), workspace.home
    entry = step_of(call, f"policy.{step}", about, {**details, "session": call.session})
    if handle.has_files and workspace.checkout.common:
        with suppress(OSError):
            workspace.audit.append_shared([entry])
            return True
    try:
        if not handle.has_files:
            handle.store.log([entry])
            return True
        with handle.open():
            handle.files.prepare()
            handle.store.log([entry])
            return any(kept[:3] == entry[:3] for kept in workspace.audit.spooled(handle.root))
    except HitlError as error:
        workspace.warn(f"The audit log could not be written: {error}")
        return False
