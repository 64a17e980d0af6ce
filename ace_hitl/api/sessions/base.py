"""What both sides share."""

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.sessions import (
    Session,
)
from ace_hitl.sessions import finding
from ace_hitl.sessions.finding import LocatedSession
from ace_hitl.workspace.workspace import Workspace


class Base:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def _view(self, found: LocatedSession) -> Session:
        return finding.views(self._workspace, [found])[0]


def no_session() -> InvalidInputError:
    return InvalidInputError(
        "Which session? Add --session ID, or set ACE_SESSION_ID. An agent may pick any id that is "
        "its own.",
        code="no_session",
    )
