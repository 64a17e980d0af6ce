"""Tidies a patch as editors save it and as models write it, so that git can read it.

Nothing here has to be trusted: people are shown what git made of the patch, never the patch itself.
"""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

from ace_hitl.model.proposals import invalid_diff
from ace_hitl.model.values import ChangedFile

NO_FILE = b"/dev/null"
_HUNK = re.compile(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
NAMES = re.compile(rb"(?m)^--- (.+)\n\+\+\+ (.+)\n(?=@@)")
_MODE = re.compile(rb"(?:old|new|new file|deleted file) mode \d+")
_MAIL_SIGNATURE = (b"-- ", b"--")

_NAMELESS = re.compile(
    rb"(?:index|(?:old|new|new file|deleted file) mode|(?:dis)?similarity index|literal|delta) "
    rb"[\w.% ]+|(?:---|\+\+\+) /dev/null|GIT binary patch|\\ .*|\S*"
)


class Loose(NamedTuple):
    """A patch that is meant for one file, and the names that it gave that file."""

    names: tuple[bytes, ...]
    modes: tuple[bytes, ...]
    hunks: bytes
    deletes: bool


def is_patch(text: bytes) -> bool:
    return text.removeprefix(codecs.BOM_UTF8).startswith((b"--- ", b"diff "))


def as_saved(patch: bytes) -> bytes:
    """Without what an editor or a terminal did to the whole of it."""
    if patch.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise invalid_diff("The diff is UTF-16. Save it as UTF-8, or use git diff --output=FILE.")
    patch = patch.removeprefix(codecs.BOM_UTF8)
    if re.search(rb"(?m)^\x1b\[", patch):
        raise invalid_diff("The diff has colour codes. Make it with git diff --no-color.")
    if b"\r" in patch and b"\n" not in patch:
        raise invalid_diff("The diff's lines end in CR alone. Save it with LF line ends.")
    if re.search(rb"(?m)^(?:diff --git |--- .*\n\+\+\+ ).*\r$", patch):
        patch = patch.replace(b"\r\n", b"\n").removesuffix(b"\r")
    if re.search(rb"(?m)^diff --git .* $", patch) and re.search(rb"(?m)^index .* $", patch):
        raise invalid_diff("The diff's lines have gained trailing spaces. Save it as git wrote it.")
    # A binary patch ends with an empty line, which editors trim.
    ending = b"\n\n" if b"\nGIT binary patch\n" in patch else b"\n"
    return patch if patch.endswith(ending) else patch.removesuffix(b"\n") + ending


def is_gits(patch: bytes) -> bool:
    return re.search(rb"(?m)^diff --git ", patch) is not None


def has_prefixes(patch: bytes) -> bool:
    """Whether its paths start with a folder to drop, such as `a/` and `b/`."""
    if header := re.search(rb'(?m)^diff --git "?([^/\n]+/).* "?(?!\1)[^/\n ]+/', patch):
        return len(header[1]) == 2 or not re.search(rb"(?m)^diff --git (.+) \1$|^rename ", patch)
    for found in NAMES.finditer(patch):
        names = [name for name in map(name_in, found.groups()) if name != NO_FILE]
        folders = {name.partition(b"/")[0] if b"/" in name else b"" for name in names}
        if b"" not in folders and (len(folders) == 2 or folders & {b"a", b"b"}):
            return True
    return False


def require_true_counts(patch: bytes) -> None:
    """Git takes the lines past a hunk's count for a comment, and drops them without a word."""
    old = new = 0
    just_ended = False
    lines = patch.split(b"\n")
    for number, line in enumerate(lines, 1):
        if old > 0 or new > 0:
            old -= line[:1] in (b"-", b" ", b"")
            new -= line[:1] in (b"+", b" ", b"")
            just_ended = True
        elif counts := _HUNK.match(line):
            old, new = (int(count or 1) for count in counts.groups())
        elif just_ended and line[:1] in (b"+", b"-") and not _ends_file(lines, number - 1):
            raise invalid_diff(
                f"Line {number} of the diff is past the end that its hunk's @@ line gives. "
                "Correct the counts there, or make the diff with git diff."
            )
        elif line[:1] not in (b" ", b"", b"\\"):
            just_ended = False


def _ends_file(lines: list[bytes], index: int) -> bool:
    return lines[index] in _MAIL_SIGNATURE or _starts_file(lines, index)


def _starts_file(lines: list[bytes], index: int) -> bool:
    starts = [line[:4] for line in lines[index : index + 3]]
    return starts[:2] == [b"--- ", b"+++ "] and starts[-1].startswith(b"@@")


def read_loosely(patch: bytes) -> Loose:
    """Counts are made anew, and a line number is only a hint."""
    lines = patch.rstrip(b"\n").split(b"\n")
    names: list[bytes] = []
    modes: list[bytes] = []
    hunks: list[list[bytes]] = []
    in_hunk = deletes = False
    for index, line in enumerate(lines):
        if line.startswith(b"diff ") or _starts_file(lines, index):
            in_hunk = False
        if line.startswith(b"@@"):
            hunks.append([line])
            in_hunk = True
        elif in_hunk and line[:1] not in (b"+", b"-", b" ", b"\\", b"", b"\r"):
            raise invalid_diff(
                f"Line {index + 1} of the diff must start with +, - or a space, as it is in a hunk."
            )
        elif in_hunk:
            hunks[-1].append(line if line.strip(b"\r") else b" " + line)
        elif _MODE.fullmatch(line):
            modes.append(line)
        else:
            names += _names_in(line)
            deletes |= line.startswith(b"+++ " + NO_FILE)
    named = tuple(name for name in names if name != NO_FILE)
    return Loose(named, tuple(modes), b"".join(_recounted(hunks)), deletes)


def line_kinds(patch: bytes) -> list[set[bytes]]:
    """For each hunk, which of `+`, `-` and a space its lines start with."""
    hunks = re.findall(rb"(?m)^@@ .*\n((?>(?!--- .*\n\+\+\+ )[-+ \\].*\n|\n)*+)", patch)
    return [{line[:1] or b" " for line in hunk.split(b"\n")[:-1]} for hunk in hunks]


def deletions(patch: bytes) -> tuple[str, ...]:
    """The files that a patch of git's deletes, renames, or leaves with only white space."""
    names: list[bytes] = []
    for part in re.split(rb"(?m)^(?=diff --git )", patch):
        if renamed := re.search(rb"(?m)^rename from (.+)", part):
            names.append(_unquoted(renamed[1]))
        elif re.search(rb"(?m)^deleted file mode ", part) or _empties(part):
            names += sorted(names_in_gits(part) or [part.partition(b"\n")[0]])
    return tuple(dict.fromkeys(map(_decoded, names)))


def changed_files(patch: bytes) -> tuple[ChangedFile, ...]:
    """What a patch of git's does to each file. None of them, if a name cannot be read."""
    files = []
    for part in re.split(rb"(?m)^(?=diff --git )", patch)[1:]:
        header = part.partition(b"\n@@ ")[0] + b"\n"
        if moved := renames(header):
            new, old = moved.popitem()
            file = ChangedFile(_decoded(old), "renamed", _decoded(new))
        elif len(names := names_in_gits(header) or set()) != 1:
            return ()
        elif b"\ndeleted file mode " in header:
            file = ChangedFile(_decoded(*names), "deleted")
        elif b"\nnew file mode " in header:
            file = ChangedFile(_decoded(*names), "added")
        else:
            file = ChangedFile(_decoded(*names), "emptied" if _empties(part) else "modified")
        files.append(file)
    return tuple(files)


def _decoded(name: bytes) -> str:
    return name.decode(errors="surrogateescape")


def _empties(part: bytes) -> bool:
    """Git gives three lines of context, so a hunk that ends with three blank ones may mislead."""
    if re.search(rb"(?m)^@@ \S+ \+0,0 @@|^GIT binary patch\nliteral 0$", part):
        return True
    hunks = re.search(rb"(?ms)^@@ \S+ \+1[, ].*", part)
    lines = hunks[0].replace(codecs.BOM_UTF8, b"").split(b"\n") if hunks else []
    with_text = {line[:1] for line in lines if line[1:].strip()}
    return b"-" in with_text and not with_text & {b"+", b" "}


def names_in_gits(patch: bytes) -> set[bytes] | None:
    """Every path in a patch that git wrote, without running git. None if it has any other line."""
    names: set[bytes] = set()
    is_unnamed = False
    for line in _outside_hunks(patch):
        if line.startswith(b"diff --git ") and not is_unnamed:
            both = line.removeprefix(b"diff --git ")
            old, new = _unquoted(both[: len(both) // 2]), _unquoted(both[len(both) // 2 + 1 :])
            # Two different names cannot be told apart here, so a rename's own lines must follow.
            is_unnamed = (old[:2], new) != (b"a/", b"b/" + old[2:])
            names.update(() if is_unnamed else [old[2:]])
        elif side := re.fullmatch(rb'(?:---|\+\+\+) ("?[ab]/[^\t]+)\t?', line):
            names.add(_unquoted(side[1])[2:])
        elif moved := re.fullmatch(rb"rename (?:from|to) (.+)", line):
            names.add(_unquoted(moved[1]))
            is_unnamed = False
        elif not _NAMELESS.fullmatch(line):
            return None
    return None if is_unnamed else names


def _outside_hunks(patch: bytes) -> Iterator[bytes]:
    old = new = 0
    for line in patch.split(b"\n"):
        if (old > 0 or new > 0) and line.startswith((b" ", b"-", b"+", b"\\")):
            old, new = old - (line[:1] in b" -"), new - (line[:1] in b" +")
        elif hunk := re.match(rb"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@", line):
            old, new = (int(count or 1) for count in hunk.groups())
        else:
            old = new = 0
            yield line


def _unquoted(name: bytes) -> bytes:
    return name_in(name) if name.startswith(b'"') else name


def renames(patch: bytes) -> dict[bytes, bytes]:
    """The old name by the new, in a patch that git wrote."""
    pairs = re.findall(rb"(?m)^rename from (.+)\nrename to (.+)", patch)
    return {name_in(new): name_in(old) for old, new in pairs}


def _names_in(header: bytes) -> Iterator[bytes]:
    if found := re.match(rb"(?:---|\+\+\+|(?:rename|copy) (?:from|to)) (.+)", header):
        yield name_in(found[1])
    elif found := re.fullmatch(rb'diff --git ("?a/.+) ("?b/.+)', header):
        yield from map(name_in, found.groups())


def name_in(written: bytes) -> bytes:
    if in_quotes := re.match(rb'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*)"', written):
        return in_quotes[1].decode("unicode_escape").encode("latin-1")
    return re.split(rb"\t| +\d{4}-\d\d-\d\d \d\d:", written)[0].strip()


def _recounted(hunks: list[list[bytes]]) -> Iterator[bytes]:
    """Git places a hunk by its new line number, which the hunks before it move."""
    moved = 0
    for header, *lines in hunks:
        old, new = (sum(line[:1] in (b" ", sign) for line in lines) for sign in (b"-", b"+"))
        given = re.match(rb"@@ *-(\d{1,9})", header)
        start = max(int(given[1]) if given else 1, bool(old))
        counts = b"@@ -%d,%d +%d,%d @@" % (start, old, max(start + moved + (not old), 1), new)
        yield b"\n".join([counts, *lines, b""])
        moved += new - old


def for_file(loose: Loose, path: bytes, *, exists: bool) -> bytes:
    """As a git patch for `path`."""
    old, new = (b'"%s/%s"' % (side, escaped(path)) for side in (b"a", b"b"))
    modes = [mode for mode in loose.modes if mode.startswith(b"new file") != exists]
    if not exists:
        modes = modes[:1] if modes and modes[0].startswith(b"new file") else []
        modes = modes or [b"new file mode 100644"]
    modes = [mode for mode in modes if not mode.startswith(b"deleted")]
    names = [b"--- " + (old if exists else NO_FILE), b"+++ " + new]
    return b"\n".join([b"diff --git %s %s" % (old, new), *modes, *names, loose.hunks])


def escaped(path: bytes) -> bytes:
    return re.sub(rb'[\x00-\x1f"\\]', lambda found: b"\\%03o" % found[0][0], path)
