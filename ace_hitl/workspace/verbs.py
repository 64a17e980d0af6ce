"""Where the product is cut in two: a verb runs where the store is, and all else at the caller's.

`@verb` marks a method of the API, or a function whose first argument is a workspace. With
`ACE_HITL_URL` set, a call of it is sent to the server, which calls the same function. The mark also
names the least role that may, and says whether it writes, so both hold for every face of a server.

A verb's name, parameters and result are the wire's, and its annotations are how both are read.
It may be sent twice, under one operation id. Two parameters are special: `deliver` is called on the
client, and `abandoned` stays there.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import wraps
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast, get_args

from ace_hitl.model.errors import NotPermittedError
from ace_hitl.model.record import Role
from ace_hitl.workspace.store_handle import opening_once

if TYPE_CHECKING:
    from ace_hitl.workspace.workspace import Workspace

_F = TypeVar("_F", bound=Callable[..., Any])
_ROLES = get_args(Role)


class Verb(NamedTuple):
    """One that `writes` can add to the store without end, so a server limits its rate. One that
    only settles what is there, such as an answer or a cancel, is never refused for that.

    One that `waits` is a generator of sleeps. One that `takes` from a session's inbox does so
    alone, and briefly. `function` is the bare one, and `guarded` checks the role and rate first.
    """

    name: str
    role: Role
    function: Callable[..., Any]
    guarded: Callable[..., Any]
    writes: bool
    waits: bool
    takes: bool


VERBS: dict[str, Verb] = {}


def verb(
    name: str, role: Role, *, writes: bool = False, waits: bool = False, takes: bool = False
) -> Callable[[_F], _F]:
    def mark(function: _F) -> _F:
        @wraps(function)
        def routed(first: Any, /, *arguments: Any, **named: Any) -> Any:
            workspace: Workspace = getattr(first, "_workspace", first)
            if workspace.server:
                return workspace.server.send(VERBS[name], arguments, named)
            admit(workspace, role, writes=writes)
            with opening_once() if takes else nullcontext():
                return function(first, *arguments, **named)

        VERBS[name] = Verb(name, role, function, routed, writes, waits, takes)
        return cast(_F, routed)

    return mark


def on_client(instead: _F) -> Callable[[_F], _F]:
    """For a step that needs the caller's machine as well as the store. A server's client calls
    `instead`, with the same arguments."""

    def mark(function: _F) -> _F:
        @wraps(function)
        def routed(workspace: "Workspace", /, *arguments: Any, **named: Any) -> Any:
            return (instead if workspace.server else function)(workspace, *arguments, **named)

        return cast(_F, routed)

    return mark


def admit(workspace: "Workspace", role: Role, *, writes: bool) -> None:
    """Before each verb, and before a step that a server offers but that no client sends."""
    require_role(workspace.caller.role, role)
    if writes and workspace.caller.quota:
        workspace.caller.quota.count_write()


def require_role(held: Role | None, needed: Role) -> None:
    """A caller with no role has the files, or the one token of a server on files."""
    if held and _ROLES.index(held) < _ROLES.index(needed):
        raise NotPermittedError(
            f"This is an {held}'s token, and that needs an {needed}'s.", code="wrong_role"
        )


def require_own_machine(workspace: "Workspace", done: str, command: str) -> None:
    """A client's own settings say nothing of what its server does."""
    workspace.refuse_as_client(
        f"{done} by the server that ACE_HITL_URL names, by its own settings. There, run: "
        f"{command}\nTo use the files here, unset ACE_HITL_URL."
    )
