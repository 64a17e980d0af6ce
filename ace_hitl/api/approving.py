"""Leave for what an agent does itself. Policy answers first, and a person the rest."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ace_hitl.api.base import Base
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.plain import several
from ace_hitl.model.values import Action, Event, Question, Request
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Verdict


class Approving(Base):
    def authorize(
        self,
        action: Action,
        *,
        title: str | None = None,
        body: str | None = None,
        key: str | None = None,
        expires: float | None = None,
    ) -> "Verdict":
        """Where policy does not decide, this asks a person, and the verdict has the `event` to
        wait for. It needs no pane."""
        from ace_hitl.policy.deciding import decide

        if action.targets:
            raise InvalidInputError("Only `propose` makes an action with targets.")
        action = placed(self._workspace, action)
        verdict = decide(self._workspace, action)
        if verdict.decision != "ask":
            return verdict
        event = ask_leave(self._workspace, action, None, title, body, key, expires)
        return verdict._replace(event=event)


def placed(workspace: Workspace, action: Action) -> Action:
    from ace_hitl.model.verdicts import checked_action

    given = (action.reads, action.writes, action.deletes)
    reads, writes, deletes = (tuple(map(os.fspath, several(paths))) for paths in given)
    cwd = None  # A team server's own folder is nothing to a caller of its REST routes.
    if workspace.home.has_files:
        cwd = os.path.realpath(os.path.join(workspace.directory, action.cwd or ""))
    return checked_action(action._replace(reads=reads, writes=writes, deletes=deletes, cwd=cwd))


def ask_leave(
    workspace: Workspace,
    action: Action,
    doubt: "Verdict | None",
    title: str | None,
    body: str | None,
    key: str | None,
    expires: float | None,
    files: Mapping[str, bytes] | None = None,
) -> Event:
    """An event that policy has decided is answered from the start, so no person is alerted."""
    from ace_hitl.events import relay
    from ace_hitl.events.attachments import described
    from ace_hitl.events.drafting import checked_key, deadline, draft
    from ace_hitl.model.verdicts import priority_of, title_of
    from ace_hitl.providers import registry

    title = title or title_of(action)
    question = Question(
        title=title,
        kind="approval",
        questions=(title,),
        context=body,
        attachments=described(dict(files or {})),
        priority=priority_of(action),
        expires_at=deadline(expires),
        action=action,
    )
    question = draft(workspace, question, confirm=True, recommend=None, pins=())
    name, provider, ref = registry.choose(None, workspace.settings.provider, needs_pane=False)
    request = Request(name, ref, checked_key(key))
    return relay.ask(
        workspace, name, provider, question._replace(request=request), files or {}, doubt
    )
