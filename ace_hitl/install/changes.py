"""Edits to many files, gathered in memory and then made together.

Every file is read and checked before any is written, and every new text is on disk before the
first is renamed into place. So a bad file, or a folder that is closed to us, changes nothing.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ace_hitl.install.document import BadSettingsError, Document
from ace_hitl.install.hosts import Place
from ace_hitl.install.json_document import JsonDocument
from ace_hitl.install.toml_document import TomlDocument
from ace_hitl.model.errors import BrokenFileError, ConflictError
from ace_hitl.model.text import MIB
from ace_hitl.model.upkeep import SetupStep
from ace_hitl.store.files import disk
from ace_hitl.system.privileges import acting_as

# Claude Code keeps its history beside the user's servers.
_LIMIT = 64 * MIB
_PRIVATE = ".claude.json"


class File:
    """`old` is its text now, and `new` the text to write. None means that there is no file."""

    def __init__(self, place: Place, path: str):
        self.place, self.path = place, path
        with self.as_owner():
            self.target, self.is_link = os.path.realpath(path), os.path.islink(path)
            self.old = self.new = self.on_disk()
        self.kept = self.reported = False

    @contextmanager
    def as_owner(self) -> Iterator[None]:
        with acting_as(self.place.owner), disk.explained(os.path.dirname(self.path)):
            yield

    def on_disk(self) -> str | None:
        try:
            return disk.read_if_there(self.target, _LIMIT)
        except BrokenFileError as error:
            raise BadSettingsError(self.path, error.line, error.cause) from None

    def document(self, allows_comments: bool = False) -> Document:
        if self.path.endswith(".toml"):
            return TomlDocument(self.path, self.new or "")
        return JsonDocument(self.path, self.new or "", allows_comments=allows_comments)

    def step(self) -> SetupStep:
        if self.new == self.old:
            return SetupStep(self.path, "kept" if self.kept else "unchanged")
        if self.new is None:
            return SetupStep(self.path, "removed")
        return SetupStep(self.path, "created" if self.old is None else "updated")


class Changes:
    def __init__(self) -> None:
        self._files: dict[str, File] = {}

    def file(self, place: Place, path: str) -> File:
        """Links that lead to one file share one."""
        with acting_as(place.owner):
            target = os.path.realpath(path)
        if target not in self._files:
            self._files[target] = File(place, path)
        return self._files[target]

    def report(self, place: Place, path: str) -> File:
        file = self.file(place, path)
        file.reported = True
        return file

    def reported(self, place: Place | None = None) -> list[File]:
        return [f for f in self._files.values() if f.reported and place in (None, f.place)]

    def steps(self) -> list[SetupStep]:
        return [f.step() for f in self.reported() if f.old is not None or f.new is not None]

    def make(self) -> None:
        changed = [file for file in self._files.values() if file.new != file.old]
        with ExitStack() as on_failure:
            staged = [_stage(file, on_failure) for file in changed]
            for file in changed:
                with file.as_owner():
                    if file.on_disk() not in (file.old, file.new):
                        raise ConflictError(f"{file.path} was saved meanwhile. Try again.")
            for file, temporary in zip(changed, staged, strict=True):
                _publish(file, temporary)
            on_failure.pop_all()


def _stage(file: File, on_failure: ExitStack) -> str | None:
    folder = os.path.dirname(file.target)
    with file.as_owner():
        if file.new is None:
            if not os.access(folder, os.W_OK, effective_ids=True):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES), file.path)
            return None
        temporary = disk.temporary_in(folder)
        on_failure.callback(_remove_temporary, file, temporary)
        disk.make_path(folder, private=False)
        mode = 0o600 if file.path.endswith(_PRIVATE) else disk.USUAL
        if file.old is not None:
            mode = stat.S_IMODE(os.stat(file.target).st_mode)
        disk.write_new(temporary, file.new, mode)
    return temporary


def _publish(file: File, temporary: str | None) -> None:
    with file.as_owner():
        if temporary:
            os.rename(temporary, file.target)
            disk.sync_folder(os.path.dirname(file.target))
        else:
            os.unlink(file.target)
            _remove_empty_folders(file)


def _remove_temporary(file: File, temporary: str) -> None:
    with acting_as(file.place.owner):
        with suppress(OSError):
            os.unlink(temporary)
        _remove_empty_folders(file)


def _remove_empty_folders(file: File) -> None:
    """Stops at a link, and at the first folder that holds anything."""
    folder, roots = os.path.dirname(file.path), file.place.roots()
    with suppress(OSError):
        while folder not in roots and any(folder.startswith(f"{root}/") for root in roots):
            os.rmdir(folder)
            folder = os.path.dirname(folder)
