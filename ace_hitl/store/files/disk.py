"""The one way that bytes get to disk and back.

A write goes to a temporary name, is synced, is renamed into place, and then its folder is synced.
So a reader sees the old file or the new one, and what was acknowledged survives a power cut.
Locks are `flock`s on files that are never renamed; the kernel frees them when their holder dies.
No link is followed at the last step of a path, and nothing made here is writable by others.
"""

import errno
import fcntl
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

from ace_hitl.model.errors import BrokenFileError, HitlError, NoAccessError, StorageError
from ace_hitl.model.text import MAX_FILE_BYTES, MIB

FILE_MODE, FOLDER_MODE = 0o644, 0o755
TEMPORARY = ".tmp-"


def explain(error: OSError | HitlError, folder: str) -> HitlError:
    """Turn one of the system's errors in `folder` into ours."""
    if isinstance(error, HitlError):
        return error
    cause = f"{error.strerror}: {error.filename or folder}"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return NoAccessError(f"{cause}. Allow access to {folder}.")
    return StorageError(f"{cause}. Mend that, then run the command again.")


@contextmanager
def explained(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise explain(error, folder) from error


def temporary_in(folder: str) -> str:
    return f"{folder}/{TEMPORARY}{os.getpid()}-{os.urandom(4).hex()}"


def read_text(path: str, limit: int = MAX_FILE_BYTES) -> tuple[str, os.stat_result]:
    """A file's text, with any BOM and its own line ends, and its status when it was opened."""
    try:
        # Without O_NONBLOCK, a named pipe in place of the file would hang the reader.
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        raise BrokenFileError("is a symbolic link; put the file itself there", path=path) from None
    try:
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode):
            raise BrokenFileError("is not a regular file", path=path)
        if status.st_size > limit:
            raise BrokenFileError(f"is over the limit of {limit // MIB} MiB", path=path)
        data = os.read(fd, status.st_size)
    finally:
        os.close(fd)
    try:
        return data.decode(), status
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BrokenFileError("is not UTF-8; save it as UTF-8", line, path) from None


def read_if_there(path: str, limit: int = MAX_FILE_BYTES) -> str | None:
    try:
        return read_text(path, limit)[0]
    except (FileNotFoundError, NotADirectoryError):
        return None


def write_new(
    path: str,
    text: str | bytes,
    mode: int | None = None,
    *,
    sync: bool = True,
    dir_fd: int | None = None,
) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(
        os.open(path, flags, FILE_MODE if mode is None else mode, dir_fd=dir_fd), "wb"
    ) as file:
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        file.write(text.encode(errors="surrogateescape") if isinstance(text, str) else text)
        file.flush()
        if sync:
            os.fsync(file.fileno())


@contextmanager
def staged(path: str, text: str, mode: int | None = None, *, sync: bool = True) -> Iterator[None]:
    """Replace `path` with `text` when the block ends, unless it raises."""
    folder = os.path.dirname(path)
    temporary = temporary_in(folder)
    try:
        write_new(temporary, text, mode, sync=sync)
        yield
        os.rename(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if sync:
        sync_folder(folder)


def write(path: str, text: str, mode: int | None = None, *, sync: bool = True) -> None:
    """Without `sync`, for what can be worked out again."""
    with staged(path, text, mode, sync=sync):
        pass


def sync_folder(path: str) -> None:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(fd)
    finally:
        os.close(fd)


def make_folder(path: str) -> bool:
    """Make one folder, or find a real one there. True if this call made it."""
    try:
        os.mkdir(path, FOLDER_MODE)
    except FileExistsError:
        if not stat.S_ISDIR(os.lstat(path).st_mode):
            raise StorageError(f"{path} is a link or a file. Put a real folder there.") from None
        return False
    sync_folder(os.path.dirname(path))
    return True


def make_below(root: str, relative: str) -> str:
    """Make the folders from `root` down. A link on the way is refused, so none leads outside."""
    for part in filter(None, relative.split("/")):
        root = f"{root}/{part}"
        make_folder(root)
    return root


def make_path(path: str) -> None:
    """Make `path` and its parents; those that exist may be links."""
    if not os.path.isdir(path):
        make_path(os.path.dirname(path))
        make_folder(path)


def names_in(folder: str) -> list[str]:
    """Without hidden and temporary files; a missing folder has none."""
    try:
        return [name for name in os.listdir(folder) if name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return []


@contextmanager
def locked(path: str, flags: int = 0) -> Iterator[int]:
    fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | flags, FILE_MODE)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield fd
    finally:
        os.close(fd)


@contextmanager
def folder_locked(path: str, *, shared: bool) -> Iterator[None]:
    """Needs no right to write. A missing folder has nothing to guard."""
    try:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        yield
        return
    try:
        fcntl.flock(fd, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


def is_locked(path: str) -> bool:
    try:
        fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except FileNotFoundError:
        return False
    try:
        # Shared, so that two who only look never take each other for the holder.
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(fd)
    return False


def version_of(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def version_at(path: str) -> tuple[int, int, int] | None:
    try:
        return version_of(os.lstat(path))
    except OSError:
        return None


@cache
def user_name(uid: int) -> str:
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)
