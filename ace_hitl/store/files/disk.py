"""The one way that bytes get to disk and back.

A write goes to a temporary name, is synced, is renamed into place, and then its folder is synced.
So a reader sees the old file or the new one, and what was acknowledged survives a power cut.
Locks are `flock`s on files that are never renamed; the kernel frees them when their holder dies.

No link is followed at the last step of a path. In an `Area` none is followed on the way either: a
change is made relative to its open folder, so swapping that for a link cannot lead it outside.
What is made here is private to its user, unless its area was shared on purpose.
"""

import errno
import fcntl
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import cache

from ace_hitl.model.errors import BrokenFileError, HitlError, NoAccessError, StorageError
from ace_hitl.model.text import MAX_FILE_BYTES, MIB
from ace_hitl.store.files.names import DEFAULT_ROOT, STATE

FILE_MODE, FOLDER_MODE = 0o600, 0o700
USUAL = -1
"""In place of a mode: what the umask allows, for a project's file that is meant for git."""

SECTOR = 512
TEMPORARY = ".tmp-"
READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
"""Without O_NONBLOCK, a named pipe in place of a file would hang its reader."""
_SEARCH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY
_FULL_SYNC: int | None = getattr(fcntl, "F_FULLFSYNC", None)


def explain(error: OSError | HitlError, folder: str) -> HitlError:
    """Turn one of the system's errors in `folder` into ours."""
    if isinstance(error, HitlError):
        return error
    cause = f"{error.strerror}: {error.filename or folder}"
    if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
        return NoAccessError(f"{cause}. Allow access to {folder}.")
    return StorageError(f"{cause}. Fix that, then run the command again.")


@contextmanager
def explained(folder: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise explain(error, folder) from error


def temporary_in(folder: str) -> str:
    return f"{folder}/{TEMPORARY}{os.getpid()}-{os.urandom(4).hex()}"


def read_text(
    path: str, limit: int = MAX_FILE_BYTES, encoding: str = "utf-8"
) -> tuple[str, os.stat_result]:
    """A file's text, with its own line ends, and its status when it was opened. The default keeps
    a BOM, for whoever writes the text back."""
    try:
        fd = os.open(path, READ)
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
        return data.decode(encoding), status
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BrokenFileError("is not UTF-8; save it as UTF-8", line, path) from None


def read_if_there(path: str, limit: int = MAX_FILE_BYTES, encoding: str = "utf-8") -> str | None:
    try:
        return read_text(path, limit, encoding)[0]
    except (FileNotFoundError, NotADirectoryError):
        return None


class Area:
    """A store, or our folder in git's: one whose folders an agent may swap for links.

    From `top` down no link is followed, but for one that leads to `root` itself. If `is_strict`,
    that leads out of `top` only to a store that is there already.
    """

    def __init__(self, root: str, top: str, common: str | None = None, *, is_strict: bool = True):
        self.root, self.top, self.common, self.is_strict = root, top, common, is_strict

    def protect(self) -> "Area":
        """From now on, for every change that this module makes below `root`."""
        _areas[self.root] = self
        return self

    def _is_inside(self, path: str) -> bool:
        return path.startswith(f"{self.top}/")

    def _refusal(self) -> OSError:
        return PermissionError(errno.EPERM, "A link or a setting leads out to no store", self.root)

    def open(self) -> int:
        if self._is_inside(self.root):
            with suppress(NotADirectoryError):
                return _descend(None, self.top, self.root)
        if self._is_inside(real := os.path.realpath(self.root)):
            return _descend(None, self.top, real)
        fd = os.open(self.root, _SEARCH)
        if self.is_strict and not os.access(STATE, os.F_OK, dir_fd=fd, effective_ids=True):
            os.close(fd)
            raise self._refusal()
        return fd

    def open_below(self, folder: str) -> int:
        """If the system says that the open folder lies just there, that saves a walk."""
        fd = None
        try:
            if self._is_inside(self.root):
                fd = os.open(folder, _SEARCH)
                if os.readlink(f"/proc/self/fd/{fd}") == folder:
                    return fd
        except OSError:
            pass  # There is no /proc, or the walk will name the fault.
        if fd is not None:
            os.close(fd)
        return _descend(self.open(), self.root, folder)

    def make(self) -> bool:
        """Its parents are not ours alone, so they get the usual rights."""
        if os.path.lexists(self.root):
            return _found(self.root, os.path.isdir(self.root))
        parent, name = os.path.split(self.root)
        if self._is_inside(f"{(real := os.path.realpath(parent))}/"):
            fd = _descend(None, self.top, real, makes=True)
        elif self.is_strict:
            raise self._refusal()
        else:
            make_path(parent, private=False)
            fd = os.open(parent, _SEARCH)
        try:
            os.mkdir(name, FOLDER_MODE, dir_fd=fd)
        except FileExistsError:
            return False
        except OSError as error:
            _name_in(error, self.root)
            raise
        finally:
            os.close(fd)
        self._set_rights(is_new=True)
        sync_folder(parent)
        return True

    def tighten(self) -> None:
        """Close what an earlier release, the Ruby tool or git left open. Once the root is closed,
        this costs one `stat`."""
        with suppress(OSError):
            status = os.stat(self.root)
            is_open = status.st_mode & 0o077 and status.st_uid == os.geteuid()
            if is_open and not self.shared_mode(status):
                self._set_rights(is_new=False)

    def _is_ours(self, fd: int) -> bool:
        """A link or a setting could name any folder, and only a store is ours to close."""
        real = os.path.realpath(self.root)
        if not os.path.samestat(os.fstat(fd), os.lstat(real)):
            return False
        if real == self.root and (self.top == self.common or real.endswith(f"/{DEFAULT_ROOT}")):
            return True
        marks = [STATE] if self._is_inside(real) else [STATE, ".gitignore"]
        is_above = f"{self.top}/".startswith(f"{real.rstrip('/')}/")
        return not is_above and set(marks) <= set(os.listdir(fd))

    def shared_mode(self, status: os.stat_result) -> int | None:
        """The mode of the folders below, if the root with this status is shared."""
        if not status.st_mode & 0o077:
            return None
        from ace_hitl.store.files.sharing import is_shared

        # In a sticky folder each user's files are meant to stay their own.
        kept = 0o2755 if status.st_mode & stat.S_ISVTX else 0o2777
        return status.st_mode & kept if is_shared(self.root, status) else None

    def _set_rights(self, *, is_new: bool) -> None:
        from ace_hitl.store.files import sharing

        mode = sharing.repository_mode(self.common)
        if self.top != self.common:
            mode &= ~0o022  # No effect runs from a store that others can write.
        if is_new and mode == FOLDER_MODE:
            return
        with suppress(OSError), ExitStack() as stack:
            stack.callback(os.close, found := self.open())
            stack.callback(os.close, fd := os.open(".", os.O_RDONLY, dir_fd=found))
            if (is_new and not os.listdir(fd)) or self._is_ours(fd):
                if self.common and mode != FOLDER_MODE:
                    with suppress(PermissionError):
                        os.fchown(fd, -1, os.stat(self.common).st_gid)
                os.fchmod(fd, mode)
                # Some file systems ignore that, and would be walked by every command.
                if os.fstat(fd).st_mode & 0o077 == mode & 0o077:
                    sharing.restrict(fd, mode)


_areas: dict[str, Area] = {}


def _area_of(folder: str) -> Area | None:
    while folder and folder not in _areas:
        folder = folder.rpartition("/")[0]
    return _areas.get(folder)


def _descend(fd: int | None, start: str, end: str, *, makes: bool = False) -> int:
    """Open the folder `end` from `start`, following no link. An `fd` of `start` is used up."""
    fd = os.open(start, _SEARCH) if fd is None else fd
    for name in filter(None, end[len(start) :].split("/")):
        parent, start = fd, f"{start}/{name}"
        try:
            if makes:
                with suppress(FileExistsError):
                    os.mkdir(name, 0o755, dir_fd=parent)
                    sync_folder(os.path.dirname(start))
            fd = os.open(name, _SEARCH | os.O_NOFOLLOW, dir_fd=parent)
        except OSError as error:
            if error.errno in (errno.ELOOP, errno.ENOTDIR):
                raise NotADirectoryError(errno.ENOTDIR, "Not a real folder", start) from None
            error.filename = start
            raise
        finally:
            os.close(parent)
    return fd


def _name_in(error: BaseException | None, path: str) -> None:
    """A call that is relative to a descriptor knows only the last name."""
    if isinstance(error, OSError) and error.filename and "/" not in str(error.filename):
        error.filename = path


class _Entry:
    """A path as a name in an open folder, which nobody can swap any more. Outside an area, the
    name is the whole path."""

    def __init__(self, path: str, dir_fd: int | None = None):
        self._path, self.name, self.fd = path, path, dir_fd
        self._area: Area | None = None

    def __enter__(self) -> "_Entry":
        folder, _, name = self._path.rpartition("/")
        if self.fd is None and (area := _area_of(folder)):
            self._area, self.name, self.fd = area, name, area.open_below(folder)
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self._area and self.fd is not None:
            os.close(self.fd)
            _name_in(error, self._path)

    def shared(self) -> tuple[int, int] | None:
        """The mode of a shared area's folders, and their group."""
        if self._area and (mode := self._area.shared_mode(status := os.stat(self._area.root))):
            return mode, status.st_gid
        return None

    def beside(self, path: str) -> str:
        return path if self.fd is None else os.path.basename(path)

    def share(self, fd: int, mode: int) -> None:
        if shared := self.shared():
            with suppress(PermissionError):  # It is another's, or we are not of that group.
                os.fchown(fd, -1, shared[1])
            with suppress(PermissionError):
                os.fchmod(fd, shared[0] & mode)

    def write_new(self, name: str, text: str | bytes, mode: int | None, sync: bool) -> None:
        first = FILE_MODE if mode is None else 0o644 if mode == USUAL else mode
        fd = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first, dir_fd=self.fd)
        try:
            self.share(fd, 0o666 if mode is None else first)
            if mode not in (None, USUAL):
                os.fchmod(fd, first)
            write_all(fd, text.encode(errors="surrogateescape") if isinstance(text, str) else text)
            if sync:
                sync_file(fd)
        finally:
            os.close(fd)


def write_all(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(fd, rest) :]


def write_new(
    path: str,
    text: str | bytes,
    mode: int | None = None,
    *,
    sync: bool = True,
    dir_fd: int | None = None,
) -> None:
    """With no `mode` the file is private, or in a shared area as open as that is."""
    with _Entry(path, dir_fd) as entry:
        entry.write_new(entry.name, text, mode, sync)


@contextmanager
def staged(
    path: str, text: str | bytes, mode: int | None = None, *, sync: bool = True
) -> Iterator[None]:
    """Replace `path` with `text` when the block ends, unless it raises."""
    folder = os.path.dirname(path)
    with _Entry(path) as entry:
        temporary = entry.beside(temporary_in(folder))
        try:
            entry.write_new(temporary, text, mode, sync)
            yield
            os.rename(temporary, entry.name, src_dir_fd=entry.fd, dst_dir_fd=entry.fd)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary, dir_fd=entry.fd)
            raise
    if sync:
        sync_folder(folder)


def write(path: str, text: str | bytes, mode: int | None = None, *, sync: bool = True) -> None:
    """Without `sync`, for what can be worked out again."""
    with staged(path, text, mode, sync=sync):
        pass


def overwrite(path: str, data: bytes, *, sync: bool = True) -> None:
    """As `write`, for a small file that keeps its length. A disk writes a sector whole, so this
    needs no new file, and no sync of the folder."""
    with suppress(FileNotFoundError, PermissionError), ExitStack() as stack:
        found = os.lstat(path)
        if stat.S_ISREG(found.st_mode) and found.st_size == len(data) <= SECTOR:
            stack.callback(os.close, fd := open_file(path, os.O_WRONLY | os.O_NONBLOCK))
            # With a second name it is also a snapshot's file, or one outside the store.
            if os.path.samestat(found, opened := os.fstat(fd)) and opened.st_nlink == 1:
                write_all(fd, data)
                if sync:
                    sync_file(fd)
                return
    write(path, data, sync=sync)


def write_once(path: str, text: str) -> bool:
    """False if the name is taken. It appears whole, so rivals agree on what it holds."""
    temporary = temporary_in(folder := os.path.dirname(path))
    try:
        write_new(temporary, text)
        link(temporary, path)  # Unlike a rename, that fails on a name that is taken.
    except FileExistsError:
        return False
    finally:
        with suppress(OSError):
            remove(temporary)
    sync_folder(folder)
    return True


def open_file(path: str, flags: int) -> int:
    with _Entry(path) as entry:
        fd = os.open(entry.name, flags | os.O_NOFOLLOW, FILE_MODE, dir_fd=entry.fd)
        if flags & os.O_CREAT:
            entry.share(fd, 0o666)
        return fd


def rename(path: str, target: str) -> None:
    with _Entry(target) as new, _Entry(path) as old:
        os.rename(old.name, new.name, src_dir_fd=old.fd, dst_dir_fd=new.fd)


def link(path: str, target: str) -> None:
    with _Entry(target) as new, _Entry(path) as old:
        os.link(old.name, new.name, src_dir_fd=old.fd, dst_dir_fd=new.fd, follow_symlinks=False)


def set_time(path: str, seconds: float) -> None:
    with _Entry(path) as entry:
        os.utime(entry.name, (seconds, seconds), dir_fd=entry.fd, follow_symlinks=False)


def remove(path: str) -> None:
    with _Entry(path) as entry:
        os.unlink(entry.name, dir_fd=entry.fd)


def remove_tree(path: str, *, ignore_errors: bool = False) -> None:
    import shutil

    with suppress(OSError) if ignore_errors else nullcontext(), _Entry(path) as entry:
        shutil.rmtree(entry.name, ignore_errors, dir_fd=entry.fd)


def remove_file_or_tree(path: str) -> None:
    (remove_tree if os.path.isdir(path) else remove)(path)


def sync_file(fd: int) -> None:
    """On macOS `fsync` leaves the bytes in the drive's cache, which a power cut empties."""
    if _FULL_SYNC is not None:
        try:
            fcntl.fcntl(fd, _FULL_SYNC)
            return
        except OSError as error:
            # A network share may not know the request. A failed write must not look like that.
            if error.errno in (errno.EIO, errno.ENOSPC, errno.EDQUOT):
                raise
    os.fsync(fd)


def sync_folder(path: str) -> None:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        sync_file(fd)
    finally:
        os.close(fd)


def sync_tree(root: str) -> None:
    """For many files at once. On macOS `sync` need not wait, so each file is handed to the drive,
    and the last step empties the drive's cache for them all."""
    if _FULL_SYNC is None:
        os.sync()
        return
    for _, _, names, folder in os.fwalk(root):
        for name in (*names, "."):
            with suppress(FileNotFoundError), ExitStack() as stack:
                if not stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
                    fd = os.open(name, READ, dir_fd=folder)
                    stack.callback(os.close, fd)
                    os.fsync(fd)
    sync_folder(root)


def make_folder(path: str, *, sync: bool = True, private: bool = True) -> bool:
    """Make one folder, or find a real one there. True if this call made it."""
    if area := _areas.get(path):
        return area.make()
    with _Entry(path) as entry:
        try:
            os.mkdir(entry.name, FOLDER_MODE if private else 0o755, dir_fd=entry.fd)
        except FileExistsError:
            return _found(path, stat.S_ISDIR(os.lstat(entry.name, dir_fd=entry.fd).st_mode))
        if entry.shared():
            fd = os.open(entry.name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=entry.fd)
            try:
                entry.share(fd, 0o2777)
            finally:
                os.close(fd)
    if sync:
        sync_folder(os.path.dirname(path))
    return True


def _found(path: str, is_folder: bool) -> bool:
    if not is_folder:
        raise StorageError(f"{path} is a link or a file. Put a real folder there.") from None
    return False


def make_below(root: str, relative: str) -> str:
    """Make the folders from `root` down. A link on the way is refused, so none leads outside."""
    if area := _area_of(path := "/".join(filter(None, (root, *relative.split("/"))))):
        with suppress(OSError):  # Nearly always they are there.
            os.close(area.open_below(path))
            return path
    for part in filter(None, relative.split("/")):
        root = f"{root}/{part}"
        make_folder(root)
    return root


def make_path(path: str, *, private: bool = True) -> None:
    """Make `path` and its parents; outside an area, those that exist may be links."""
    if not os.path.isdir(path):
        if path not in _areas:
            make_path(os.path.dirname(path), private=private)
        make_folder(path, private=private)


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def names_in(folder: str) -> list[str]:
    """Without hidden and temporary files; a missing folder has none."""
    try:
        return [name for name in os.listdir(folder) if name[0] != "."]
    except (FileNotFoundError, NotADirectoryError):
        return []


@contextmanager
def locked(path: str, flags: int = 0) -> Iterator[int]:
    fd = open_file(path, os.O_RDWR | os.O_CREAT | flags)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield fd
    finally:
        os.close(fd)


def lock_folder(path: str, *, shared: bool) -> int | None:
    """Until the descriptor is closed. It needs no right to write. None for a missing folder, which
    has nothing to guard."""
    try:
        fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(fd, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
    except BaseException:
        os.close(fd)
        raise
    return fd


@contextmanager
def folder_locked(path: str, *, shared: bool) -> Iterator[None]:
    fd = lock_folder(path, shared=shared)
    try:
        yield
    finally:
        if fd is not None:
            os.close(fd)


def is_locked(path: str) -> bool:
    try:
        fd = os.open(path, READ)
    except FileNotFoundError:
        return False
    try:
        # Shared, so that two who only look never take each other for the holder.
        return not try_lock(fd, shared=True)
    finally:
        os.close(fd)


def try_lock(fd: int, *, shared: bool = False) -> bool:
    """Take its lock if that is free. Closing `fd` gives it up."""
    try:
        fcntl.flock(fd, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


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
