"""Who may act from Slack, which channel has which workspace, and what was posted there."""

from collections.abc import Mapping
from typing import NamedTuple

from ace_hitl.model.sessions import NamedWorkspace

FACE = "slack"


class SlackSettings(NamedTuple):
    """`users` has each listed member's id, with any name. Each of `workspaces` has a channel.
    With `threads_for_all`, not only a managed session gets a thread."""

    users: Mapping[str, str | None]
    workspaces: tuple[NamedWorkspace, ...]
    threads_for_all: bool = False

    def person(self, user_id: str) -> str:
        """As the records name them. Only the id is sure, since a member can change their name."""
        name = self.users.get(user_id)
        return f"{name} ({user_id})" if name else user_id


def member_in(person: str) -> str:
    """The id in what `person` gave."""
    return person.rpartition("(")[2].removesuffix(")")


def names_in(person: str) -> tuple[str, ...]:
    """The id in what `person` gave, and any name. An approver may be named by either."""
    name = person.rpartition(" (")[0]
    return (member_in(person), name) if name else (person,)


class Posted(NamedTuple):
    """A message of ours. Without a `ts` it is in doubt: Slack may or may not have it.

    Its `key` is a kind, a slash and an id. A `live` one is still followed, and `number` is how far
    it has come in its event's or session's mailbox. Only the `owner` acts in a session's thread.

    A card also has the `digest` that it shows, any reason why approval is `barred`, the files
    that are still `unsent`, and in `look` the hash of the message as it was last sent. A mention
    can answer it only if typed after `since` and before `closed_at`.
    """

    key: str
    thread: str | None = None
    ts: str | None = None
    tried_at: float = 0
    live: bool = False
    session: str | None = None
    owner: str | None = None
    number: int = 0
    state: str | None = None
    changes: int = 0
    digest: str | None = None
    barred: str | None = None
    unsent: tuple[str, ...] = ()
    look: str | None = None
    since: str | None = None
    closed_at: float | None = None

    @property
    def kind(self) -> str:
        return self.key.partition("/")[0]

    @property
    def id(self) -> str:
        return self.key.partition("/")[2]
