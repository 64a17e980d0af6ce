"""Runs `git apply` on copies of a patch's files, in a repository of its own.

No setting, attribute or filter of the user's applies there, so the same patch and the same files
always give the same bytes, and a git that fails or is killed harms nothing.
"""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from ace_hitl.model.errors import StorageError
from ace_hitl.system import git, snapshots
from ace_hitl.system.snapshots import File, Snapshot

_AS_THEY_ARE = "* -text -filter -ident -working-tree-encoding\n"
_APPLY = ("apply", "--whitespace=nowarn")
_DISK_FAULTS = ("No space left", "quota exceeded", "File too large", "Input/output error")


class RefusedError(Exception):
    """Git's own words."""


@contextmanager
def dry_run() -> Iterator["DryRun"]:
    with tempfile.TemporaryDirectory(prefix="ace-hitl-") as folder:
        yield DryRun(os.path.realpath(folder))


def _is_binary(file: File | None) -> bool:
    if not file or b"\0" not in file.content or file.content.startswith(b"#!"):
        return False
    is_utf8 = file.content.decode(errors="ignore").encode() == file.content
    return not is_utf8 or 2 * file.content.count(b"\0") >= len(file.content)


class DryRun:
    def __init__(self, folder: str):
        self._folder, self._tree = folder, f"{folder}/tree"
        os.mkdir(self._tree)
        self._git("init", "--quiet", "--template=")
        os.mkdir(f"{folder}/git/info")
        with open(f"{folder}/git/info/attributes", "w") as file:
            file.write(_AS_THEY_ARE)

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        variables = {
            "GIT_DIR": f"{self._folder}/git",
            "GIT_WORK_TREE": self._tree,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "HOME": self._folder,
            "XDG_CONFIG_HOME": self._folder,
        }
        done = git.run(("-c", "core.quotePath=false", *arguments), self._tree, stdin, variables)
        if done.returncode == 0:
            return done.stdout
        said = done.stderr.decode(errors="replace").strip()
        lines = [line.removeprefix("error: ").removeprefix("fatal: ") for line in said.split("\n")]
        words = "; ".join(lines[:6]).rstrip(".") or f"it ended with status {done.returncode}"
        if arguments[0] != "apply" or done.returncode < 0 or any(f in said for f in _DISK_FAULTS):
            raise StorageError(f"git {arguments[0]} failed: {words}. No file was changed.")
        raise RefusedError(words)

    def paths(self, patch: bytes, *options: str) -> list[str]:
        """All that it names. Git lists a rename's or a copy's source only in reverse."""
        listings = (
            self._git(*_APPLY, "--numstat", "-z", *options, *direction, stdin=patch)
            for direction in ((), ("--reverse",))
        )
        rows = (row for listing in listings for row in listing.split(b"\0") if row)
        return sorted({os.fsdecode(row.split(b"\t", 2)[2]) for row in rows})

    def apply(self, patch: bytes, files: Snapshot, *options: str) -> dict[str, File | None]:
        self._lay_out(files)
        self._git(*_APPLY, *options, stdin=patch)
        return snapshots.read(self._tree, files)

    def difference(self, before: Snapshot, after: Snapshot) -> bytes:
        """Git would take a script with one NUL for binary, and so hide it from the reader."""
        binary = {path for path in before if _is_binary(before[path]) or _is_binary(after[path])}
        patch = b""
        for paths, form in ((before.keys() - binary, "--text"), (binary, "--binary")):
            if paths:
                trees = [self._tree_of({p: files[p] for p in paths}) for files in (before, after)]
                patch += self._git("diff-tree", "--patch", form, "--find-renames", *trees)
        return patch

    def _tree_of(self, files: Snapshot) -> str:
        self._lay_out(files)
        self._git("read-tree", "--empty")
        self._git("add", "--all", "--force")
        return self._git("write-tree").decode().strip()

    def _lay_out(self, files: Snapshot) -> None:
        shutil.rmtree(self._tree)
        os.mkdir(self._tree)
        for path, file in files.items():
            if file:
                os.makedirs(os.path.dirname(f"{self._tree}/{path}"), exist_ok=True)
                snapshots.make(f"{self._tree}/{path}", file, sync=False)


def in_the_way(top: str, after: Snapshot) -> str | None:
    """What a dry run cannot see, since it has only the patch's own files."""
    emptied = {name for path in after for name in (path, *snapshots.folders_of(path))}
    for path in (path for path, file in after.items() if file):
        for folder in snapshots.folders_of(path):
            if folder not in after and os.path.isfile(f"{top}/{folder}"):
                return f"{folder} is a file, so it cannot hold {path}"
        if not os.path.islink(f"{top}/{path}"):
            for below, folders, names in os.walk(f"{top}/{path}"):
                held = (os.path.relpath(f"{below}/{name}", top) for name in folders + names)
                if not emptied.issuperset(held):
                    return f"{path} is a folder"
    return None
