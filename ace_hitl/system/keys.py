"""A server's own token and its secret key: from a variable, or else from a file that it makes."""

import os
import re
import stat
from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.model.errors import InvalidInputError, NotPermittedError, StorageError
from ace_hitl.store.files import disk
from ace_hitl.system.proof_store import make_own_folder

KEY_LENGTH, _SHORTEST_SAFE = 64, 16


class Credential(NamedTuple):
    what: str
    variable: str
    file: str


TOKEN = Credential("token", "ACE_HITL_TOKEN", "~/.ace/hitl/token")
METRICS_TOKEN = Credential("token for metrics", "ACE_HITL_METRICS_TOKEN", "")
SECRET_KEY = Credential("secret key", "ACE_HITL_SECRET_KEY", "~/.ace/hitl/secret-key")


def load(credential: Credential, warn: Callable[[str], None]) -> str:
    """The variable is taken out of the environment, so that no effect inherits it."""
    what, variable, path = *credential[:2], os.path.expanduser(credential.file)
    if (text := os.environ.pop(variable, None)) is not None:
        source, way_out = variable, "unset it"
    else:
        text, source, way_out = _kept_in(path, credential), path, "delete it"
    if not re.fullmatch(r"[!-~]{1,1024}", text := text.strip()):
        fault = (
            "must be one word of plain ASCII, of at most 1,024 characters" if text else "is empty"
        )
        raise InvalidInputError(
            f"The {what} in {source} {fault}. Put another there, or {way_out} to have one made."
        )
    if len(text) < _SHORTEST_SAFE:
        warn(f"The {what} in {source} is easy to guess. Use {_SHORTEST_SAFE} characters or more.")
    return text


def _kept_in(path: str, credential: Credential) -> str:
    try:
        make_key(path)
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            if stat.S_IMODE(os.fstat(file.fileno()).st_mode) & 0o077:
                raise NotPermittedError(
                    f"Other users can read or change the {credential.what} in {path}. Delete it "
                    f"to have a new one made, or: chmod 600 {path}"
                )
            return file.read(4096).decode("utf-8-sig", errors="replace")
    except OSError as error:
        raise StorageError(
            f"The {credential.what} cannot be kept in {path}: {error.strerror}. Fix that, or "
            f"set {credential.variable}."
        ) from None


def make_key(path: str) -> None:
    """Unless there is one. Processes that start together get the same."""
    if not os.path.lexists(path):
        make_own_folder(os.path.dirname(path))
        disk.write_once(path, f"{os.urandom(KEY_LENGTH // 2).hex()}\n")
