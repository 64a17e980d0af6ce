"""A worktree's branch, its commit, and the tracked files whose content differs from that.

`git status` and `git diff` run the filters that a repository's settings name, and this is called
outside the sandbox of an agent that may have written those. So git only lists its index and its
tree, and we hash each file whose times or size are not those in the index.

What Git LFS would make of a file is known without running it. What another filter would is not, so
such a file is always hashed, and one state can be compared with the next.
"""

import hashlib
import json
import os
import re
import stat
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from ace_hitl.model.errors import HitlError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.text import MAX_FILE_BYTES, one_line
from ace_hitl.store.files.layout import SUFFIX
from ace_hitl.system import git
from ace_hitl.system.worktrees import Checkout, checkout_of

# The part from `--debug` is optional, so that a git that spells it otherwise only costs time.
_ENTRY = (
    rb"(\S) (\d+) (\w+) \d\t([^\0]+)\0"
    rb"(?:  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+)\t.*\n)?"
)
_SUBMODULE, _GONE = b"160000", "gone"
_LONGEST_SUBJECT = 100
_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:%b\nsize %d\n"
_FILTERED = (":(exclude,attr:!filter !ident !working-tree-encoding)", ":(exclude,attr:filter=lfs)")
Change = Literal["added", "modified", "deleted"]


class State(NamedTuple):
    """`modified` has a hash by path. Outside git, all is empty."""

    branch: str | None
    commit: str | None
    modified: dict[str, str]


def state_of(checkout: Checkout) -> State:
    if not checkout.git_dir or checkout.git_dir == checkout.top:
        return State(None, None, {})
    branch = _git(checkout, "symbolic-ref", "-q", "HEAD").strip().removeprefix(b"refs/heads/")
    commit = _git(checkout, "rev-parse", "-q", "--verify", "HEAD").decode().strip()
    committed, modified = _committed(checkout, commit), {}
    filtered = set(_git(checkout, "ls-files", "-z", "--", *_FILTERED).split(b"\0"))
    for path, name in _present(checkout, committed, filtered).items():
        # An event that is tracked changes by being answered.
        if name.encode() != committed.get(path) and not path.endswith(SUFFIX.encode()):
            modified[path.decode(errors="backslashreplace")] = name
    return State(branch.decode(errors="backslashreplace") or None, commit or None, modified)


def changes_since(checkout: Checkout, commit: str | None) -> dict[str, Change]:
    """How the tracked files differ from a commit."""
    committed, changes = _committed(checkout, commit), dict[str, Change]()
    for path, name in _present(checkout, committed).items():
        if path not in committed and name != _GONE:
            changes[os.fsdecode(path)] = "added"
        elif path in committed and name.encode() != committed[path]:
            changes[os.fsdecode(path)] = "deleted" if name == _GONE else "modified"
    return changes


def between(checkout: Checkout, old: str, new: str) -> tuple[str, list[str]]:
    """The subject of the `new` commit, and the files in which the two differ."""
    message = _git(checkout, "cat-file", "commit", "--end-of-options", new).partition(b"\n\n")[2]
    before, after = _committed(checkout, old), _committed(checkout, new)
    paths = sorted({path for path, _ in before.items() ^ after.items()})
    subject = one_line(message.partition(b"\n")[0].decode(errors="replace"))
    return subject[:_LONGEST_SUBJECT], [path.decode(errors="backslashreplace") for path in paths]


def read_by_git(checkout: Checkout, words: Collection[str]) -> dict[str, str]:
    """What a git command among `words` would act on, besides the files."""
    parts = {}
    if "commit" in words:
        parts["git's index"] = _git(checkout, "ls-files", "-z", "--stage")
    if "push" in words:
        settings = _git(checkout, "config", "--list", "-z").split(b"\0")
        parts["git's remotes"] = b"".join(
            s for s in settings if s.startswith((b"remote.", b"url."))
        )
    return {name: hashlib.sha256(part).hexdigest() for name, part in parts.items()}


def _committed(checkout: Checkout, commit: str | None) -> dict[bytes, bytes]:
    tree = _git(checkout, "ls-tree", "-rz", "--end-of-options", commit) if commit else b""
    return {path: name for name, path in re.findall(rb" (\w+)\t([^\0]+)\0", tree)}


def _present(
    checkout: Checkout, committed: dict[bytes, bytes], always_hashed: Collection[bytes] = ()
) -> dict[bytes, str]:
    """The id that git would give each tracked file, but for filters other than Git LFS."""
    top, present = os.fsencode(f"{checkout.top}/"), {}
    listed = _git(checkout, "ls-files", "-zt", "--stage", "--debug")
    for tag, mode, name, path, *noted in re.findall(_ENTRY, listed):
        is_known = name == committed.get(path) and path not in always_hashed
        if mode == _SUBMODULE:
            present[path] = _submodule(os.fsdecode(top + path)) or name.decode()
        elif (is_known and _is_as_indexed(top + path, noted)) or (
            tag == b"S" and not os.path.lexists(top + path)  # Left out of a sparse checkout.
        ):
            present[path] = name.decode()
        else:
            present[path] = _blob_id(top + path, committed.get(path, name))
    unstaged = committed.keys() - present.keys()
    return present | {path: _blob_id(top + path, committed[path]) for path in unstaged}


def _is_as_indexed(path: bytes, noted: list[bytes]) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    return all(noted) and [*map(int, noted)] == [*times, status.st_size]


def _blob_id(path: bytes, committed: bytes) -> str:
    """A file that git has checked out with CRLF line ends, or from Git LFS, has the id that it was
    committed with."""
    algorithm = "sha1" if len(committed) == 40 else "sha256"

    def id_of(chunks: Iterable[bytes], size: int) -> str:
        digest = hashlib.new(algorithm, b"blob %d\0" % size, usedforsecurity=False)
        for chunk in chunks:
            digest.update(chunk)
        return digest.hexdigest()

    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            return id_of([os.readlink(path)], status.st_size)
        if not stat.S_ISREG(status.st_mode):
            return _GONE
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            oid = hashlib.file_digest(file, "sha256").hexdigest().encode()
            pointer = _LFS_POINTER % (oid, status.st_size)
            if id_of([pointer], len(pointer)) == committed.decode():
                return committed.decode()
            file.seek(0)
            if status.st_size > MAX_FILE_BYTES:
                return id_of(iter(lambda: file.read(MAX_FILE_BYTES), b""), status.st_size)
            content = file.read()
    except OSError:
        return _GONE
    text = content.replace(b"\r\n", b"\n")
    if text != content and id_of([text], len(text)) == committed.decode():
        return committed.decode()
    return id_of([content], len(content))


def _submodule(folder: str) -> str | None:
    """None if it is not checked out."""
    checkout = checkout_of(folder)
    if checkout.top != folder or os.path.islink(folder):
        return None
    state = state_of(checkout)
    return hex_of(json.dumps(state[1:], sort_keys=True)) if state.modified else state.commit


def _git(checkout: Checkout, *arguments: str) -> bytes:
    variables = {
        "PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath,  # A service's may be bare.
        "GIT_DIR": str(checkout.git_dir),
        "GIT_WORK_TREE": checkout.top,
    }
    done = git.run(arguments, checkout.top, variables=variables)
    if done.returncode > ("-q" in arguments) or done.returncode < 0:
        said = os.fsdecode(done.stderr).strip()
        raise HitlError(f"git {arguments[0]} failed in {checkout.top}: {said}")
    return done.stdout
