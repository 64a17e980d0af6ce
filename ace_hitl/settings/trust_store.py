"""`~/.ace/hitl/trusted/`: what the user has agreed to in each project's files.

It holds each rule and setting by its content, and no hash of a file. So a comment or a new deny
rule needs no new trust, and `policy save` can trust its own rule without those around it. An agent
that is confined to the project cannot write here.
"""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from ace_hitl.model.errors import BrokenFileError, NoAccessError
from ace_hitl.store.files import disk
from ace_hitl.system import privileges
from ace_hitl.system.proof_store import make_own_folder, name_for

Trusted = dict[str, str]
"""Each item, with the file that had it."""


def item(*parts: object) -> str:
    return json.dumps(parts)


def read(project: str) -> Trusted:
    """A record that cannot be read trusts nothing."""
    with _as_owner(project), suppress(OSError, BrokenFileError, ValueError):
        if home := privileges.home():
            found = json.loads(disk.read_text(f"{_folder_in(home)}/{name_for(project)}")[0])
            return found if isinstance(found, dict) else {}
    return {}


@contextmanager
def changing(project: str) -> Iterator[Trusted]:
    with _as_owner(project), disk.explained(folder := _folder_in(home := privileges.home())):
        if not os.path.isdir(home):
            raise NoAccessError("Trust is kept in your home folder, and there is none. Set HOME.")
        make_own_folder(folder)
        with disk.folder_locked(folder, shared=False):
            trusted, path = read(project), f"{folder}/{name_for(project)}"
            yield trusted
            if trusted:
                disk.write(path, json.dumps(trusted, indent=0), 0o600)
            elif os.path.lexists(path):
                os.unlink(path)
                disk.sync_folder(folder)


def _folder_in(home: str) -> str:
    return f"{home}/.ace/hitl/trusted"


def _as_owner(project: str) -> AbstractContextManager[None]:
    """Root works in another user's project as that user, and so by that user's trust."""
    return privileges.acting_as(privileges.owner_to_become(project, project))
