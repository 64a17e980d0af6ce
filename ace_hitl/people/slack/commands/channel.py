"""What the slash command is given and gives back, and what its channel stands for."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ace_hitl.model.errors import AmbiguousError, HitlError, InvalidInputError, NotFoundError
from ace_hitl.model.masking import masked
from ace_hitl.model.sessions import NamedWorkspace, Session
from ace_hitl.model.slack import FACE, SlackSettings, member_in
from ace_hitl.model.text import one_line, split_word
from ace_hitl.people.slack.commands.words import bare, nothing_more
from ace_hitl.server.slack.hitl import SlackHitl

_GIST_LENGTH = 80
_SURE_LENGTH = 8
_SHORTEST = 4
# A managed session's, or the beginning of a host's UUID.
_LIKE_AN_ID = re.compile(r"(?i)(?=[a-f]*\d)(?=.*[a-z])([0-9a-f]{6}|[0-9a-f]{8})(-\S*)?")
Fits = Callable[[Session], bool]


class Request(NamedTuple):
    """From a listed user. `command` is the name that it arrived under, with its slash, and `open`
    gives that user's `SlackHitl` for a workspace. A team's server `has_files` of none."""

    settings: SlackSettings
    user_id: str
    channel: str
    command: str
    open: Callable[[NamedWorkspace], SlackHitl]
    has_files: bool = True


class Reply(NamedTuple):
    """Plain text of any length. `code` follows `text`, in a fixed-width font."""

    text: str
    code: str | None = None


class ListedSession(NamedTuple):
    """A session, with the `SlackHitl` that acts there as the sender."""

    session: Session
    workspace: NamedWorkspace
    hitl: SlackHitl


class Channel:
    def __init__(self, request: Request):
        self.request = request

    @cached_property
    def workspaces(self) -> list[NamedWorkspace]:
        every, channel = self.request.settings.workspaces, self.request.channel
        if own := [each for each in every if each.channel == channel]:
            return own
        others = ", ".join(f"{each.name} ({each.channel})" for each in every)
        raise NotFoundError(
            f"No workspace has this channel, {channel}. Use the channel of: {others}. "
            "Or map this one in the setting `workspaces`."
        )

    def workspace(self, name: str | None) -> NamedWorkspace:
        """The one that is named, in whichever channel, or else this channel's only one."""
        every = self.request.settings.workspaces
        if name is None and len(self.workspaces) > 1:
            names = ", ".join(each.name for each in self.workspaces)
            raise AmbiguousError(f"Which workspace? Begin with --workspace and one of: {names}")
        if name is None:
            return self.workspaces[0]
        known = {each.name: each for each in every}
        if found := known.get(spelled_as(name, list(known))):
            return found
        raise NotFoundError(
            f"No workspace with a channel is named '{name}'. Those are: {', '.join(known)}"
        )

    @cached_property
    def sessions(self) -> list[ListedSession]:
        """Also those that are over, in the order in which they began."""
        found: dict[tuple[str, str | None], ListedSession] = {}
        # One whose folder is gone must not hide the others' sessions.
        there = [each for each in self.workspaces if os.path.isdir(each.path)]
        for workspace in there or self.workspaces:
            hitl = self.request.open(workspace)
            workspace_of = hitl.workspace_finder(self.request.settings.workspaces)
            for session in hitl.sessions.list(cleared=True, scope="all"):
                home = workspace_of(session.worktree)
                if home.channel == self.request.channel:
                    found.setdefault(
                        (session.id, session.worktree), ListedSession(session, home, hitl)
                    )
        return sorted(found.values(), key=lambda seen: seen.session.first_seen_at)

    def named(self, word: str) -> ListedSession:
        """By its id, or a unique beginning of that."""
        matches = self._matching(word)
        if len(matches) > 1:
            raise AmbiguousError(f"'{word}' could be several sessions:\n{_choices(matches)}")
        if not matches:
            raise NotFoundError(f"No session in this channel is '{bare(word)}'. {self._listing}")
        # Only the store knows whether a beginning was once the id of another.
        ref = matches[0].session.id[: len(bare(word))]
        with suppress(AmbiguousError):  # With one in another channel.
            matches[0].hitl.sessions.show(ref)
        return matches[0]

    def meant(self, text: str, fits: Fits, kind: str) -> ListedSession:
        """For a verb that takes an id and nothing else."""
        word, rest = split_word(text)
        nothing_more(rest)
        return self.named(word) if word else self.only(fits, kind)

    def meant_and_rest(self, text: str, fits: Fits, kind: str) -> tuple[ListedSession, str]:
        """For a verb whose id may be followed by text, or give way to it."""
        word, rest = split_word(text)
        if self.is_id(word):
            return self.named(word), rest
        if word and (_LIKE_AN_ID.fullmatch(bare(word)) or self._is_elsewhere(word)):
            raise InvalidInputError(
                f"No session in this channel is '{bare(word)}'. If that is a part of your text, "
                f"put a session's id before it. {self._listing}"
            )
        return self.only(fits, kind), text

    def is_id(self, word: str) -> bool:
        """A word such as `add` is text, even where an id begins with it."""
        ref, matches = bare(word), self._matching(word)
        is_no_word = len(ref) >= _SHORTEST and not ref.isalpha()
        is_whole = any(len(seen.session.id) == len(ref) for seen in matches)
        return bool(matches) and (is_whole or is_no_word or len(ref) >= _SURE_LENGTH)

    def only(self, fits: Fits, kind: str) -> ListedSession:
        """The one session that fits. `kind` says what does, as in "is paused"."""
        fitting = [seen for seen in self.sessions if fits(seen.session)]
        if not fitting:
            raise NotFoundError(f"No session in this channel {kind}. {self._listing}")
        if len(fitting) > 1:
            raise AmbiguousError(f"Which session? Put its id first:\n{_choices(fitting)}")
        session = fitting[0].session
        from_slack = session.managed and session.managed.started_via == FACE
        if from_slack and member_in(session.user) != self.request.user_id:
            raise AmbiguousError(
                f"The only session that {kind} is {session.user}'s. If you mean it, put its id "
                f"first:\n{_choices(fitting)}"
            )
        return fitting[0]

    def _matching(self, word: str) -> list[ListedSession]:
        ref = bare(word)
        if not ref:
            return []
        begun = [seen for seen in self.sessions if seen.session.id.lower().startswith(ref.lower())]
        whole = [seen for seen in begun if len(seen.session.id) == len(ref)]
        exact = [seen for seen in whole if seen.session.id == ref]
        listed = [seen for seen in begun if seen.session.status != "cleared"]
        return exact or whole or listed or begun

    def _is_elsewhere(self, word: str) -> bool:
        """An instruction for another channel's session must not go to this one's."""
        request = self.request
        others = {each.channel for each in request.settings.workspaces} - {request.channel}
        for other in filter(None, others):
            with suppress(HitlError):  # A fault there is no reason to refuse here.
                if Channel(request._replace(channel=other)).is_id(word):
                    return True
        return False

    @property
    def _listing(self) -> str:
        return f"List them: {self.request.command} sessions --all"


def spelled_as(name: str, known: list[str]) -> str:
    """A phone capitalises what is typed."""
    alike = [each for each in known if each.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else name


def gist(session: Session) -> str:
    said = one_line(masked(session.managed.prompt if session.managed else session.message or ""))
    return said if len(said) <= _GIST_LENGTH else f"{said[: _GIST_LENGTH - 1]}…"


def _choices(candidates: list[ListedSession]) -> str:
    sessions = (seen.session for seen in candidates)
    return "\n".join(f"{each.id} ({each.status}) {gist(each)}".rstrip() for each in sessions)
