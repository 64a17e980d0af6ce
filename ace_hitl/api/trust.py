"""`Hitl.trust`: what this project's files may grant. No server and no tool for agents has it."""

from ace_hitl.model.trust import Review
from ace_hitl.policy import trust
from ace_hitl.workspace.workspace import Workspace


class Trust:
    def __init__(self, workspace: Workspace):
        self._workspace = workspace

    def review(self) -> Review:
        return trust.whole_survey(self._workspace).review

    def agree(self, *, expect: str | None = None) -> Review:
        """Trust all that the files grant now; with `expect`, only if a review had that digest.

        An agent's session is refused. For settings, make a new `Hitl` afterwards.
        """
        return trust.agree(self._workspace, expect)

    def revoke(self) -> Review:
        return trust.revoke(self._workspace)

    def _require_person(self) -> None:
        trust.require_person(self._workspace)

    def _problems(self) -> list[str]:
        return list(trust.problems(self._workspace))
