"""What a project's files grant, as a person is asked to agree to it."""

from typing import Literal, NamedTuple

ADVICE = "To see what it grants, and agree: ace-hitl trust"


class Grant(NamedTuple):
    """An allow rule or a setting. A `removal` is of a deny rule or a limit that was trusted."""

    kind: Literal["rule", "setting", "removal"]
    text: str
    meaning: str
    file: str
    line: int | None = None
    trusted: bool = False


class Review(NamedTuple):
    """All that the files of `project` grant. `digest` changes when that does."""

    project: str
    grants: tuple[Grant, ...]
    digest: str

    @property
    def untrusted(self) -> list[Grant]:
        return [grant for grant in self.grants if not grant.trusted]
