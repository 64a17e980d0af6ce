"""Who the caller is, and which thread it means."""

from contextlib import AbstractContextManager, suppress

from ace_hitl.lifecycle import threads
from ace_hitl.model.errors import InvalidInputError, NotFoundError, NotPermittedError
from ace_hitl.model.ids import event_id_in
from ace_hitl.model.mail import checked_name
from ace_hitl.model.threads import is_person
from ace_hitl.model.values import HUMAN
from ace_hitl.sessions.activity import heartbeat_around
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


class Base:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def _find(self, ref: str, *, by_ending: bool = True) -> tuple[StoreHandle, str]:
        main = self._workspace.main
        with suppress(NotFoundError), main.open() as lifecycle:
            named = lifecycle.store.bound_to(threads.name_key(ref.strip()))
            if named and lifecycle.store.made(named):
                return main, named
        if not (by_ending or event_id_in(ref.strip().lower())):
            raise NotFoundError(f"Thread '{ref}' not found")
        return self._workspace.stores.find(ref, None)

    def _contact(self, *, waits: bool = False) -> AbstractContextManager[None]:
        return heartbeat_around(self._workspace, waits=waits)

    def _speaker(self, agent: str | None) -> str | None:
        """On an ordinary event. Agents have a session or no terminal."""
        types = (
            self._workspace.caller.face == "cli"
            and not self._workspace.caller.session
            and self._workspace.caller.types
        )
        is_agent = self._workspace.caller.role == "agent"
        return self._named(agent) or (HUMAN if types and not is_agent else None)

    def _who(self, agent: str | None) -> str | None:
        """With no name, the caller is taken for the person, which an agent's token never is."""
        workspace = self._workspace
        own = workspace.caller.user if workspace.caller.role == "agent" else None
        return self._named(agent) or self._truthful(workspace.caller.session or own)

    def _named(self, agent: str | None) -> str | None:
        name = agent or self._workspace.caller.agent
        return self._truthful(checked_name(name, "agent's name")) if name else None

    def _truthful(self, name: str | None) -> str | None:
        workspace = self._workspace
        if workspace.caller.role != "agent" or not name:
            return name
        if is_person(name) or name.lower() in (workspace.stores.people() or ()):
            raise NotPermittedError(
                f"An agent's token cannot speak as '{name}'. Give a name of its own.",
                code="agent_token",
            )
        return name


def nameless(what: str) -> InvalidInputError:
    return InvalidInputError(f"{what} needs your name: add --agent NAME, or set ACE_HITL_AGENT.")
