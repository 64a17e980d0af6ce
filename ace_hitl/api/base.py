"""What all of `Hitl`'s parts share."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Self

from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Caller, Workspace, agent_session


class Base:
    def __init__(
        self,
        directory: "str | os.PathLike[str] | None" = None,
        *,
        face: str = "api",
        session: str | None = None,
        on_warning: Callable[[str], None] | None = None,
        on_progress: Callable[[str, int, int], None] | None = None,
    ):
        session, warn = (session or agent_session() or "").strip() or None, on_warning or _logger()
        caller = Caller.local(face, session)
        self._workspace = Workspace(_existing(directory), caller, warn, on_progress)
        if not session and os.environ.get("GEMINI_CLI"):  # It names its session only to hooks.
            from ace_hitl.sessions.lookup import hosting

            hosted = caller._replace(session=hosting(self._workspace))
            self._workspace = self._workspace.derive(caller=hosted)

    @classmethod
    def _of(cls, workspace: Workspace) -> Self:
        hitl = cls.__new__(cls)
        hitl._workspace = workspace
        return hitl

    @property
    def worktree(self) -> str:
        return self._workspace.checkout.top

    @property
    def place(self) -> str:
        """This worktree, as its events name it: with a server, `MACHINE:PATH`."""
        return self._workspace.place

    @property
    def branch(self) -> str | None:
        return self._workspace.branch

    @property
    def server_url(self) -> str | None:
        """The server that `ACE_HITL_URL` names."""
        return self._workspace.server.url if self._workspace.server else None

    @verb("may_answer", "agent")
    def may_answer(self) -> bool:
        """False with an agent's token."""
        return self._workspace.caller.role != "agent"

    def _user_name(self) -> str:
        """The name that the caller's steps carry. With a server, this asks it."""
        if server := self._workspace.server:
            from ace_hitl.doctor.introduction import introduce

            return introduce(self._workspace, server.url).name
        return self._workspace.caller.user

    def _repeating(self, operation: str | None) -> AbstractContextManager[None]:
        """Within the block, a call that reached the server before changes nothing more."""
        if not (operation and self._workspace.server):
            return nullcontext()
        from ace_hitl.workspace.client import as_operation

        return as_operation(operation)

    def retrying_for(self, seconds: float) -> AbstractContextManager[None]:
        """In place of `ACE_HITL_RETRY_FOR`, for this thread's calls within the block."""
        if not self._workspace.server:
            return nullcontext()
        from ace_hitl.workspace.client import Terms, under

        return under(Terms(patience_s=max(seconds, 0.001)))

    @property
    def default_scope(self) -> str:
        """`current` in a linked worktree, else `all`."""
        return self._workspace.stores.default_scope

    @property
    def public_url(self) -> str | None:
        """Where a phone reaches the web inbox, by the settings."""
        return self._workspace.settings.public_url


def _existing(directory: "str | os.PathLike[str] | None") -> str:
    try:
        path = os.path.realpath(directory or os.getcwd())
    except FileNotFoundError:
        raise NotFoundError("The current folder has been removed. Change to another.") from None
    if not os.path.isdir(path):
        raise InvalidInputError(f"{path} is not a folder.")
    return path


def _logger() -> Callable[[str], None]:
    import logging

    return logging.getLogger("ace_hitl").warning
