"""A team's database, and workspaces whose one store is a project in it. It needs the extra."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from typing import NamedTuple

from ace_hitl.lifecycle.secrets import LIFETIME_S
from ace_hitl.model.errors import HitlError, StorageError, missing_extra
from ace_hitl.model.team import Member, Project
from ace_hitl.system import keys
from ace_hitl.workspace.workspace import Caller, Workspace

_SWEEP_EVERY_S = 20


class Authenticated(NamedTuple):
    """A valid token's owner and project."""

    member: Member
    project: Project
    token_hash: str


class Team:
    """`local` is the process's own place, whose settings hold for every project."""

    def __init__(self, url: str, local: Workspace, *, recovering: bool = False):
        if not all(map(find_spec, ("psycopg", "psycopg_pool", "cryptography"))):
            raise missing_extra("postgres", "'psycopg[binary,pool]' cryptography", "--database")
        import logging

        from ace_hitl.store.postgres.database import Database
        from ace_hitl.store.postgres.encryption import SecretKey
        from ace_hitl.store.postgres.listener import Listener

        logging.getLogger("psycopg").setLevel(logging.CRITICAL)  # Our errors say the same.
        key = cache(lambda: SecretKey(keys.load(keys.SECRET_KEY, local.warn)))
        self.local, self.database = local, Database(url, key, recovering=recovering)
        self.listener = Listener(self.database, local.warn)
        self.listener.on_wakeup.append(self._on_notification)
        self._by_token: dict[str, Authenticated] = {}
        self.leader_duties: set[str] = set()
        """Which of the duties `alerts` and `slack` this server does now."""
        self.on_accounts_changed: list[Callable[[], None]] = []

    def serve(self) -> None:
        """For the life of the process."""
        from ace_hitl.store.postgres import maintenance

        if maintenance.is_unknown_key(self.database):
            self.local.warn(
                "Another server has used this database with a different secret key, so neither can "
                "read the other's secrets or sign-ins. Give all the same ACE_HITL_SECRET_KEY."
            )
        self.listener.start()

        def sweep() -> None:
            while True:
                with suppress(HitlError):
                    maintenance.sweep(self.database, LIFETIME_S)
                time.sleep(_SWEEP_EVERY_S)

        threading.Thread(target=sweep, daemon=True, name="sweep").start()

    def require_listening(self) -> None:
        """This never blocks."""
        if not self.listener.connected.is_set():
            cause = self.listener.refusal or "The server's database is unavailable."
            raise StorageError(cause, code="unavailable")

    def require_ready(self) -> None:
        from ace_hitl.store.postgres.database import CHECK

        self.require_listening()
        self.database.run(CHECK)

    def cached(self, token_hash: str) -> Authenticated | None:
        """This never blocks. Nothing is cached while a revocation could be missed."""
        return self._by_token.get(token_hash)

    def look_up(self, token_hash: str) -> Authenticated | None:
        from ace_hitl.store.postgres import accounts

        by_token, is_listening = self._by_token, self.listener.connected.is_set()
        with self.database.transaction():  # Which a restored database refuses.
            if not (found := accounts.holder(self.database, token_hash)):
                return None
        held = Authenticated(*found, token_hash)
        if is_listening:  # A notification meanwhile has put another map in this one's place.
            by_token[token_hash] = held
        return held

    def _on_notification(self, notification: tuple[str, str] | None) -> None:
        from ace_hitl.store.postgres.accounts import ACCOUNTS_CHANGED

        if notification is None or notification[1] == ACCOUNTS_CHANGED:
            self._by_token = {}
            for callback in self.on_accounts_changed:
                callback()

    def workspace(self, project: Project, caller: Caller, warn: Callable[[str], None]) -> Workspace:
        """A caller with no role is the process itself, which may do anything in the project."""
        from ace_hitl.workspace.project import ProjectStores

        rules = self.local.rules._replace(
            changes=lambda *_: None, hand_edits=False, approvers=project.approvers
        )
        stores = partial(ProjectStores, self.database, self.listener, project)
        return self.local.derive(caller=caller, warn=warn, rules=rules, stores=stores)

    def open_project(self, name: str, caller: Caller, warn: Callable[[str], None]) -> Workspace:
        """For a caller with no token. It has the project's approvers as they are now."""
        from ace_hitl.store.postgres import accounts

        [project] = accounts.projects(self.database, name) or [Project(name)]
        return self.workspace(project, caller, warn)
