"""What the inbox knows, kept up to date: the lists, the selected row and the drafts."""

import asyncio
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, Literal, get_args

from ace_hitl.model.errors import HitlError
from ace_hitl.model.proposals import ApplyState
from ace_hitl.model.sessions import ENDED, Session
from ace_hitl.model.values import Changes, Event
from ace_hitl.model.verdicts import AlwaysAllowed
from ace_hitl.people.inbox.confirmation import Confirmation
from ace_hitl.people.inbox.drafts import Drafts
from ace_hitl.people.inbox.event_list import EventList
from ace_hitl.people.inbox.guard import Guard
from ace_hitl.people.inbox.report_list import ReportList
from ace_hitl.people.inbox.session_list import NEXT, START, SessionList, is_in_trouble
from ace_hitl.people.inbox.worker import Proposal, Reading, Result
from ace_hitl.people.shared.child_process import ChildProcess
from ace_hitl.people.shared.conversations import Conversation, Remark
from ace_hitl.people.shared.forms import is_free_text
from ace_hitl.people.shared.start_form import StartForm
from ace_hitl.people.shared.watcher import News, Problems, Progress, Reports, Sessions

Tab = Literal["questions", "sessions", "reports"]
TABS: tuple[Tab, ...] = get_args(Tab)

_REREAD_S, _REST_PER_READ = 0.5, 20
_REMOVED = ("removed", "not_found")
WORKER_TIMEOUT_S = 10  # What is on its way gets to finish.


class InboxState:
    """`event`, `proposal` and `conversation` are the selected row's, as last read. `trouble` says
    why they are not. `accepted` is the digest of the changes that the person has accepted."""

    def __init__(
        self,
        watcher: ChildProcess,
        worker: ChildProcess,
        new_worker: Callable[[], ChildProcess],
        guard: Guard,
        is_remote: bool,
    ):
        self.guard, self.is_remote = guard, is_remote
        self._watcher, self._worker, self._new_worker = watcher, worker, new_worker
        self._turn, self._wake = asyncio.Lock(), asyncio.Event()
        self._selected: tuple[Tab, str | None] = ("questions", None)
        self._has_seen_sessions = self._are_sessions_listed = False
        self._turned_at = 0.0  # The time of the key that led to this tab.
        self._selected_at = self._checked_at = 0.0
        self.drafts = Drafts()
        self.tab: Tab = "questions"
        self.event_list = EventList(self.drafts.has_text)
        self.session_list = SessionList(self.drafts.has_text, can_start=not is_remote)
        self.report_list = ReportList()
        self._reports_asked = self.report_list.wanted
        self.event: Event | None = None
        self.proposal: Proposal | None = None
        self.conversation: Conversation | None = None
        self.start_form: StartForm | None = None
        self.confirmation: Confirmation | None = None
        self.accepted: str | None = None
        self.outside_sandbox = False  # Chosen for the selected event, as it reads now.
        self.letters_are_keys = False  # By Esc, on the selected free-text question.
        self.trouble: str | None = None
        self.is_read = False
        self.problems: list[str] = []
        self.loading: str | None = "Looking for questions…"
        self.on_change: Callable[[], None] = lambda: None
        self.on_reworded: Callable[[], None] = lambda: None
        self.on_settled: Callable[[], None] = lambda: None

    @property
    def cursor(self) -> EventList | SessionList | ReportList:
        if self.tab == "questions":
            return self.event_list
        return self.session_list if self.tab == "sessions" else self.report_list

    @property
    def subject(self) -> object:
        """The selected row, and all about it that gives an action its meaning."""
        event, entry = self.event, self.session_list.selected
        if self.tab == "sessions" and entry and (session := entry.session):
            return entry.id, session.paused, session.status in ENDED, session.status == "cleared"
        return self._selected, self.trouble, event and (event.digest, event.open, event.obstacle)

    @property
    def takes_typing(self) -> bool:
        """Whether the selected row is a free-text question that can be answered."""
        event = None if self.trouble or self.tab != "questions" else self.event
        return bool(event and event.open and is_free_text(event))

    @property
    def letters_are_text(self) -> bool:
        return self.takes_typing and not self.letters_are_keys

    def drop_stale_confirmation(self) -> None:
        picked = self.confirmation
        if picked and (picked.subject != self.subject or self.guard.is_unattended):
            self.confirmation = None

    async def turn_to(self, tab: Tab) -> None:
        if tab == "reports" and self.tab != tab and self.report_list.new:
            self.report_list.move_to_end(last=False)
        if tab == "sessions" and self._are_sessions_listed:
            self._select_first_session()
        self.tab, self._turned_at = tab, self.guard.pressed_at
        self.follow_selection(by_person=True)
        await self._watcher.send(tab == "sessions")

    def _select_first_session(self) -> None:
        """Once, and not if the person got ahead of the listing and has chosen a row by now."""
        session_list = self.session_list
        is_unmoved = session_list.selected == NEXT and not self.drafts.has_text(NEXT.id)
        is_busy = self.tab == "sessions" and self.guard.pressed_at != self._turned_at
        if is_unmoved and not (is_busy or self._has_seen_sessions):
            troubled = [*filter(is_in_trouble, session_list.rows)]
            session_list.select((troubled or session_list.rows)[0].id)
        self._has_seen_sessions = True

    async def follow_lists(self) -> None:
        while True:
            match await self._watcher.receive():
                case Progress(text):
                    self.loading = text
                case Problems(texts):
                    self.problems = texts
                case Reports() as reports:
                    self.report_list.take(reports)
                case Sessions(sessions):
                    self._take_sessions(sessions)
                case News(changed, gone):
                    self.event_list.note_arrivals([] if self.loading else changed)
                    self.event_list.take(changed, gone)
                    if self.loading:
                        self.loading = None
                        self.event_list.forget_past()
                        self.follow_selection(by_person=True)
            self.follow_selection(by_person=False)
            self.on_change()

    def _take_sessions(self, sessions: list[Session]) -> None:
        before = self.session_list.selected
        self.session_list.take(sessions)
        self._are_sessions_listed = True
        if self.tab == "sessions":
            self._select_first_session()
        # One key pauses and resumes, so its meaning has just turned round.
        statuses = {entry.status for entry in (before, self.session_list.selected) if entry}
        if self.tab == "sessions" and len(statuses) > 1 and "paused" in statuses:
            self.guard.added_to()

    async def follow_row(self) -> None:
        while True:
            self._wake.clear()
            began = time.monotonic()
            await self._sync_reports()
            await self._look_up_unlisted()
            await self.reread()
            # Reading hashes the pinned files, which may be large.
            rest = max(_REREAD_S, min((time.monotonic() - began) * _REST_PER_READ, 3))
            with suppress(TimeoutError):
                async with asyncio.timeout(rest):
                    await self._wake.wait()

    def follow_selection(self, *, by_person: bool) -> None:
        if by_person:
            self.read_report()
        if self.tab == "questions":
            self.event_list.note_opened()
        if (selected := (self.tab, self.cursor.selected_id)) != self._selected:
            self._selected, self.event, self.conversation, self.trouble = selected, None, None, None
            self.proposal, self.is_read = None, self.tab == "reports"
            self.accepted, self._selected_at = None, time.monotonic()
            self.letters_are_keys = self.outside_sandbox = False
            as_aimed = by_person and not self.cursor.surprises(self.guard.unseen_since)
            self.guard.replaced(by_person=as_aimed)
            self._wake.set()

    def read_report(self) -> None:
        """One that came under the cursor by itself is read only when the person next acts."""
        report_list = self.report_list
        if self.tab == "reports" and report_list.selected:
            report_list.mark_read([report_list.selected])
            report_list.page_on()
        if report_list.unsaved or report_list.wanted != self._reports_asked:
            self._wake.set()

    async def _sync_reports(self) -> None:
        """Marks that the store refuses are tried again at the next turn."""
        report_list = self.report_list
        if report_list.wanted != self._reports_asked:
            self._reports_asked = report_list.wanted
            await self._watcher.send(report_list.wanted)
        if ids := [*report_list.unsaved]:
            result = await self._exchange("mark_read", report_ids=ids)
            if not result.error:
                report_list.unsaved.difference_update(ids)
            report_list.trouble = result.error
            self.on_change()

    async def _look_up_unlisted(self) -> None:
        for name, session, is_unlisted in [*self.session_list.rows]:
            if session and is_unlisted:
                result = await self._exchange("show", session=session.id)
                if result.code in _REMOVED or (result.value and result.value.status == "cleared"):
                    self.session_list.note_end(name, removed=not result.value)
                    self.on_change()

    async def reread(self) -> None:
        tab, row_id = selected = self._selected
        entry = self.session_list.selected
        if tab == "questions" and row_id:
            result = await self._read_event(row_id)
        elif tab == "sessions" and entry == START:
            result = await self._read_start_form()
        elif tab == "sessions" and entry:
            session = entry.session and entry.session.id
            result = await self._exchange("read_session", session=session)
        else:
            return
        proposal = None if result.error else await self._read_proposal(result.value.event)
        if selected != self._selected:
            return
        if not result.error:
            self._take(result.value, proposal)
        elif result.error != self.trouble:
            if tab == "sessions" and row_id and result.code in _REMOVED:
                self.session_list.note_end(row_id, removed=True)
                self.conversation = None
            self.trouble, self.is_read = result.error, True
            self.on_change()

    async def _read_event(self, ref: str) -> Result:
        with_changes = self._is_check_due()
        result = await self._exchange("read_event", ref=ref, with_changes=with_changes)
        if with_changes:
            self._checked_at = time.monotonic()
        elif not result.error and (event := result.value.event).open and self.event:
            is_same = event.digest == self.event.digest and not event.obstacle
            explanation = self.event.explanation if is_same else event.explanation
            event = event._replace(changes=self.event.changes, explanation=explanation)
            return result._replace(value=result.value._replace(event=event))
        return result

    def _is_check_due(self) -> bool:
        """An effect's changes and an action's stakes take git, so the wait doubles for as long as
        no key comes. A change that is missed does no harm: the approval is refused."""
        if not (self.event and (self.event.effect or self.event.action)):
            return True
        idle = self._checked_at - max(self._selected_at, self.guard.pressed_at)
        return time.monotonic() - self._checked_at >= max(self.guard.timing.recheck, idle)

    def take_changes(self, changes: Changes) -> None:
        if self.event and self.event.open:
            self._take(
                Reading(self.conversation, self.event._replace(changes=changes)), self.proposal
            )

    async def _read_start_form(self) -> Result:
        result = await self._exchange("start_form")
        self.start_form = result.value
        return result._replace(value=Reading(None))

    async def _read_proposal(self, event: Event | None) -> Proposal | None:
        if not (event and event.is_proposal):
            return None
        known, ref = self.proposal, event.id
        state: ApplyState = (await self._exchange("apply_state", ref=ref)).value or "not_applied"
        # The digest covers the diff's hash, so a diff that was read once is still the right one.
        is_same = self.event and (self.event.id, self.event.digest) == (event.id, event.digest)
        if known and is_same and not known.trouble:
            return known._replace(state=state)
        diff = await self._exchange("diff", ref=ref)
        return Proposal(diff.value or "", diff.error, state)

    async def _exchange(self, method: str, **options: Any) -> Result:
        """Calls take turns, so events come back in the order of their age."""
        async with self._turn:
            await self._worker.send((method, options))
            result: Result = await self._worker.receive()
        return result

    async def call(self, method: str, **options: Any) -> Result:
        return self._learn_from(await self._exchange(method, **options))

    async def call_in_new_worker(self, method: str, **options: Any) -> Result:
        """By a worker of its own, for what takes seconds. The listing will show the result."""
        try:
            worker = self._new_worker()
        except OSError as error:
            return Result(error=f"No process could be started for this: {error}")
        try:
            await worker.send((method, options))
            result: Result = await worker.receive()
        except HitlError:
            result = Result(error="The process that did this has ended. See the list for how far.")
        finally:
            await asyncio.to_thread(worker.close, WORKER_TIMEOUT_S)
        return result

    async def call_blocking(
        self, around: AbstractContextManager[None], method: str, **options: Any
    ) -> Result:
        """Blocks the whole event loop, so that nothing is drawn over another program."""
        async with self._turn:
            with around:
                await self._worker.send((method, options))
                self._worker.block_until_reply()
            result: Result = await self._worker.receive()
        return self._learn_from(result)

    def _learn_from(self, result: Result) -> Result:
        value = result.value.event if isinstance(result.value, AlwaysAllowed) else result.value
        if isinstance(value, Session):
            self.session_list.learn(value)
        elif isinstance(value, Event) and self.event and value.id == self.event.id:
            self._take(Reading(self.conversation, value), self.proposal)
        elif isinstance(value, Event):
            self.event_list.learn(value)
        self._wake.set()
        return result

    def _take(self, reading: Reading, proposal: Proposal | None) -> None:
        conversation, event = reading
        if event:
            self.event_list.learn(event)
        is_same = reading == (self.conversation, self.event) and proposal == self.proposal
        if self.is_read and not self.trouble and is_same:
            return
        reworded = event and self.event and self.event.digest != event.digest
        changed = event and self.event and event.open and self.event.changes != event.changes
        if reworded or changed:
            self.accepted, self.outside_sandbox = None, False
        if reworded or self.trouble:
            self.guard.replaced(by_person=False)
        elif changed or (
            self.is_read
            and event
            and _last_received(conversation) != _last_received(self.conversation)
        ):
            self.guard.added_to()
        has_ended = event and self.event and self.event.open and not event.open
        self.event, self.conversation, self.trouble, self.is_read = event, conversation, None, True
        self.proposal = proposal
        if reworded:
            self.on_reworded()
        if has_ended:
            self.on_settled()
        self.on_change()


def _last_received(conversation: Conversation | None) -> Remark | None:
    remarks = conversation.remarks if conversation else ()
    return next((each for each in reversed(remarks) if not each.by_person), None)
