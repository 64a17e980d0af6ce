"""One host's parts in one place: its hooks, the server and the skills.

Undoing removes whatever container our entries leave empty. One that was empty before we came,
such as `"allow": []`, must stay, so a memo in git's folder lists those until then. It also
lists the permissions that the user had given to a server entry of their own, and the servers that
were moved under `mcpServers`.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ace_hitl.install import hook_entries, project, server_entry
from ace_hitl.install.changes import Changes, File
from ace_hitl.install.document import Document
from ace_hitl.install.hook_entries import Approvals
from ace_hitl.install.hosts import CLAUDE, HOSTS, PROGRAM, Host, Keys, Place
from ace_hitl.model.errors import HitlError
from ace_hitl.model.upkeep import HookState


class Installer:
    def __init__(self, changes: Changes, place: Place, host: Host):
        self._changes, self.place, self.host = changes, place, host
        self.files = place.files(host)

    def _read(self, path: str) -> Document:
        return self._changes.file(self.place, path).document(self.host.allows_comments)

    def settings(self) -> Document:
        return self._read(self.files.hooks)

    def servers(self) -> Document:
        return self._read(self.files.server)

    def is_mentioned(self) -> bool:
        """Whether its files name us at all. They need not be valid."""
        texts = (self._changes.file(self.place, path).new or "" for path in self.files[:2])
        return any(PROGRAM in text.replace("_", "-") for text in texts)

    def is_set_up(self) -> bool:
        """If a file cannot be read it counts as set up, so that what it may need stays."""
        with suppress(HitlError):
            return self.is_mentioned() and {self.hooks(), self.server()} != {"not-installed"}
        return True

    def hooks(self) -> HookState:
        return hook_entries.state_of(self.settings(), self.host)

    def approvals(self) -> Approvals | None:
        return hook_entries.approvals_in(self.settings(), self.host)

    def server(self) -> HookState:
        return server_entry.state_of(self.servers(), self.host)

    def has_skill(self) -> bool:
        return all(file.new is not None for file, _ in self._skills(optional=False))

    def add_hooks(self, approvals: Approvals | None) -> None:
        with self._editing(self.files.hooks) as (document, spare):
            hook_entries.install(document, self.host, approvals, spare)

    def remove_hooks(self) -> None:
        with self._editing(self.files.hooks) as (document, spare):
            hook_entries.uninstall(document, self.host, spare)

    def add_server(self) -> None:
        was_the_users = self.server() == "outdated"
        with self._editing(self.files.server) as (document, spare):
            server_entry.nest(document, spare)
            server_entry.install(document, self.host)
        if self.host is CLAUDE:
            with self._editing(self.files.hooks) as (document, spare):
                spare += server_entry.permits_in(document) if was_the_users else []
                server_entry.permit(document, in_project=bool(self.place.checkout))

    def remove_server(self) -> None:
        with self._editing(self.files.server) as (document, spare):
            server_entry.uninstall(document, self.host, spare)
            server_entry.flatten(document, spare)
        if self.host is CLAUDE:
            with self._editing(self.files.hooks) as (document, spare):
                server_entry.revoke(document, spare, in_project=bool(self.place.checkout))

    def add_skills(self, *, optional: bool = False, force: bool = False) -> None:
        """An optional one that is there already is brought up to date."""
        wanted = self._skills(optional=optional)
        for file, text in self._skills():
            if file.new is None and (file, text) not in wanted:
                continue
            file.reported = True
            file.kept = file.new is not None and project.is_edited(file.new, text) and not force
            if file.new is None or not (file.kept or project.is_same(file.new, text)):
                file.new = text

    def remove_skills(self) -> None:
        """Those of `init --skills` stay, and so do those that another host still reads."""
        workflow = f"{self.place.top}/{project.SHARED_WORKFLOW}"
        asked_for = self._changes.file(self.place, workflow).new is not None
        shared = [file for other in self._others() for file, _ in other._skills()]
        for file, text in self._skills():
            file.reported = True
            if file.new is not None and not (asked_for or file.is_link or file in shared):
                file.kept = project.is_edited(file.new, text)
                file.new = file.new if file.kept else None

    def _others(self) -> list["Installer"]:
        """The other hosts that are set up here."""
        every = (Installer(self._changes, self.place, host) for host in HOSTS)
        return [other for other in every if other.host is not self.host and other.is_set_up()]

    def _skills(self, *, optional: bool = True) -> list[tuple[File, str]]:
        shipped = project.skill_files(self.files.skills, optional=optional)
        return [(self._changes.file(self.place, path), text) for path, text in shipped.items()]

    @contextmanager
    def _editing(self, path: str) -> Iterator[tuple[Document, list[Keys]]]:
        file, document = self._changes.report(self.place, path), self._read(path)
        git_dir = self.place.checkout and self.place.checkout.git_dir
        folder = git_dir or f"{self.place.top}/.ace/hitl"
        memo = self._changes.file(self.place, f"{folder}/{PROGRAM}-setup.json")
        name, spares = os.path.relpath(path, self.place.top), _spares_in(memo.new)
        before, spare = document.text, spares.get(name, [])
        empties = document.empties() if file.new is not None else []
        yield document, spare
        if document.text == before:
            return
        now_empty = document.empties()
        filled = [keys for keys in dict.fromkeys(spare + empties) if keys not in now_empty]
        spares[name] = filled if PROGRAM in document.text else []
        spares = {name: keys for name, keys in spares.items() if keys}
        memo.new = f"{json.dumps(spares)}\n" if spares else None
        only_ours = document.is_blank and () not in spare and not file.is_link
        file.new = None if only_ours else document.text


def _spares_in(memo: str | None) -> dict[str, list[Keys]]:
    with suppress(ValueError, TypeError, AttributeError):
        return {name: list(map(tuple, keys)) for name, keys in json.loads(memo or "{}").items()}
    return {}
