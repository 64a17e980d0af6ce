"""An ask with an effect, on a server: what it declares is kept here.

An answered event is declared only by the operation that made it. Otherwise a repeat of its key
could run the effect again, after the server was restored from a backup. So an ask that never heard
back leaves its operation for the next ask with that key.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from ace_hitl.effects.remote_declarations import Declaration, Declared
from ace_hitl.model.errors import HitlError
from ace_hitl.model.ids import hex_of
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import REMOTE
from ace_hitl.workspace.client import as_operation
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.events.adding import Added


def declare(
    workspace: Workspace, declaration: Declaration, key: str | None, send: Callable[[], "Added"]
) -> "Added":
    with disk.explained(workspace.home.root):
        folder = workspace.home.files.prepare(REMOTE)  # Refused before anyone is asked.
        added = _repeatable(f"{folder}/asking-{hex_of(key)[:32]}", send) if key else send()
    declared = Declared(workspace.home, added.event.id)
    # A repeat of a key stays bound to the first ask, as far as that is still known.
    if not added.new and (first := declared.declaration()):
        declaration = declaration._replace(baseline=first.baseline)
    elif declaration.baseline and (shown := added.event.binding):
        declaration = declaration._replace(baseline=declaration.baseline._replace(binding=shown))
    if added.new or added.event.open:
        declared.save(declaration)
    return added


def _repeatable(path: str, send: Callable[[], "Added"]) -> "Added":
    if earlier := disk.read_if_there(path):
        with as_operation(earlier):
            added = send()
        with suppress(FileNotFoundError):
            disk.remove(path)
        if not (added.event.collected_at or added.event.state == "cancelled"):
            return added
    try:
        with as_operation(operation := os.urandom(16).hex()):
            return send()
    except (HitlError, KeyboardInterrupt) as error:
        if not isinstance(error, HitlError) or error.code == "unreachable":
            disk.write(path, operation)
        raise
