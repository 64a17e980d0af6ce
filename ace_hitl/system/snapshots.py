"""Files of a worktree as values: reading them, and putting others in their place."""

import hashlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.proposals import path_violation
from ace_hitl.model.text import MAX_ATTACHMENT_BYTES, MIB
from ace_hitl.store.files import disk


class File(NamedTuple):
    """`mode` is a whole `st_mode`. A link's content is where it points."""

    content: bytes
    mode: int

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)

    @property
    def is_executable(self) -> bool:
        return bool(self.mode & stat.S_IXUSR)


Snapshot = Mapping[str, File | None]
"""By path from the top. None is no file, though a folder may be there."""


def hash_of(file: File | None) -> str | None:
    if file is None:
        return None
    return hashlib.sha256(b"link\0" * file.is_link + file.content).hexdigest()


def folders_of(path: str) -> list[str]:
    """Those above it, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def read(top: str, paths: Iterable[str]) -> dict[str, File | None]:
    return {path: _read(top, path) for path in paths}


def differing(top: str, hashes: Mapping[str, str | None]) -> list[str]:
    """The paths that are known to have another hash now. None outside `top` is looked at."""
    found = []
    for path, expected in hashes.items():
        try:
            if ".." not in path.split("/") and hash_of(_read(top, path)) != expected:
                found.append(path)
        except HitlError:  # It is no longer a file that a proposal could change.
            found.append(path)
        except (OSError, ValueError):  # Its asker may be able to read what we cannot.
            continue
    return found


def _read(top: str, path: str) -> File | None:
    full = f"{top}/{path}"
    if not all(disk.is_real_folder(f"{top}/{folder}") for folder in folders_of(path)):
        return None
    try:
        status = os.lstat(full)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return None
    if stat.S_ISLNK(status.st_mode):
        return File(os.fsencode(os.readlink(full)), stat.S_IFLNK)
    if not stat.S_ISREG(status.st_mode):
        raise path_violation(path, "is not a regular file")
    if status.st_size > MAX_ATTACHMENT_BYTES:
        raise InvalidInputError(
            f"{path} is over the limit of {MAX_ATTACHMENT_BYTES // MIB} MiB for a file that a "
            "proposal changes. Ask for a command that changes it.",
            code="too_large",
        )
    with open(os.open(full, disk.READ), "rb") as file:
        return File(file.read(), status.st_mode)


def make(path: str, file: File, *, sync: bool, dir_fd: int | None = None) -> None:
    if file.is_link:
        os.symlink(file.content, os.fsencode(path), dir_fd=dir_fd)
    else:
        disk.write_new(path, file.content, stat.S_IMODE(file.mode), sync=sync, dir_fd=dir_fd)


@contextmanager
def _opened(top: str, folder: str, *, create: bool = False) -> Iterator[int]:
    """With no link followed: an agent could put one in a folder's place after every check."""
    fd = os.open(top, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in filter(None, folder.split("/")):
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=fd)
            parent, fd = fd, os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=fd)
            os.close(parent)
        yield fd
    except OSError as error:
        if not str(error.filename).startswith("/"):
            error.filename, error.filename2 = f"{top}/{folder}".rstrip("/"), None
        raise
    finally:
        os.close(fd)


def _remove(top: str, path: str, remove: Callable[..., None]) -> None:
    folder, name = os.path.split(path)
    with _opened(top, folder) as fd:
        remove(name, dir_fd=fd)


def replace(top: str, files: Snapshot, tag: str) -> None:
    """Each file is at all times the old one or the new one.

    All are written under a temporary name before any is touched, so that a full disk or a closed
    folder nearly always stops this before it has changed anything.
    """
    staged: dict[str, str] = {}
    folders = {above for path in files for above in ("", *folders_of(path))}
    new_folders = [folder for folder in folders if not disk.is_real_folder(f"{top}/{folder}")]
    try:
        for path, file in files.items():
            if file:
                staged[path] = _nearest_folder(top, path)
                with _opened(top, staged[path]) as fd:
                    make(_temporary(path, tag), file, sync=True, dir_fd=fd)
        for path in files.keys() - staged.keys():
            _remove(top, path, os.unlink)
            _prune(top, path)
        for path, near in staged.items():
            folder, name = os.path.split(path)
            with _opened(top, near) as source, _opened(top, folder, create=True) as target:
                if disk.is_real_folder(f"{top}/{path}"):
                    os.rmdir(name, dir_fd=target)
                os.rename(_temporary(path, tag), name, src_dir_fd=source, dst_dir_fd=target)
    except BaseException:
        discard_temporaries(top, staged, tag)
        for folder in sorted(new_folders, reverse=True):
            with suppress(OSError):
                _remove(top, folder, os.rmdir)
        raise
    for folder in filter(disk.is_real_folder, (f"{top}/{folder}" for folder in folders)):
        disk.sync_folder(folder)


def discard_temporaries(top: str, paths: Iterable[str], tag: str) -> None:
    for path in paths:
        for folder in ("", *folders_of(path)):
            with suppress(OSError):
                _remove(top, os.path.join(folder, _temporary(path, tag)), os.unlink)


def _temporary(path: str, tag: str) -> str:
    """Always the same name, so that one left by a killed process can be found."""
    return f".ace-hitl-{tag}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}"


def _nearest_folder(top: str, path: str) -> str:
    nearest = ""
    for folder in folders_of(path):
        if not disk.is_real_folder(f"{top}/{folder}"):
            break
        nearest = folder
    return nearest


def _prune(top: str, path: str) -> None:
    """As git does, remove the folders that a deletion has left empty, but not the current one."""
    with suppress(OSError):
        for folder in reversed(folders_of(path)):
            if os.path.samefile(f"{top}/{folder}", "."):
                break
            _remove(top, folder, os.rmdir)
