"""A team: its projects, and the tokens by which people and agents are known in one."""

import re
from datetime import datetime
from typing import NamedTuple

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.record import Role

DEFAULT_PROJECT = "default"
CREDENTIAL_VARIABLES = ("ACE_HITL_TOKEN", "ACE_HITL_DATABASE", "ACE_HITL_SECRET_KEY")
"""Whoever has one of these may be able to answer, so no agent or app that we start gets it."""


class Member(NamedTuple):
    """The owner of a token."""

    name: str
    role: Role
    project: str
    created_at: datetime
    revoked_at: datetime | None = None

    @property
    def may_answer(self) -> bool:
        return self.role != "agent" and not self.revoked_at


class Project(NamedTuple):
    """`policy` is the text of a policy file."""

    name: str
    approvers: tuple[str, ...] = ()
    policy: str | None = None


class UncertainEvent(NamedTuple):
    """An event in a backup, of which nobody knows what became of it since."""

    project: str
    id: str
    title: str
    answered: bool
    effect_may_have_run: bool


class Recovery(NamedTuple):
    revoked: list[Member]
    kept: list[Member]
    events: list[UncertainEvent]


def checked_team_name(name: str, what: str) -> str:
    """In lower case, so that no two names look the same in the audit log."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._@+-]{0,63}", plain := name.strip().lower()):
        raise InvalidInputError(
            f"The name of a {what} takes 1 to 64 of a-z, 0-9 and . _ @ + -, and begins with a "
            "letter or a digit."
        )
    return plain


def new_token() -> str:
    """Its prefix lets a scanner for leaked secrets know it."""
    from secrets import token_hex

    return f"ace_hitl_{token_hex(32)}"


def hash_of(token: str) -> str:
    """A token is random and long, so a slow hash would add nothing."""
    return hex_of(token.strip())
