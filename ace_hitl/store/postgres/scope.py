"""Whose rows a store may see.

A row's *keeper* is the name of the token that made it. An agent sees only the rows that it keeps.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from ace_hitl.store.postgres.database import Database
from ace_hitl.store.postgres.listener import Listener

SHARED = ""
"""The keeper of threads and their questions, which all of a project's agents see."""


class Scope(NamedTuple):
    """One project. With a `keeper`, only what that agent keeps, and what is shared."""

    database: Database
    listener: Listener
    project: str
    keeper: str | None
    warn: Callable[[str], None]

    @property
    def seen(self) -> str:
        """A condition for a table that has a keeper."""
        own = "" if self.keeper is None else f" AND keeper IN (%(keeper)s, '{SHARED}')"
        return f"project = %(project)s{own}"

    def run(self, statement: str, **values: object) -> list[Any]:
        return self.database.run(
            statement, {"project": self.project, "keeper": self.keeper} | values
        )

    def first(self, statement: str, **values: object) -> Any:
        return next((row[0] for row in self.run(statement, **values)), None)
