"""The form that starts an agent, and the call that it becomes."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.errors import HitlError
from ace_hitl.model.values import Choice
from ace_hitl.people.shared.forms import Field, Value

PROMPT, AGENT, WORKSPACE, WORKTREE = "prompt", "agent", "workspace", "worktree"
SAME_WORKTREE, NEW_WORKTREE = "this one", "a new one"


class StartForm(NamedTuple):
    """The first option of each field is its default. `here` is the option that is no workspace's
    name, and `obstacle` says what must be set up first."""

    fields: tuple[Field, ...] = ()
    here: str | None = None
    obstacle: str | None = None

    def filled(self, draft: Mapping[str, Value]) -> dict[str, Value]:
        """With the default wherever nothing that is on offer was picked."""
        values = {PROMPT: draft.get(PROMPT, "")}
        for field in self.fields:
            if offered := [option.id for option in field.options]:
                picked = [name for name in draft.get(field.key, ()) if name in offered]
                values[field.key] = ((picked or offered)[0],)
        return values

    def options(self, entered: Mapping[str, Value]) -> dict[str, Any]:
        """For `sessions.start`."""
        values = self.filled(entered)
        workspace = values[WORKSPACE][0] if WORKSPACE in values else self.here
        return {
            "prompt": values[PROMPT],
            "agent": values[AGENT][0],
            "workspace": None if workspace == self.here else workspace,
            "new_worktree": values[WORKTREE] == (NEW_WORKTREE,),
        }


def start_form(hitl: Hitl) -> StartForm:
    """It offers no workspace of another repository, whose sessions this face would not list."""
    try:
        agents = hitl.sessions._startable_agents()
        named = [each for each in hitl.sessions.workspaces() if each.here]
    except HitlError as error:
        return StartForm(obstacle=str(error))
    own = [each.name for each in named if each.path == hitl.worktree]
    here = None if own else f"{os.path.basename(hitl.worktree)} (here)"  # No name has a space.
    places = [*dict.fromkeys([here or own[0], *(each.name for each in named)])]
    fields = (
        Field(PROMPT, "Prompt", "multiline"),
        _one_of(AGENT, agents),
        *([_one_of(WORKSPACE, places)] if named else []),
        _one_of(WORKTREE, [SAME_WORKTREE, NEW_WORKTREE]),
    )
    return StartForm(fields, here)


def _one_of(key: str, names: list[str]) -> Field:
    return Field(key, key.capitalize(), "one", options=tuple(map(Choice, names)))
