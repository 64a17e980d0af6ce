"""The `lab` provider: herdr's panes and labd's work bindings. Nothing else knows either."""

import os
from collections.abc import Callable, Mapping

from ace_hitl.model.values import Event, Question, Ref
from ace_hitl.providers.base import Provider, invalid_ref, is_token
from ace_hitl.system.processes import own_foreground

DEFAULT_SESSION = "default"


class LabProvider(Provider):
    def ref(self, environ: Mapping[str, str]) -> Ref:
        """`HERDR_PANE` is the Ruby tool's name. herdr itself sets `HERDR_PANE_ID` and
        `HERDR_SOCKET_PATH`, and `HERDR_SESSION` only in a named session."""
        session, typed_pane, own_pane, socket = (
            environ.get(f"HERDR_{name}", "").strip()
            for name in ("SESSION", "PANE", "PANE_ID", "SOCKET_PATH")
        )
        if not ((session and typed_pane) or (own_pane and (session or socket))):
            raise invalid_ref(
                "Provider 'lab' needs a herdr pane: HERDR_SESSION and HERDR_PANE, "
                "or HERDR_PANE_ID and HERDR_SOCKET_PATH."
            )
        pane_name, pane = ("PANE", typed_pane) if typed_pane else ("PANE_ID", own_pane)
        for name, value in (("SESSION", session or DEFAULT_SESSION), (pane_name, pane)):
            if not is_token(value):
                raise invalid_ref(
                    f"HERDR_{name} must be 1 to 128 letters, digits or `._:-`, with no dash first."
                )
        if socket and not (os.path.isabs(socket) and socket.isprintable()):
            raise invalid_ref("HERDR_SOCKET_PATH must be an absolute path.")
        return Ref(session or DEFAULT_SESSION, pane, socket or None, own_foreground())

    def ask(self, question: Question, submit: Callable[[], Event]) -> Event:
        """The binding is checked first and never again, so labd can cancel nothing."""
        socket, request = os.environ.get("ACE_HITL_LABD_SOCKET"), question.request
        if socket and request and (request.work or request.attempt):
            from ace_hitl.providers.lab.labd import require_binding

            require_binding(socket, request)
        return submit()

    def nudge(self, ref: Ref, line: str) -> None:
        from ace_hitl.providers.lab.herdr import prompt

        prompt(ref, line)
