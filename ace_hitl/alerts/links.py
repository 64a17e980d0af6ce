"""Links that stand for one decision on one event, as it was shown.

The key is a file of its own, because whoever signs a link need not know the server's token.
"""

import hmac
import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ace_hitl.model.errors import NotPermittedError, StorageError
from ace_hitl.store.files import disk
from ace_hitl.system.keys import KEY_LENGTH, make_key
from ace_hitl.workspace.alert_spool import AlertSpool

_LIFE_S = 12 * 3600
Signer = Callable[[str], str]


class Decision(NamedTuple):
    event_id: str
    choice: str
    digest: str


def sign(spool: AlertSpool, decision: Decision) -> str:
    with disk.explained(os.path.dirname(_key_file())):
        make_key(_key_file())
    return signed(decision, partial(_signature, spool))


def verify(spool: AlertSpool, link: str) -> Decision:
    can_be_ours = not spool.is_foreign and os.path.exists(_key_file())
    return read(link, partial(_signature, spool) if can_be_ours else None)[0]


def signed(decision: Decision, signer: Signer, *project: str) -> str:
    claim = ".".join((*decision, str(int(time.time()) + _LIFE_S), *project))
    return f"{claim}.{signer(claim)}"


def read(link: str, signer: Signer | None) -> tuple[Decision, str]:
    """With any project that it names."""
    claim, _, signature = link.rpartition(".")
    if not (link.isascii() and signer and hmac.compare_digest(signature, signer(claim))):
        raise NotPermittedError(
            "This link was not made here, or has been altered. Answer on the page.",
            code="invalid_link",
        )
    event_id, choice, digest, expires_at, *project = claim.split(".")
    if time.time() > int(expires_at):
        raise NotPermittedError("This link has expired. Answer on the page.", code="expired_link")
    return Decision(event_id, choice, digest), ".".join(project)


def key_fault() -> tuple[str, str] | None:
    """The key's file, and why it must not be used."""
    path = _key_file()
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        if status.st_mode & 0o077 or status.st_size < KEY_LENGTH:
            return path, "is open to other users, or is no key. Delete it, and a new one is made."
    return None


def _key_file() -> str:
    return os.path.expanduser("~/.ace/hitl/link-key")


def _signature(spool: AlertSpool, claim: str) -> str:
    if fault := key_fault():
        raise StorageError(" ".join(fault))
    with disk.explained(os.path.dirname(_key_file())):
        key = disk.read_text(_key_file())[0].strip()
    message = json.dumps([spool.repository, claim])
    return hmac.new(key.encode(), message.encode(), "sha256").hexdigest()
