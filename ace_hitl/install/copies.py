"""Keeps our copies in linked worktrees out of git's way.

An untracked file stops `git worktree remove`, and a merge that brings the same path. An ignored
one stops neither. But the main checkout's must stay in sight, to be committed, and git's own
exclude file holds for all worktrees. So a copy is ignored by a `.gitignore` in its own folder,
which also ignores itself. A copy at the top has no such folder: it goes in the exclude file, and
only once the main checkout tracks that path, when this hides nothing there.
"""

import os
import re
from contextlib import suppress

from ace_hitl.install.changes import Changes, File
from ace_hitl.install.hosts import CLAUDE, PROGRAM, Place
from ace_hitl.model.errors import HitlError
from ace_hitl.system import git
from ace_hitl.system.privileges import acting_as

UNTRACKED, IGNORED = "??", "!!"
_HEADER = "# Copies made by ace-hitl. A merge may replace them."
_SELF = "/.gitignore"


def hide(changes: Changes, main: Place, linked: list[Place]) -> None:
    """Also stops hiding the copies that are gone."""
    for place in (main, *linked):
        for file in changes.reported(place):
            folder, _, name = os.path.relpath(file.path, place.top).partition("/")
            if folder == CLAUDE.server_file:
                _exclude(changes, main, folder, has_copies=bool(linked))
            elif place != main and (file.old is None or not _is_copy(file)):
                _list(changes.file(place, f"{place.top}/{folder}{_SELF}"), f"/{name}", file)


def _is_copy(file: File) -> bool:
    """What is left of a file that somebody edited is theirs, and no merge may replace it."""
    return PROGRAM in (file.new or "") and not file.kept


def _list(ignore: File, pattern: str, copy: File) -> None:
    lines = (ignore.new or f"{_HEADER}\n{_SELF}\n").splitlines()
    if lines[:1] == [_HEADER] and copy.target == copy.path:
        lines = [line for line in lines if line != pattern] + [pattern] * _is_copy(copy)
        ignore.new = "".join(f"{line}\n" for line in lines) if lines[2:] else None


def _exclude(changes: Changes, main: Place, name: str, *, has_copies: bool) -> None:
    if not (main.checkout and main.checkout.common):
        return
    exclude = changes.file(main, f"{main.checkout.common}/info/exclude")
    text, ours = exclude.new or "", f"{_HEADER}\n/{name}\n"
    in_use = PROGRAM in (changes.file(main, f"{main.top}/{name}").new or "")
    if ours in text and not in_use:
        exclude.new = text.replace(ours, "") or None
    elif ours not in text and in_use and has_copies and _git(main, "ls-files", "--", name):
        exclude.new = ours + text


def keep_committed(changes: Changes, place: Place) -> bool:
    """Leaves it to a merge to remove what the worktree's branch has. Whether there is any such."""
    edited = {
        f.path.removeprefix(f"{place.top}/"): f for f in changes.reported(place) if f.new != f.old
    }
    marks, kept = uncommitted(changes, place), False
    for name in _committed(place, [*edited]):
        file = edited[name]
        if name not in marks:
            file.new, kept = file.old, True
        elif file.new is None:  # It holds only our entries, which a later `init` has changed.
            file.new, kept = _git(place, "cat-file", "blob", f"HEAD:{name}") or file.old, True
    return kept


def is_committed(place: Place, paths: list[str]) -> bool:
    names = {path.removeprefix(f"{place.top}/") for path in paths if os.path.lexists(path)}
    return names == {*_committed(place, [*names])}


def _committed(place: Place, names: list[str]) -> list[str]:
    listing = ("--literal-pathspecs", "ls-tree", "-z", "--name-only", "HEAD", "--", *names)
    return _git(place, *listing).split("\0")[:-1] if names else []


def uncommitted(changes: Changes, place: Place) -> dict[str, str]:
    """Git's mark for each of our files that is not as committed, by its path in the worktree."""
    targets = (file.target for file in changes.reported(place) if not file.kept)
    inside = [target for target in targets if target.startswith(f"{place.top}/")]
    if not (inside and place.checkout and place.checkout.git_dir):
        return {}
    options = ("--porcelain", "-z", "--no-renames", "--ignored", "--untracked-files=all")
    listed = _git(place, "--literal-pathspecs", "status", *options, "--", *inside)
    return {path: mark for mark, path in re.findall(r"(..) ([^\0]+)\0", listed)}


def _git(place: Place, *arguments: str) -> str:
    """What git cannot say, as in a worktree that it distrusts, costs only some advice."""
    with acting_as(place.owner), suppress(HitlError, OSError):
        return git.output(place.top, *arguments)
    return ""
