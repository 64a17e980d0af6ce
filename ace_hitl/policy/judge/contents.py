"""What lies at a path on this machine: a glob's matches, a search's files, uncommitted work."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from typing import NamedTuple

from ace_hitl.model.errors import HitlError
from ace_hitl.policy.programs.behaviour import DIGITS, History, Search

MOST_MATCHES, MOST_SEARCHED, MOST_COMMITS = 2_000, 200_000, 2_000
_MOST_FOLDERS = 10_000
_BRACKETS = r"\[[!^]?\]?(?:\[:\w+:\]|[^\]/])*\]"
_OWN_IGNORE_FILES = (".ignore", ".rgignore", ".fdignore")
_OTHERS = ("--others", "--exclude-standard")


class TooManyError(Exception):
    """There are more files than can be looked at while an agent waits."""


def matches(cwd: str, pattern: str, coming: Sequence[str]) -> list[str]:
    """All that bash or zsh could make of it, in any locale. They differ on brackets and `**`.

    The `coming` paths are not there yet.
    """
    literal = re.sub(r"\[([*?\[])\]", r"\1", pattern)
    wide = re.sub(_BRACKETS, lambda found: found[0] if len(found[0]) == 3 else "?", pattern)
    # Few matches may take a long walk, above all through links.
    for folders in re.finditer(r"[*?\[][^/]*/", wide):
        _globbed(cwd, wide[: folders.end()], _MOST_FOLDERS)
    found = _globbed(cwd, wide, MOST_MATCHES)
    steps = os.path.normpath(os.path.join(glob.escape(cwd), wide)).split("/")
    for path in coming:
        # If it is a folder, the rest of the glob may match in it.
        depth = min(path.count("/"), steps.index("**") if "**" in steps else len(steps)) + 1
        if fnmatchcase(path, "/".join(steps[:depth])):
            found += [path, "/".join((path, *steps[depth:]))][: 1 + bool(steps[depth:])]
    is_itself = literal not in found and os.path.lexists(os.path.join(cwd, literal))
    return sorted(found) + [literal] * (is_itself or not found)


def _globbed(cwd: str, pattern: str, most: int) -> list[str]:
    found = list(islice(glob.iglob(pattern, root_dir=cwd, recursive=True), most + 1))
    if len(found) > most:
        raise TooManyError
    return found


def with_any_digits(path: str) -> list[str]:
    """What is there that it may stand for."""
    return glob.glob(glob.escape(path).replace(DIGITS, "[0-9a-f]*")) or [path]


def _git(cwd: str, *arguments: str) -> list[str] | None:
    from ace_hitl.system import git

    with suppress(OSError, HitlError):
        done = git.run(arguments, cwd)
        return None if done.returncode else os.fsdecode(done.stdout).split("\0")[:-1]
    return None


def tracked(cwd: str, *pathspecs: str) -> list[str]:
    names = _git(cwd, "ls-files", "-z", "--", *pathspecs) or ()
    return [f"{cwd}/{name}" for name in names]


def in_history(cwd: str, history: History, pathspec: str) -> list[str] | None:
    """From the repository's top. None if git does not know the revisions, or not yet."""
    words = [word for word in history.words if word == "--all" or not word.startswith("-")]
    # With no `--`, git tells revisions from paths as it will for the command itself.
    is_top = os.path.lexists(os.path.join(cwd, pathspec, ".git"))
    limited = words if is_top else [*words, "--", pathspec]
    options = ["--name-only", "-z", "--no-renames", "--no-relative", "--no-ext-diff"]
    if history.shows == "difference":
        return _git(cwd, "diff", *options, *limited)
    if history.shows == "files":
        trees = (_git(cwd, "ls-tree", "-rz", "--name-only", "--full-tree", word) for word in words)
        return [name for tree in trees for name in tree or ()]
    options += ["--format=%x01", "--no-show-signature", "-m", *["--reflog"] * ("--all" in words)]
    # A count would make it walk again, so that comes first.
    options += [f"-{history.newest or MOST_COMMITS + 1}"]
    options += ["--no-walk"] * (history.shows == "changes")
    names = _git(cwd, "log", *options, *limited)
    if names and names.count("\1") > MOST_COMMITS:
        raise TooManyError
    return [name.lstrip("\n") for name in names if name != "\1"] if names else None


def is_object(cwd: str, word: str, kind: str) -> bool:
    return _git(cwd, "rev-parse", "--quiet", "--verify", f"{word}^{{{kind}}}") is not None


def git_settings(top: str) -> list[str]:
    """The repository's own, each as its name and its value on two lines."""
    return _git(top, "config", "--local", "--list", "-z") or []


def is_committed(top: str, path: str) -> bool:
    return bool(tracked(top, f":(literal){path}")) and not any(unsaved(top, [path]))


def searched(folder: str, search: Search, *, with_links: bool = False) -> Iterator[str]:
    """The files and folders on disk that a search may open. `is_left_out` narrows them."""
    if "RIPGREP_CONFIG_PATH" in os.environ or _unignores(folder, _OWN_IGNORE_FILES):
        search = search._replace(among="all")
    names = None
    if search.among == "unignored" and not search.follows_links:
        names = _git(folder, "ls-files", "-z", "--cached", *_OTHERS)
    if names and search.named_if_ignored:
        ignored = _git(folder, "ls-files", "-z", "--ignored", "--directory", *_OTHERS)
        names = ignored if ignored is None else names + _named(ignored, search)
    # Git lists nothing in an ignored folder, which is searched all the same once it is named.
    if not names or any(name.endswith(_OWN_IGNORE_FILES) and "/" in name for name in names):
        yield from _walk(folder, search, with_links)
        return
    has_submodules = os.path.lexists(f"{folder}/.gitmodules")
    for name in names:
        yield (path := f"{folder}/{name.rstrip('/')}")
        if name.endswith("/") or (has_submodules and os.path.lexists(f"{path}/.git")):
            yield from searched(path, search, with_links=with_links)


def _named(paths: list[str], search: Search) -> list[str]:
    names = ((path, os.path.basename(path.rstrip("/"))) for path in paths)
    return [path for path, name in names if any(fnmatchcase(name, each) for each in search.names)]


def _walk(top: str, search: Search, with_links: bool) -> Iterator[str]:
    folders, linked, count = [top], {top}, 0
    skipped = [name[:-1] for name in search.skips if name.endswith("/")]
    while folders:
        entries: list[os.DirEntry[str]] = []
        with suppress(OSError), os.scandir(folders.pop()) as listing:
            entries = list(islice(listing, MOST_SEARCHED + 1))
        if (count := count + len(entries)) > MOST_SEARCHED:
            raise TooManyError
        for entry in entries:
            path = entry.path
            if entry.is_dir(follow_symlinks=False):
                if any(fnmatchcase(entry.name, name) for name in skipped):
                    continue
                folders += [] if path.endswith("/.git/objects") else [path]
            elif entry.is_symlink():
                if not search.follows_links:
                    yield from [path] * (with_links and not os.path.isdir(path))
                    continue
                if os.path.isdir(path) and (real := os.path.realpath(path)) not in linked:
                    linked.add(real)
                    folders.append(path)
            yield path


def is_left_out(folder: str, path: str, search: Search) -> bool:
    *folders, name = steps = os.path.relpath(path, folder).split("/")
    if any(fnmatchcase(f"{step}/", skip) for step in folders for skip in search.skips):
        return any(skip.endswith("/") for skip in search.skips)
    if not os.path.isdir(path):
        if any(fnmatchcase(name, skip) for skip in search.skips):
            return True
        if search.names and not any(fnmatchcase(name, each) for each in search.names):
            return True
    hidden = [step for step in steps if step.startswith(".") and step != ".."]
    if search.hidden or not hidden or "RIPGREP_CONFIG_PATH" in os.environ:
        return False
    # An ignore file's `!` also shows what is hidden.
    return not _unignores(os.path.dirname(path), (".gitignore", *_OWN_IGNORE_FILES), hidden[0])


def _unignores(folder: str, files: Sequence[str], name: str | None = None) -> bool:
    from ace_hitl.system.worktrees import ancestors

    for path in (f"{above}/{file}" for above in ancestors(folder) for file in files):
        if os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as lines:
                shown = (line[1:].strip().rstrip("/") for line in lines if line.startswith("!"))
                if any(not name or fnmatchcase(name, each.split("/")[-1]) for each in shown):
                    return True
    return False


class Unsaved(NamedTuple):
    """Paths that git could not bring back: `changed` or new files, and `ignored` ones."""

    changed: list[str]
    ignored: list[str]


def unsaved(
    top: str, paths: Sequence[str], *, with_new: bool = True, with_tracked: bool = True
) -> Unsaved:
    """Where git cannot say, all of them are."""
    # Some file systems ignore case.
    specs = [f":(literal,icase){os.path.relpath(path, top)}" for path in paths]
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching")
    states = _git(top, "status", *options, "--ignore-submodules=dirty", "--", *specs)
    flagged = _git(top, "ls-files", "-z", "-v", "--", *specs)
    if states is None or flagged is None:
        return Unsaved([os.path.relpath(path, top) for path in paths], [])
    new = [state[3:] for state in states if state[0] == "?"]
    edited = [s[3:] for s in states if "U" in s[:2] or not set(s[:2]) & set("?!D")]
    # Git does not look at a file that is marked as unchanged.
    edited += [line[2:] for line in flagged if line[0] != "H"]
    if with_new and with_tracked:  # Nor, here, into a submodule.
        edited += [line[2:] for line in flagged if os.path.lexists(f"{top}/{line[2:]}/.git")]
    changed = edited * with_tracked + new * with_new
    return Unsaved(list(dict.fromkeys(changed)), [s[3:] for s in states if s[0] == "!"])
