"""`Hitl` for a person in Slack, and what else the bridge reads on their behalf."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial

from ace_hitl.api.hitl import Hitl
from ace_hitl.lifecycle import mail, reports
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.mail import Post
from ace_hitl.model.notes import GivenAnswer
from ace_hitl.model.record import SYSTEM
from ace_hitl.model.sessions import Checkpoint, NamedWorkspace, Report, Session
from ace_hitl.model.slack import FACE, SlackSettings, names_in
from ace_hitl.model.slack_answers import require_allowed
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Event, Summary
from ace_hitl.sessions import checkpoints, lookup, status
from ace_hitl.settings import structured
from ace_hitl.system.worktrees import checkout_of
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.team import Team
from ace_hitl.workspace.verbs import require_own_machine
from ace_hitl.workspace.workspace import Caller


class SlackHitl(Hitl):
    """Each step is recorded as `person`'s. The session that started the bridge is not theirs."""

    def __init__(self, directory: str | None, person: str | None, warn: Callable[[str], None]):
        super().__init__(directory, face=FACE, on_warning=warn)
        caller = Caller(person, FACE, aliases=names_in(person)) if person else Caller.local(FACE)
        self._workspace = self._workspace.derive(caller=caller)

    @classmethod
    def in_project(
        cls, team: Team, project: str, person: str | None, warn: Callable[[str], None]
    ) -> "SlackHitl":
        """There, `person` may do what an operator may."""
        caller = Caller(SYSTEM, FACE)
        if person:
            caller = Caller(person, FACE, role="operator", aliases=names_in(person))
        return cls._of(team.open_project(project, caller, warn))

    @property
    def has_files(self) -> bool:
        return self._workspace.home.has_files

    def require_no_server(self, command: str) -> None:
        require_own_machine(self._workspace, "Slack is run", command)

    def rule_on_offer(self, event_id: str) -> str | None:
        """A project's policy is an admin's to change."""
        return self.policy.offer(event_id) if self.has_files else None

    def slack_settings(self) -> SlackSettings:
        """Read anew, so that taking a user off the list needs no restart."""
        return structured.slack(self._workspace.load_settings())

    def projects_settings(self) -> dict[str, SlackSettings]:
        """What a team's server would go by here."""
        return structured.slack_by_project(self._workspace.load_settings())

    def note_refusal(self, attempt: str, about: str) -> None:
        """Audit that `person` may not act, and tried to."""
        with self._workspace.home.open() as lifecycle:
            mail.log(lifecycle, self._workspace.call(), "slack.refused", about, attempt=attempt)

    def once(self, act: str) -> "SlackHitl":
        """For sending one message. Under the same `act`, it is not sent again after a crash."""
        caller = self._workspace.caller._replace(operation=hex_of(f"{FACE}\n{act}")[:32])
        return self._of(self._workspace.derive(caller=caller))

    def answer_card(
        self, event: Event, said: GivenAnswer, digest: str, barred: str | None, accepted: str | None
    ) -> Event:
        """The card showed `digest`. If it could not show everything, `barred` says so. `accepted`
        is the digest of the changes that the person has seen and accepts."""
        require_allowed(said, event, barred)
        return self.answer(
            event.id,
            said.text,
            choices=said.choices,
            inputs=said.inputs,
            note=said.note,
            accept_changes=accepted,
            expect=digest,
            detach=True,
        )

    @property
    def announces_stalls(self) -> bool:
        return self._workspace.settings.detail_level != "minimal"

    def mode_of(self, session: str | None) -> str:
        return lookup.mode_of(self._workspace, session)

    def may_post(self, session: Session | str | None) -> bool:
        """Nothing of a `local` session's leaves the machine. With no session, the settings say."""
        mode = session.mode if isinstance(session, Session) else self.mode_of(session)
        return not lookup.stays_local(mode)

    def postable(self, rows: Iterable[Summary]) -> Iterator[Summary]:
        may_post = cache(self.may_post)
        return (row for row in rows if may_post(row.session))

    def gets_thread(self, session: Session, since: float, *, if_hosted: bool) -> bool:
        """A managed one does, unless it had ended by `since`."""
        if managed := session.managed:
            is_wanted = not managed.ended_at or managed.ended_at.timestamp() > since
        else:
            is_wanted = if_hosted
        return is_wanted and self.may_post(session)

    def session_record(self, session: str) -> Session | None:
        """It lists no events, so it cannot tell whether the session is waiting or stalled."""
        found = lookup.exactly(self._workspace, session)
        return status.view(found, []) if found else None

    def workspace_finder(
        self, workspaces: Iterable[NamedWorkspace]
    ) -> Callable[[str | None], NamedWorkspace]:
        """For each worktree of this repository: its own, or else the main checkout's, or else the
        first."""
        main, known = self._workspace.checkout.main().top, dict[str, NamedWorkspace]()
        for each in workspaces:
            if not self.has_files:  # A project is one workspace.
                known[main] = each
            elif os.path.isdir(each.path) and (found := checkout_of(each.path)).main().top == main:
                known.setdefault(found.top, each)
        return lambda top: known.get(top or main) or known.get(main) or next(iter(known.values()))

    def checkpoint_for(self, session: str, label: str) -> Checkpoint:
        """Unlike the agent's own, it is no sign of life."""
        found = lookup.find(self._workspace, session)
        return checkpoints.record(found, clean_text(label, "label") or None)

    def session_messages_after(self, session: str, number: int) -> list[Post]:
        if not (found := lookup.exactly(self._workspace, session)):
            return []
        with found.open() as lifecycle:
            mailbox = lifecycle.store.mailbox(mail.inbox_of(session))
            # Its worktree may have been removed, and the id used again.
            return [*mailbox.after(number if number <= mailbox.count() else 0)]

    def event_messages_after(self, event_id: str, number: int) -> list[Post]:
        with self._workspace.open_event(event_id, "all") as (_, lifecycle, event_id):
            return [*lifecycle.store.mailbox(event_id).after(number)]

    def reports_since(self, moment: float) -> list[tuple[Report, str]]:
        """Oldest first, each with the session that it concerns. One that the detail level holds
        back is not `announced`."""
        found = self._workspace.stores.visit("all", partial(self._reports_in, moment))
        return sorted(found, key=lambda pair: pair[0].created_at)

    def _reports_in(
        self, moment: float, handle: StoreHandle, lifecycle: Lifecycle
    ) -> Iterator[tuple[Report, str]]:
        mailbox = lifecycle.store.mailbox(mail.REPORTS)
        detail = self._workspace.settings.detail_level
        for number in range(mailbox.count(), 0, -1):
            with suppress(BrokenFileError):  # The listing of reports names it.
                if not (post := mailbox.get(number)):
                    continue
                if post.created_at.timestamp() <= moment:
                    return
                report = reports.view(post, handle.worktree_and_branch(None), detail)
                yield report, post.reply_to or post.sender
