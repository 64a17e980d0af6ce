"""The sessions, in the order in which they began, and last the rows for those yet to start."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ace_hitl.model.sessions import ENDED, Session
from ace_hitl.people.inbox.cursor import Cursor


class SessionEntry(NamedTuple):
    """Its id also names its draft, so it is unlike any event's. One that `is_unlisted` has
    left the listing, and it is not yet known whether it was cleared or removed."""

    id: str
    session: Session | None = None
    is_unlisted: bool = False

    @property
    def status(self) -> str | None:
        return self.session.status if self.session else None


NEXT, START = SessionEntry("the next session"), SessionEntry("a new agent")


def entry_id(session_id: str) -> str:
    return f"session {session_id}"


def is_in_trouble(entry: SessionEntry) -> bool:
    return bool(entry.session and entry.session.in_trouble)


class SessionList(Cursor[SessionEntry]):
    def __init__(self, has_draft: Callable[[str], bool], *, can_start: bool = True):
        super().__init__()
        self._last = [NEXT, START] if can_start else [NEXT]
        self._has_draft = has_draft
        self._live: dict[str, Session] = {}
        self._was_removed: dict[str, bool] = {}
        self.rows = [*self._last]

    @property
    def count(self) -> int:
        return sum(each.status not in ENDED for each in self._live.values())

    def troubled(self, status: str) -> int:
        return sum(entry.status == status and is_in_trouble(entry) for entry in self.rows)

    @property
    def replied(self) -> int:
        return sum(bool(each.unseen_reply) for each in self._live.values())

    @property
    def gone(self) -> int:
        return sum(each.gone for each in self._live.values())

    @property
    def undelivered(self) -> int:
        return sum(len(each.undelivered) for each in self._live.values())

    def has_lost_asker(self, event_id: str) -> bool:
        return any(
            (each.gone or each.status in ENDED) and event_id in each.waiting_on
            for each in self._live.values()
        )

    def steering_of(self, event_id: str) -> str:
        """What its asker was told and has not acted on, which may change the answer."""
        asker = next((each for each in self._live.values() if event_id in each.waiting_on), None)
        if not asker:
            return ""
        queued = f"Its agent has {asker.unread} message{'s' * (asker.unread > 1)} still queued."
        return " ".join(["Its agent is paused."] * asker.paused + [queued] * bool(asker.unread))

    def take(self, sessions: Iterable[Session]) -> None:
        self._live = {entry_id(each.id): each for each in sessions if each.status != "cleared"}
        self._was_removed = {k: was for k, was in self._was_removed.items() if k not in self._live}
        self.tidy()

    def note_end(self, name: str, *, removed: bool) -> None:
        """A listing leaves out the cleared and the removed alike, so only a reading can tell."""
        if name in self._live and not self._live[name].removed:
            del self._live[name]
        self._was_removed[name] = removed
        self.tidy()

    def learn(self, session: Session) -> None:
        """What a step returns is ahead of the listing."""
        if session.status == "cleared":
            self._was_removed[entry_id(session.id)] = session.removed
        self.take(session if each.id == session.id else each for each in self._live.values())

    def tidy(self) -> None:
        """One that has gone keeps its row while it is selected or has a draft."""
        kept = {
            name: _as_cleared(session, self._was_removed.get(name, session.removed))
            for name, session, _ in self.rows
            if session and (name == self.selected_id or self._has_draft(name))
        }
        ordered = sorted((kept | self._live).items(), key=lambda pair: pair[1].first_seen_at)
        known = self._live.keys() | self._was_removed.keys()
        entries = (SessionEntry(name, session, name not in known) for name, session in ordered)
        self.set_rows([*entries, *self._last])


def _as_cleared(session: Session, removed: bool) -> Session:
    """No listing has it any more. Only a managed one's questions go with it."""
    asked = () if session.managed else session.waiting_on
    over = session._replace(status="cleared", hears="never", waiting_on=asked, gone=False)
    return over._replace(removed=removed, undelivered=())
