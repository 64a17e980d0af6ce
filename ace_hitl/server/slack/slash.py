"""What only Slack's slash command asks of a `SlackHitl`. This is not public."""

import os
from collections.abc import Iterable

from ace_hitl.api.hitl import Hitl
from ace_hitl.model.sessions import Checkpoint, NamedWorkspace
from ace_hitl.model.text import clean_text
from ace_hitl.sessions import checkpoints, lookup
from ace_hitl.system.worktrees import checkout_of


class Homes:
    """Which of the workspaces each worktree of `hitl`'s repository belongs to."""

    def __init__(self, hitl: Hitl, workspaces: Iterable[NamedWorkspace]):
        main = hitl._workspace.checkout.main().top
        self._by_top: dict[str, NamedWorkspace] = {}
        for each in workspaces:
            if not hitl._workspace.home.has_files:  # A project is one workspace.
                self._by_top[main] = each
            elif (
                os.path.isdir(each.path) and (checkout := checkout_of(each.path)).main().top == main
            ):
                self._by_top.setdefault(checkout.top, each)
        self._main = main

    def of(self, worktree: str | None) -> NamedWorkspace:
        """Its own, or else the main checkout's, or else the first."""
        known = self._by_top
        return (
            known.get(worktree or self._main) or known.get(self._main) or next(iter(known.values()))
        )


def checkpoint_for(hitl: Hitl, session: str, label: str) -> Checkpoint:
    """Unlike the agent's own, it is no sign of life."""
    found = lookup.find(hitl._workspace, session)
    return checkpoints.record(found, clean_text(label, "label") or None)
