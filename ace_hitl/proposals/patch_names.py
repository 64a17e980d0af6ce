"""Which file a diff is for, when it compares that file with an edited copy under another name.

Git would patch the copy, or take the two names for a rename. Only `rename from` asks for one.
"""

import os
import re
from collections.abc import Callable

from ace_hitl.model.patches import NAMES, NO_FILE, escaped, is_gits, name_in
from ace_hitl.model.proposals import invalid_diff

RECIPE = "Edit a copy, and run: diff -u --label a/FILE --label b/FILE FILE COPY"
_ONE_NAME = re.compile(rb'diff --git (?:(.+) \1|"?[^/\n]+/(.+) "?[^/\n]+/\2)\n')
_JUST_AN_EDIT = re.compile(rb'diff --git "?a/.+\n(?:index .+\n)?(?=--- "?a/)')


def retargeted(
    patch: bytes, locate: Callable[[bytes], str | None], exists: Callable[[bytes], bool]
) -> bytes | None:
    """With each file named from the top, after `a/` and `b/`. None if no copy is involved.

    `locate` gives a name's path in the worktree, and `exists` whether a file is there.
    """
    if from_git := is_gits(patch):
        sections = re.split(rb"(?m)^(?=diff --git )", patch)[1:]
        if not any(map(_has_two_names, sections)):
            return None
        if not all(_has_two_names(each) and _JUST_AN_EDIT.match(each) for each in sections):
            raise _unclear("It compares files of different names, and does more than edit them")
        patch = b"".join(_JUST_AN_EDIT.sub(b"", each, count=1) for each in sections)
    elif not any(_is_with_copy(*_pair(found), exists) for found in NAMES.finditer(patch)):
        return None

    def renamed(found: re.Match[bytes]) -> bytes:
        old, new = _pair(found)
        if NO_FILE in (old, new):
            raise _unclear("It compares files with copies, and also adds or deletes one")
        if from_git:
            old, new = old[2:], new[2:]
        # With -N, a time at the epoch after a name says that there is no such file.
        old_time, new_time = (b"".join(side.partition(b"\t")[1:]) for side in found.groups())
        is_added = old_time.startswith((b"\t1970-01-01", b"\t1969-12-31"))
        is_backup = old.startswith(new) or (exists(new) and not (exists(old) or is_added))
        if not (path := locate(new if is_backup else old)):
            raise _unclear(f"Neither {os.fsdecode(old)} nor {os.fsdecode(new)} is a file here")
        name = escaped(os.fsencode(path))
        return b'--- "a/%s"%s\n+++ "b/%s"%s\n' % (name, old_time, name, new_time)

    return NAMES.sub(renamed, patch)


def _pair(found: re.Match[bytes]) -> tuple[bytes, bytes]:
    return name_in(found[1]), name_in(found[2])


def _below(name: bytes) -> bytes:
    return name.partition(b"/")[2] or name


def _has_two_names(section: bytes) -> bool:
    if re.search(rb"(?m)^(?:rename|copy) (?:from|old) ", section):
        return False
    if not (found := NAMES.search(section)):
        return not _ONE_NAME.match(section)
    old, new = _pair(found)
    return NO_FILE not in (old, new) and _below(old) != _below(new)


def _is_with_copy(old: bytes, new: bytes, exists: Callable[[bytes], bool]) -> bool:
    if old == new or NO_FILE in (old, new):
        return False
    both = f"{os.fsdecode(old)} and {os.fsdecode(new)}"
    if (old[:2], new[:2]) == (b"a/", b"b/"):
        if old[2:] != new[2:]:
            raise _unclear(f"It names {both}; a rename needs git's `rename from` lines")
        return False
    if _below(old) != _below(new) or b"/" not in old or b"/" not in new:
        return True
    if exists(old) and exists(_below(old)):
        raise _unclear(f"It names {both}, which may also mean {os.fsdecode(_below(old))}")
    return exists(old)


def _unclear(cause: str) -> Exception:
    return invalid_diff(f"It is not clear which file the diff is for. {cause}. {RECIPE}")
