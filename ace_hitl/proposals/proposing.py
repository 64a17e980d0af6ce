"""Turns what an agent calls a diff into the one patch that is shown, approved and applied.

The agent's text is applied to copies, and git writes the patch anew from the result. A misleading
line number, a comment, or text sent as a binary patch therefore never reaches the person.
"""

import codecs
import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from ace_hitl.events.asking import Prompt, ask_permission
from ace_hitl.model import patches
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.patches import NAMES, NO_FILE, escaped, is_gits, name_in
from ace_hitl.model.proposals import DIFF, invalid_diff, path_violation
from ace_hitl.model.text import MAX_ATTACHMENT_BYTES, MIB, clean_text
from ace_hitl.model.values import Action, Event, Target
from ace_hitl.model.verdicts import title_of
from ace_hitl.policy.bounds import Bounds
from ace_hitl.policy.deciding import client_verdict_on, resolved_action
from ace_hitl.proposals.dry_apply import DryRun, RefusedError, dry_run, in_the_way
from ace_hitl.store.files.disk import explained
from ace_hitl.system import git, snapshots
from ace_hitl.system.snapshots import File, Snapshot, hash_of
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.workspace import Workspace

_MOST_FILES, _LARGEST_BYTES, _NAME_LENGTH = 20, MIB, 50
_SECRET_NAME = re.compile(r"(?i)(^|/)(\.env[^/]*|\.netrc|\.npmrc|id_[a-z0-9]+)$|\.(env|pem|key)$")
_STAND_IN_NAMES = ("a", "b", "old", "new", "original", "modified", "before", "after")
# Without it, git moves a hunk that has no context after it to the end of the file.
_WHERE_IT_SAYS = "--unidiff-zero"
_SUBMODULE = re.compile(rb"(?m)^(?:index \S+|(?:old|new|new file|deleted file) mode) 160000$")
_RECIPE = "Edit a copy, and run: diff -u --label a/FILE --label b/FILE FILE COPY"
_ONE_NAME = re.compile(rb'diff --git (?:(.+) \1|"?[^/\n]+/(.+) "?[^/\n]+/\2)\n')
_JUST_AN_EDIT = re.compile(rb'diff --git "?a/.+\n(?:index .+\n)?(?=--- "?a/)')


def propose(
    workspace: Workspace, diff: str | bytes, path: str | None, risk: str, prompt: Prompt
) -> Event:
    top = workspace.checkout.top
    with workspace.home.as_owner(), explained(top):
        patch, before = _draft(workspace, diff, None if path is None else os.fspath(path))
        files = {DIFF: patch, **_originals(workspace.checkout, before)}
    targets = tuple(Target(name, hash_of(file)) for name, file in before.items())
    action = Action(risk=risk, cwd=top, targets=targets, deletes=patches.deletions(patch))
    action = resolved_action(workspace, action)
    client_verdict = client_verdict_on(workspace, action)
    changed = patches.changed_files(patch)
    prompt = prompt._replace(title=prompt.title or title_of(action, changed))
    ask = partial(ask_permission, workspace, action, prompt, files, client_verdict)
    if not workspace.server:
        return ask()._replace(changed_files=changed)
    from ace_hitl.proposals.records import declare

    return declare(workspace, patch, targets, ask)._replace(changed_files=changed)


def _draft(workspace: Workspace, diff: str | bytes, path: str | None) -> tuple[bytes, Snapshot]:
    """The patch, and each file that it changes as that is now."""
    try:
        text = diff.encode(errors="surrogateescape") if isinstance(diff, str) else bytes(diff)
    except UnicodeEncodeError:
        raise invalid_diff("The diff is not valid Unicode. Give it as bytes.") from None
    _require_small(text)
    with dry_run() as copies:
        reader = _Reader(workspace, copies)
        before, after = reader.whole(text) if path is None else reader.for_file(text, path)
        changed = [name for name in before if _differ(before[name], after[name])]
        if not changed:
            raise invalid_diff("The diff changes nothing.")
        before, after = ({name: files[name] for name in changed} for files in (before, after))
        reader.bounds.check_links(after)
        if obstacle := in_the_way(workspace.checkout.top, after):
            raise invalid_diff(f"The diff does not apply: {obstacle}.")
        patch = copies.difference(before, after)
        _require_small(patch)
        if copies.paths(patch) != sorted(changed):
            raise invalid_diff(f"Git cannot keep all of these names: {', '.join(changed)}.")
    return patch, before


def _require_small(patch: bytes) -> None:
    if len(patch) > MAX_ATTACHMENT_BYTES:
        raise InvalidInputError(
            f"The diff is over the limit of {MAX_ATTACHMENT_BYTES // MIB} MiB. Split it up.",
            code="too_large",
        )


def _differ(old: File | None, new: File | None) -> bool:
    if not (old and new):
        return old != new
    return hash_of(old) != hash_of(new) or old.is_executable != new.is_executable


class _Reader:
    """Each way of reading gives the files before and after."""

    def __init__(self, workspace: Workspace, copies: DryRun):
        self.bounds, self._copies = Bounds(workspace), copies
        self._top, self._directory = workspace.checkout.top, workspace.directory

    def whole(self, text: bytes) -> tuple[Snapshot, Snapshot]:
        if not text.strip():
            raise invalid_diff("The diff is empty. git diff leaves out new and staged files.")
        patch = patches.as_saved(text)
        patches.require_true_counts(patch)
        options = [f"-p{patches.has_prefixes(patch):d}"]
        if for_originals := _retargeted(patch, self._located, self._exists):
            patch, options = for_originals, ["-p1"]
        # As git does: its own patches name files from the top, and others from where we are.
        elif not patches.is_gits(patch) and self._directory != self._top:
            options.append(f"--directory={os.path.relpath(self._directory, self._top)}")
        try:
            paths = self._copies.paths(patch, *options)
        except RefusedError as refusal:
            raise invalid_diff(f"Git cannot read the diff: {refusal}. Use git diff.") from None
        self.bounds.check(paths)
        before = snapshots.read(self._top, paths)
        return before, self._applied(patch, before, *options)

    def for_file(self, text: bytes, given: str) -> tuple[Snapshot, Snapshot]:
        if not clean_text(given, "path"):
            raise InvalidInputError("The path is empty. Name the file that the diff is for.")
        path = self._from_top(self._directory, given)
        self.bounds.check([path])
        before = snapshots.read(self._top, [path])
        old = before[path]
        if not patches.is_patch(text):
            self.bounds.check_links(before)
            if old and old.content:
                raise invalid_diff(
                    f"{path} has content, so its change must be a unified diff, starting `--- `."
                )
            return before, {path: File(text, old.mode if old else stat.S_IFREG | 0o644)}
        loose = patches.read_loosely(patches.as_saved(text))
        for name in map(os.fsdecode, loose.names):
            self._require_same(name, path)
        if not loose.hunks:
            before, after = map(dict, self.whole(text))
            for name in before:
                self._require_same(name, path)
            return before, after
        patch = patches.for_file(loose, os.fsencode(path), exists=old is not None)
        new = self._applied(patch, before)[path]
        if loose.deletes and new and new.content:
            raise invalid_diff(f"The diff deletes {path}, but does not list all of its lines.")
        return before, {path: new if new and new.content else None}

    def _located(self, name: bytes) -> str | None:
        path = self._from_top(self._directory, clean_text(os.fsdecode(name), "path"))
        return None if name == b"-" or path.split("/")[0] == ".." else path

    def _exists(self, name: bytes) -> bool:
        return bool(path := self._located(name)) and os.path.isfile(f"{self._top}/{path}")

    def _from_top(self, base: str, path: str) -> str:
        folder, name = os.path.split(os.path.join(base, path))
        return os.path.relpath(os.path.join(os.path.realpath(folder), name), self._top)

    def _require_same(self, name: str, path: str) -> None:
        clean_text(name, "path")
        bare = re.sub(r"^[abiwc]/|\.(?:orig|old|new|bak)$", "", name)
        meant = {self._from_top(b, n) for b in (self._top, self._directory) for n in (name, bare)}
        if path in meant or self._from_top("/", bare) == path:
            return
        is_short = name in _STAND_IN_NAMES or path.endswith(f"/{bare}")
        if not is_short or any(os.path.isfile(f"{self._top}/{other}") for other in meant):
            self.bounds.check([self._from_top(self._top, bare)])
            raise invalid_diff(f"The diff is for {path}, but names {name}. Propose each apart.")

    def _applied(self, patch: bytes, before: Snapshot, *options: str) -> Snapshot:
        if _SUBMODULE.search(patch):
            raise path_violation("a submodule", "is a repository of its own")
        plain = {path: file and _plain(file) for path, file in before.items()}
        forms, causes = ((before, patch), (plain, patch.replace(b"\r\n", b"\n"))), []
        for files, text in forms:
            try:
                after = self._copies.apply(text, files, _WHERE_IT_SAYS, *options)
            except RefusedError as refusal:
                causes.append(str(refusal))
                continue
            if self._would_repeat(text, files, *options):
                raise _already_applied()
            return after if files is before else _in_style(after, before)
        self.bounds.check_links(before)
        if any(self._is_in(text, files, *options) for files, text in forms):
            raise _already_applied()
        cause = causes[0]
        if re.search(rb"(?m)^@@ [^@]+ @@ +$", patch):
            cause += "; its lines seem to have gained trailing spaces"
        for path, file in before.items():
            if not file and self._exists(os.fsencode(path)):
                cause += "; git's diffs name files from the top, so leave out --relative"
            if file and file.is_link:
                cause += f"; {path} is a link to {os.fsdecode(file.content)}"
        raise invalid_diff(
            f"The diff does not apply: {cause}. It must start from the files as they are. {_RECIPE}"
        )

    def _is_in(self, patch: bytes, files: Snapshot, *options: str) -> bool:
        """Whether undoing it and doing it again gives the same files."""
        with suppress(RefusedError):
            undone = self._copies.apply(patch, files, _WHERE_IT_SAYS, "--reverse", *options)
            redone = self._copies.apply(patch, undone, _WHERE_IT_SAYS, *options)
            return not any(_differ(files[path], redone[path]) for path in files)
        return False

    def _would_repeat(self, patch: bytes, files: Snapshot, *options: str) -> bool:
        """Added lines fit a second time, unless there is context on both sides of them."""
        hunks = patches.line_kinds(patch)
        if not (all(b"+" in kinds for kinds in hunks) and self._is_in(patch, files, *options)):
            return False
        with suppress(RefusedError):
            self._copies.apply(patch, files, *options)
            return not all(b" " in kinds for kinds in hunks)
        return True


def _already_applied() -> Exception:
    return invalid_diff(
        "The diff is already applied: the files have its changes. Undo them with git apply -R "
        "DIFF, then propose it. If they are meant twice, give the diff more context."
    )


def _has_crlf(content: bytes) -> bool:
    return 0 < content.count(b"\r\n") == content.count(b"\n")


def _plain(file: File) -> File:
    """As a patch's author may have seen it: no BOM, and LF after every line."""
    content = file.content.removeprefix(codecs.BOM_UTF8)
    if file.is_link or b"\0" in content:
        return file
    content = content.replace(b"\r\n", b"\n") if _has_crlf(content) else content
    return file._replace(content=content and content.removesuffix(b"\n") + b"\n")


def _in_style(after: Snapshot, before: Snapshot) -> Snapshot:
    """Gives each file back what `_plain` took."""
    styled = dict(after)
    for path, new in after.items():
        old = before[path]
        if old and new and new.content and _plain(old) != old:
            had_newline = old.content.endswith(b"\n")
            content = new.content if had_newline else new.content.removesuffix(b"\n")
            content = content.replace(b"\n", b"\r\n") if _has_crlf(old.content) else content
            mark = codecs.BOM_UTF8 * old.content.startswith(codecs.BOM_UTF8)
            styled[path] = new._replace(content=mark + content)
    return styled


def _originals(checkout: Checkout, before: Snapshot) -> dict[str, bytes]:
    """The files as they were, by the name to attach each under. None that may be secret, since a
    copy travels further."""
    harmless = {
        path: file.content
        for path, file in before.items()
        if file and not file.is_link and file.mode & (stat.S_IRGRP | stat.S_IROTH)
        if len(file.content) <= _LARGEST_BYTES and not _SECRET_NAME.search(path)
    }
    attached: dict[str, bytes] = {}
    for path in _not_ignored(checkout, list(harmless))[:_MOST_FILES]:
        name = re.sub(r"[^\w.]", "-", path)[-_NAME_LENGTH:]
        # Some file systems ignore case.
        is_taken = f"original-{name}".casefold() in map(str.casefold, attached)
        attached[f"original{len(attached) + 1 if is_taken else ''}-{name}"] = harmless[path]
    return attached


def _not_ignored(checkout: Checkout, paths: list[str]) -> list[str]:
    if not (paths and checkout.git_dir):
        return paths
    listed = b"".join(os.fsencode(f"./{path}\0") for path in paths)
    done = git.run(("check-ignore", "-z", "--stdin"), checkout.top, listed)
    ignored = os.fsdecode(done.stdout).split("\0")
    return [path for path in paths if done.returncode in (0, 1) and f"./{path}" not in ignored]


def _retargeted(
    patch: bytes, locate: Callable[[bytes], str | None], exists: Callable[[bytes], bool]
) -> bytes | None:
    """For a diff that compares a file with an edited copy under another name: git would patch the
    copy, or take the two names for a rename. Only `rename from` asks for one.

    Gives each file named from the top, after `a/` and `b/`. None if no copy is involved.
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
    return invalid_diff(f"It is not clear which file the diff is for. {cause}. {_RECIPE}")
