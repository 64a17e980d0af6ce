"""Where a proposal may write: in the worktree, but not in git's files, our settings or a store."""

import os
from collections.abc import Collection
from itertools import pairwise

from ace_hitl.model.proposals import path_violation
from ace_hitl.policy.judge.places import folded
from ace_hitl.store.files.names import DEFAULT_ROOT
from ace_hitl.system.snapshots import Snapshot, folders_of
from ace_hitl.system.worktrees import ancestors
from ace_hitl.workspace.workspace import Workspace

_MOST_LINKS = 40
_GITS, _SETTINGS, _STORE = (
    f"is part of {what}" for what in ("git's own files", "ace-hitl's settings", "ace-hitl's store")
)


class Bounds:
    def __init__(self, workspace: Workspace):
        checkout = workspace.checkout
        self._top = top = checkout.top
        roots = (handle.root for handle in workspace.stores.handles("all"))
        stores = [*roots, f"{top}/{DEFAULT_ROOT}"]
        homes = (*ancestors(workspace.directory), checkout.main().top, os.path.expanduser("~"))
        places = {
            **dict.fromkeys(filter(None, (checkout.git_dir, checkout.common)), _GITS),
            **{path: _SETTINGS for home in homes for path in _settings_in(home)},
            **dict.fromkeys(stores, _STORE),
        }
        # A link may have put any of these elsewhere in the worktree.
        self._closed = {
            folded(spelling): cause
            for path, cause in places.items()
            for spelling in (path, os.path.realpath(path))
            if spelling.startswith(f"{top}/") or spelling == checkout.git_dir == top
        }

    def check(self, paths: Collection[str]) -> None:
        for path in paths:
            if cause := self._objection(path) or self._link_above(path, paths):
                raise path_violation(path, cause)

    def check_links(self, files: Snapshot) -> None:
        """Of the links among `files`, once all of those are in place."""
        for path, file in files.items():
            if file and file.is_link:
                end = os.path.relpath(self._followed(path, files), self._top)
                if end != "." and (cause := self._objection(end)):
                    points = os.fsdecode(file.content)
                    raise path_violation(path, f"is a link to {points}, which {cause}")

    def _objection(self, path: str) -> str | None:
        parts = folded(path).split("/")
        if not {"", ".", ".."}.isdisjoint(path.split("/")):
            return "lies outside the worktree, or is not a plain path from its top"
        if ".git" in parts:
            return _GITS
        if parts[-1] == ".ace" or (".ace", "hitl") in pairwise(parts):
            return _SETTINGS
        full = folded(f"{self._top}/{path}")
        for closed, cause in self._closed.items():
            # A file or link in place of a folder above would replace it just as well.
            if f"{full}/".startswith(f"{closed}/") or closed.startswith(f"{full}/"):
                return cause
        for folder in (*folders_of(path), path):
            if os.path.islink(f"{self._top}/{folder}"):
                break
            if os.path.lexists(f"{self._top}/{folder}/.git"):
                return f"belongs to {folder}, which is a submodule or another worktree"
        return None

    def _link_above(self, path: str, paths: Collection[str]) -> str | None:
        """A link that the same change replaces with a folder is never followed."""
        for folder in folders_of(path):
            if os.path.islink(f"{self._top}/{folder}"):
                return None if folder in paths else f"lies behind the link {folder}"
        return None

    def _followed(self, path: str, files: Snapshot) -> str:
        planned = {folded(f"{self._top}/{name}"): file for name, file in files.items()}
        here, ahead, links = self._top, path.split("/"), 0
        while ahead:
            step = os.path.normpath(os.path.join(here, ahead.pop(0)))
            if (key := folded(step)) in planned:
                file = planned[key]
                points = os.fsdecode(file.content) if file and file.is_link else None
            else:
                points = os.readlink(step) if os.path.islink(step) else None
            if points is None:
                here = step
            elif (links := links + 1) > _MOST_LINKS:
                raise path_violation(path, "is a link that leads in a circle")
            else:
                here, ahead = "/" if os.path.isabs(points) else here, points.split("/") + ahead
        return here


def _settings_in(home: str) -> list[str]:
    folder = f"{home}/.ace/hitl"
    names = ("config.yml", "config.yaml", "policy.yml", "policy.yaml")
    return [folder, *(f"{folder}/{name}" for name in names)]
