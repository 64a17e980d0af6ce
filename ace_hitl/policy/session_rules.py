"""`~/.ace/hitl/session-rules/`: what a person has allowed to one agent's session, for a day.

Each project has one file. An agent that is confined to the project cannot write here, and no rule
allows it to.
"""

import json
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime

from ace_hitl.model.errors import BrokenFileError, NoAccessError
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.rules import SessionRule
from ace_hitl.store.files import disk
from ace_hitl.system import privileges
from ace_hitl.system.proof_store import make_own_folder, name_for


def path_of(project: str) -> str:
    with _as_owner(project):
        return f"{privileges.home()}/.ace/hitl/session-rules/{name_for(project)}"


def read(project: str, session: str | None = None) -> list[SessionRule]:
    """Those that still count, of one session or of all. A file that cannot be read has none."""
    path, found = path_of(project), []
    with _as_owner(project), suppress(OSError, BrokenFileError, ValueError, TypeError):
        lines = disk.read_text(path)[0].split("\n") if privileges.home() else []
        found = [from_plain(SessionRule, json.loads(line)) for line in lines if line]
    return [
        each._replace(rule=each.rule._replace(file=path))
        for each in found
        if each.until.astimezone() > datetime.now(UTC) and session in (None, each.session)
    ]


@contextmanager
def changing(project: str) -> Iterator[list[SessionRule]]:
    folder = os.path.dirname(path := path_of(project))
    with _as_owner(project), disk.explained(folder):
        if not os.path.isdir(privileges.home()):
            raise NoAccessError(
                "A session's rules are kept in your home folder, and there is none. Set HOME."
            )
        make_own_folder(folder)
        with disk.folder_locked(folder, shared=False):
            rules = read(project)
            yield rules
            if rules:
                lines = (to_json(each._replace(rule=each.rule.bare)) for each in rules)
                disk.write(path, "".join(f"{line}\n" for line in lines), 0o600)
            elif os.path.lexists(path):
                os.unlink(path)
                disk.sync_folder(folder)


def _as_owner(project: str) -> AbstractContextManager[None]:
    return privileges.acting_as(privileges.owner_to_become(project, project))
