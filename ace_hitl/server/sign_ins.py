"""Browsers' sign-ins. Each has a random key, and holds only while the server keeps its hash.

The hash is under the server's own secret, so a new token or secret key ends them all.
"""

import hmac
import os
import time
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from typing import NamedTuple, Protocol

from ace_hitl.store.files import disk
from ace_hitl.workspace.team import Authenticated, Team

_LIFE_S = 30 * 24 * 3600


class SignIn(NamedTuple):
    """On a team server, `auth` is what its token gives."""

    key: str
    auth: Authenticated | None = None


class SignIns(Protocol):
    def begin(self, auth: Authenticated | None) -> SignIn: ...

    def find(self, key: str) -> SignIn | None: ...

    def end(self, sign_in: SignIn) -> None: ...


def _hash(secret: bytes, key: str) -> str:
    return hmac.digest(secret, key.encode(errors="replace"), "sha256").hex()


class FileSignIns:
    """An empty file for each. Where none can be written, one lasts as long as the process."""

    def __init__(self, token: str, warn: Callable[[str], None]):
        self._secret, self._warn = token.encode(), warn
        self._folder = os.path.expanduser("~/.ace/hitl/sign-ins")
        self._unsaved: dict[str, float] = {}

    def _path(self, key: str) -> str:
        return f"{self._folder}/{_hash(self._secret, key)}"

    def begin(self, auth: Authenticated | None) -> SignIn:
        path = self._path(key := token_hex(32))
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            for name in os.listdir(self._folder):
                if not self._lasts(old := f"{self._folder}/{name}"):
                    with suppress(OSError):
                        os.unlink(old)
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        except OSError as error:
            self._unsaved[path] = time.time()
            self._warn(f"{self._folder}: {error.strerror}. A sign-in ends when this server stops.")
        return SignIn(key)

    def _lasts(self, path: str) -> bool:
        with suppress(OSError):
            return time.time() - (self._unsaved.get(path) or os.stat(path).st_mtime) < _LIFE_S
        return False

    def find(self, key: str) -> SignIn | None:
        return SignIn(key) if self._lasts(self._path(key)) else None

    def end(self, sign_in: SignIn) -> None:
        if not self._unsaved.pop(path := self._path(sign_in.key), None):
            with disk.explained(self._folder), suppress(FileNotFoundError):
                os.unlink(path)
                disk.sync_folder(self._folder)


class TeamSignIns:
    def __init__(self, team: Team):
        from ace_hitl.store.postgres import accounts

        self._team, self._accounts = team, accounts
        self._secret = team.database.key().derived("sign-ins")

    def begin(self, auth: Authenticated | None) -> SignIn:
        assert auth
        key_hash = _hash(self._secret, key := token_hex(32))
        self._accounts.sign_in(self._team.database, key_hash, auth.token_hash, _LIFE_S)
        return SignIn(key, auth)

    def find(self, key: str) -> SignIn | None:
        team = self._team
        with team.database.transaction():  # Which a restored database refuses.
            token_hash = self._accounts.signed_in(team.database, _hash(self._secret, key))
            auth = (team.cached(token_hash) or team.look_up(token_hash)) if token_hash else None
        return SignIn(key, auth) if auth else None

    def end(self, sign_in: SignIn) -> None:
        assert sign_in.auth
        key_hash = _hash(self._secret, sign_in.key)
        self._accounts.sign_out(self._team.database, sign_in.auth.project.name, key_hash)
