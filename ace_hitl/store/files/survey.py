"""What really lies in a store. Nothing here asks the index, follows a link or writes."""

import os
import re

from ace_hitl.model.errors import BrokenFileError, HitlError
from ace_hitl.model.ids import ID_LENGTH, is_event_id
from ace_hitl.model.upkeep import Finding
from ace_hitl.store.files import disk, layout
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.names import MAIL, STATE

_OURS = re.compile(rf"{re.escape(disk.TEMPORARY)}([0-9]{{1,9}})-\w+")
_RUBYS = re.compile(rf"(?s).+{re.escape(layout.SUFFIX)}\.tmp\.([0-9]{{1,9}})")


def writer_of(name: str) -> int | None:
    """The pid in the name of a temporary file, ours or the Ruby tool's."""
    found = _OURS.fullmatch(name) or _RUBYS.fullmatch(name)
    return int(found[1]) if found else None


def broken(error: HitlError | OSError, path: str, event_id: str | None = None) -> Finding:
    if isinstance(error, BrokenFileError):
        return Finding("broken", error.path or path, error.cause, event_id, error.line)
    return Finding("broken", path, str(disk.explain(error, path)), event_id)


class Survey:
    """One walk over the events. It takes no lock, so it can miss one that moves, or see it twice.

    `temporaries` pairs each path with the event that it belongs to. `hidden` has the ids of
    folders that may yet hold an event, and `whole` says whether every folder could be read.
    """

    def __init__(self, root: str):
        self.root = root
        self.places: list[Place] = []
        self.temporaries: list[tuple[str, str | None]] = []
        self.faults: list[Finding] = []
        self.hidden: set[str] = set()
        self.whole = True
        todo = [""]
        while todo:
            todo += self._enter(todo.pop())

    def _entries(self, folder: str, event_id: str | None = None) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.faults.append(broken(error, folder, event_id))
            self.whole = False
            return []
        self.temporaries += [(e.path, event_id) for e in entries if writer_of(e.name) is not None]
        return entries

    def _enter(self, relative: str) -> list[str]:
        """Take in an event's folder, or a shelf, and give the shelf's folders."""
        shelf, _, name = relative.rpartition("/")
        event_id = _id_in(name)
        entries = self._entries(f"{self.root}/{relative}".removesuffix("/"), event_id)
        shown = [entry for entry in entries if entry.name[0] != "."]
        files = tuple(entry.name for entry in shown if entry.name.endswith(layout.SUFFIX))
        if files and layout.names_an_event(name, files):
            self.places.append(Place(self.root, shelf, name, files))
            return []
        for entry in shown:
            if entry.name in files:
                self.hidden.add(entry.name[:ID_LENGTH])
                self.faults.append(Finding("broken", entry.path, layout.STRAY, _id_in(entry.name)))
        if event_id and any(writer_of(e.name) is not None or e.is_file() for e in entries):
            self.hidden.add(event_id)  # An editor may be saving, or have left the only copy.
        for entry in shown:
            if entry.is_symlink() and (linked := _id_in(entry.name)):
                self.hidden.add(linked)
                cause = "is a symbolic link, so no command sees it; put the folder itself there"
                self.faults.append(Finding("broken", entry.path, cause, linked))
            elif entry.is_symlink() and entry.is_dir():
                self.whole = False
        below = (entry.name for entry in shown if entry.is_dir(follow_symlinks=False))
        return [f"{relative}/{name}".lstrip("/") for name in below]

    def _folders_in(self, name: str) -> list[os.DirEntry[str]]:
        """Those in one of our own hidden folders."""
        top = f"{self.root}/{name}"
        if os.path.lexists(top) and not disk.is_real_folder(top):
            self.faults.append(_not_a_folder(top, None))
            return []
        folders = []
        for entry in self._entries(top):
            if entry.is_dir(follow_symlinks=False):
                folders += [entry] if writer_of(entry.name) is None else []
            elif name == STATE and is_event_id(entry.name):
                self.faults.append(_not_a_folder(entry.path, entry.name))
        return folders

    def states(self) -> dict[str, list[str]]:
        """The names in each event's state folder."""
        states = {}
        for folder in self._folders_in(STATE):
            event_id = folder.name if is_event_id(folder.name) else None
            names = [entry.name for entry in self._entries(folder.path, event_id)]
            if event_id:
                states[event_id] = names
        return states

    def mailboxes(self) -> list[str]:
        """The mailboxes that are not empty."""
        return [folder.name for folder in self._folders_in(MAIL) if self._entries(folder.path)]


def _id_in(name: str) -> str | None:
    named = is_event_id(name[:ID_LENGTH]) and name[ID_LENGTH : ID_LENGTH + 1] == "-"
    return name[:ID_LENGTH] if named else None


def _not_a_folder(path: str, event_id: str | None) -> Finding:
    return Finding("broken", path, "is a link or a file; put a real folder there", event_id)
