"""The process that claims an effect, runs it and records its result."""

import sys
from typing import Any

from ace_hitl.host import privileges
from ace_hitl.host.executing import execute, obstacle_to, secret_gone
from ace_hitl.host.site import Site
from ace_hitl.host.workspace import Workspace
from ace_hitl.host.worktrees import Checkout
from ace_hitl.lifecycle import effects
from ace_hitl.model.errors import HitlError
from ace_hitl.model.record import Call


def main(directory: str, checkout: Any, root_dir: str, call: Any, event_id: str) -> None:
    try:
        workspace = Workspace(directory, Call(*call).face, None, lambda _: None)
        site = Site(workspace, Checkout(*checkout), root_dir)
        privileges.become(site.owner)
        if workspace.server:
            from ace_hitl.host.remote.running import run

            run(workspace, event_id)
        else:
            _run(site, Call(*call), event_id)
    except HitlError as error:
        sys.exit(str(error))


def _run(site: Site, call: Call, event_id: str) -> None:
    with site.entered() as lifecycle, lifecycle.store.attend(event_id, "runner"):
        event = lifecycle.get(call, event_id)
        effect, answer = event.effect, event.answer
        if effect is None or answer is None:
            return
        obstacle = None
        if event.took_secret:
            if secret := effects.secret_for(lifecycle, event_id):
                answer = secret.text
            else:
                obstacle = secret_gone()
        obstacle = obstacle or obstacle_to(effect, answer)
        if effects.claim(lifecycle, call, event_id, event.answered_at, obstacle):
            result = execute(effect, event, answer, keep_output=not event.sensitive)
            effects.finish(lifecycle, call, event_id, result)
            if result.state == "succeeded":
                return
    if not site.owner:
        site.workspace.wake_sender()
