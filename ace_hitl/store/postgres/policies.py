"""Reads and changes the text of a project's policy."""

from collections.abc import Callable
from typing import TypeVar

from ace_hitl.store.postgres.roster import BELL
from ace_hitl.store.postgres.scope import Scope

T = TypeVar("T")
_TEXT = "SELECT policy FROM projects WHERE name = %(project)s"


def read(scope: Scope) -> str | None:
    return next((text for (text,) in scope.run(_TEXT)), None)


def rewrite(scope: Scope, change: Callable[[str | None], tuple[str | None, T]]) -> T:
    """`change` sees the text under the row's lock, so a rival's rules are not lost."""
    with scope.database.transaction():
        [(old,)] = scope.run(f"{_TEXT} FOR NO KEY UPDATE")
        new, result = change(old)
        if new != old:
            scope.run("UPDATE projects SET policy = %(text)s WHERE name = %(project)s", text=new)
            scope.database.ring(scope.project, BELL)
    return result
