"""Which thread a caller means, and under which name it speaks."""

from contextlib import suppress

from ace_hitl.lifecycle import posting, threads
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import InvalidInputError, NotFoundError, NotPermittedError
from ace_hitl.model.ids import event_id_in
from ace_hitl.model.mail import checked_name
from ace_hitl.model.threads import is_person
from ace_hitl.model.values import HUMAN
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace


def find(workspace: Workspace, ref: str, *, by_ending: bool = True) -> tuple[StoreHandle, str]:
    main = workspace.main
    with suppress(NotFoundError), main.open() as lifecycle:
        named = lifecycle.store.bound_to(threads.name_key(ref.strip()))
        if named and lifecycle.store.made(named):
            return main, named
    if not (by_ending or event_id_in(ref.strip().lower())):
        raise NotFoundError(f"Thread '{ref}' not found")
    return workspace.stores.find(ref, None)


def speaker(workspace: Workspace, agent: str | None) -> str | None:
    """On an ordinary event. Agents have a session or no terminal."""
    caller = workspace.caller
    types = caller.face == "cli" and not caller.session and caller.has_terminal
    is_agent = caller.role == "agent"
    return _named(workspace, agent) or (HUMAN if types and not is_agent else None)


def caller_name(workspace: Workspace, agent: str | None) -> str | None:
    """With no name, the caller is taken for the person, which an agent's token never is."""
    own = workspace.caller.user if workspace.caller.role == "agent" else None
    return _named(workspace, agent) or _truthful(workspace, workspace.caller.session or own)


def reader_name(
    workspace: Workspace, lifecycle: Lifecycle, event_id: str, agent: str | None
) -> str | None:
    stored = lifecycle.store.read(event_id)
    if stored.is_thread:
        return caller_name(workspace, agent)
    return posting.side_of(lifecycle, workspace.call(), stored, speaker(workspace, agent))


def _named(workspace: Workspace, agent: str | None) -> str | None:
    name = agent or workspace.caller.agent
    return _truthful(workspace, checked_name(name, "agent's name")) if name else None


def _truthful(workspace: Workspace, name: str | None) -> str | None:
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
