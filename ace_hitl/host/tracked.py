"""A worktree's branch, its commit, and the tracked files whose content differs from that.

`git status` and `git diff` run the filters that a repository's settings name, and this is called
outside the sandbox of an agent that may have written those. So git only lists its index and its
tree, and we hash each file whose times or size are not those in the index.
"""

import hashlib
import json
import os
import re
import stat
from typing import Literal, NamedTuple

from ace_hitl.host import git
from ace_hitl.host.worktrees import Checkout, checkout_of
from ace_hitl.model.errors import HitlError
from ace_hitl.model.ids import hex_of
from ace_hitl.store.files.layout import SUFFIX

# The part from `--debug` is optional, so that a git that spells it otherwise only costs time.
_ENTRY = (
    rb"(\S) (\d+) (\w+) \d\t([^\0]+)\0"
    rb"(?:  ctime: (\d+):(\d+)\n  mtime: (\d+):(\d+)\n.*\n.*\n  size: (\d+)\t.*\n)?"
)
_SUBMODULE, _GONE = b"160000", "gone"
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
    for path, name in _present(checkout, committed).items():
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


def _committed(checkout: Checkout, commit: str | None) -> dict[bytes, bytes]:
    tree = _git(checkout, "ls-tree", "-rz", "--end-of-options", commit) if commit else b""
    return {path: name for name, path in re.findall(rb" (\w+)\t([^\0]+)\0", tree)}


def _present(checkout: Checkout, committed: dict[bytes, bytes]) -> dict[bytes, str]:
    """The id that git would give each tracked file, but for its filters."""
    top, index = os.fsencode(f"{checkout.top}/"), f"{checkout.git_dir}/index"
    indexed_ns = os.stat(index).st_mtime_ns if os.path.exists(index) else 0
    listed = _git(checkout, "ls-files", "-zt", "--stage", "--debug")
    present = {}
    for tag, mode, name, path, *noted in re.findall(_ENTRY, listed):
        if mode == _SUBMODULE:
            present[path] = _submodule(os.fsdecode(top + path)) or name.decode()
        elif _is_as_indexed(top + path, noted, indexed_ns) or (
            tag == b"S" and not os.path.lexists(top + path)  # Left out of a sparse checkout.
        ):
            present[path] = name.decode()
        else:
            present[path] = _blob_id(top + path, name)
    unstaged = committed.keys() - present.keys()
    return present | {path: _blob_id(top + path, committed[path]) for path in unstaged}


def _is_as_indexed(path: bytes, noted: list[bytes], indexed_ns: int) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    times = (*divmod(status.st_ctime_ns, 10**9), *divmod(status.st_mtime_ns, 10**9))
    # A file as new as the index may have changed again within the same tick of the clock.
    is_older = status.st_ctime_ns < indexed_ns
    return is_older and all(noted) and [*map(int, noted)] == [*times, status.st_size]


def _blob_id(path: bytes, like: bytes) -> str:
    algorithm = "sha1" if len(like) == 40 else "sha256"
    try:
        status = os.lstat(path)
        digest = hashlib.new(algorithm, b"blob %d\0" % status.st_size, usedforsecurity=False)
        if stat.S_ISLNK(status.st_mode):
            digest.update(os.readlink(path))
        elif stat.S_ISREG(status.st_mode):
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                hashlib.file_digest(file, lambda: digest)
        else:
            return _GONE
    except OSError:
        return _GONE
    return digest.hexdigest()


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
