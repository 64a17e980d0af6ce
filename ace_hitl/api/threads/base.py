"""Who the caller is, and which thread it means."""

import os
from contextlib import AbstractContextManager, suppress

from ace_hitl.api.contact import in_contact
from ace_hitl.host.workspace import Site, Workspace
from ace_hitl.lifecycle import threads
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.ids import event_id_in
from ace_hitl.model.mail import checked_name
from ace_hitl.model.values import HUMAN


class Base:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def _find(self, ref: str, *, by_ending: bool = True) -> tuple[Site, str]:
        main = self._workspace.main
        with suppress(NotFoundError), main.entered() as lifecycle:
            named = lifecycle.store.bound_to(threads.name_key(ref.strip()))
            if named and lifecycle.store.made(named):
                return main, named
        if not (by_ending or event_id_in(ref.strip().lower())):
            raise NotFoundError(f"Thread '{ref}' not found")
        return self._workspace.find(ref, None)

    def _contact(self, *, waits: bool = False) -> AbstractContextManager[None]:
        return in_contact(self._workspace, waits=waits)

    def _speaker(self, agent: str | None) -> str | None:
        """On an ordinary event. Agents have a session or no terminal."""
        types = self._workspace.face == "cli" and not self._workspace.session and os.isatty(0)
        return named(agent) or (HUMAN if types else None)

    def _who(self, agent: str | None) -> str | None:
        return named(agent) or self._workspace.session


def named(agent: str | None) -> str | None:
    name = agent or os.environ.get("ACE_HITL_AGENT")
    return checked_name(name, "agent's name") if name else None


def nameless(what: str) -> InvalidInputError:
    return InvalidInputError(f"{what} needs your name: add --agent NAME, or set ACE_HITL_AGENT.")
