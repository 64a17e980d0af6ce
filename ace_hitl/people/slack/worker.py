"""The thread that serves one channel, so that a slow or broken channel holds up no other.

It alone changes the ledger's posts. Mentions are read here too, and so always meet a ledger that
agrees with the channel.
"""

import queue
import threading
import time
from functools import partial

from ace_hitl.model.sessions import Report
from ace_hitl.model.slack import Posted
from ace_hitl.model.values import MODES
from ace_hitl.people.slack import mentions, notes
from ace_hitl.people.slack.context import ChannelContext
from ace_hitl.people.slack.faults import explained
from ace_hitl.people.slack.feed import Listing
from ace_hitl.people.slack.mentions import Mention
from ace_hitl.people.slack.questions import Questions
from ace_hitl.people.slack.session_threads import SessionThreads
from ace_hitl.server.slack.hitl import SlackHitl

_IDLE_S = 20
"""An edit of the settings is no news from the watcher."""
_TIDY_S = 86400
_CURSOR = "reports"
_EACH_ROUND = 3
_DISORDER_S = 60
"""A report is dated before it is written, so a later one can be seen first."""


class ChannelWorker:
    def __init__(self, context: ChannelContext):
        self.context, self._session_threads = context, SessionThreads(context)
        self._questions = Questions(context, self._session_threads)
        self._mentions = queue.SimpleQueue[Mention]()
        self._listing: Listing | None = None
        self._is_stopping, self._was_away = False, threading.Event()
        self._was_away.set()
        self._tidied_at = time.monotonic()
        self.thread = threading.Thread(target=self._run, daemon=True)

    def take(self, listing: Listing) -> None:
        self._listing = listing
        self.context.wakeup.set()

    def queue_mention(self, mention: Mention) -> None:
        self._mentions.put(mention)
        self.context.wakeup.set()

    def catch_up(self) -> None:
        self._was_away.set()
        self.context.wakeup.set()

    def stop(self) -> None:
        self._is_stopping = True
        self.context.wakeup.set()

    def _run(self) -> None:
        context = self.context
        while not self._is_stopping:
            began = time.monotonic()
            try:
                self._round()
            except Exception as error:
                context.warn(explained(error))
            context.wakeup.wait(min(_IDLE_S, context.retries.next_in(began)))
            context.wakeup.clear()

    def _round(self) -> None:
        context = self.context
        if self._was_away.is_set():
            self._was_away.clear()
            if not context.retries.attempt("Catching up", partial(mentions.catch_up, context)):
                self._was_away.set()
        while not self._mentions.empty():
            self._handle(self._mentions.get())
        if listing := self._listing:
            hitl = context.repository.hitl()
            self._questions.follow(hitl, listing.rows)
            self._session_threads.follow(hitl, listing.sessions)
            context.retries.attempt("Reports", partial(_pass_reports_on, context, hitl))
        if time.monotonic() - self._tidied_at > _TIDY_S:
            self._tidied_at = time.monotonic()
            context.ledger.forget_the_old()

    def _handle(self, mention: Mention) -> None:
        try:
            mentions.handle(self.context, mention)
        except Exception as error:
            self.context.warn(f"A mention will be read again: {explained(error)}")
            self._was_away.set()


def _pass_reports_on(context: ChannelContext, hitl: SlackHitl) -> None:
    ledger = context.ledger
    cursor = ledger.mark(_CURSOR) or ledger.horizon
    found = hitl.reports_since(max(cursor - _DISORDER_S, ledger.horizon))
    owed = [
        (report, about)
        for report, about in found
        if context.has(report.worktree) and not ledger.mark(f"report/{report.id}")
    ]
    due = [pair for pair in owed if context.retries.is_due(f"Report {pair[0].id}")]
    for report, about in due[:_EACH_ROUND]:
        context.retries.attempt(
            f"Report {report.id}", partial(_post_report, context, hitl, report, about)
        )
        context.wakeup.set()
    reached = [report.created_at.timestamp() for report, _ in (*owed[:1], *found[-1:])]
    if reached and reached[0] > cursor:
        ledger.set_mark(_CURSOR, reached[0])


def _post_report(context: ChannelContext, hitl: SlackHitl, report: Report, about: str) -> None:
    """Each change of mode brings a report. In place of the first that `local` holds back, we say
    so in our own words, or the session's silence would be a riddle."""
    key, mode_key = f"report/{report.id}", f"mode/{about}"
    mode, noted = hitl.mode_of(about), context.ledger.mark(mode_key)
    before = hitl.mode_of(None) if noted is None else MODES[int(noted)]
    if report.announced:
        intent = Posted(key, session=about)
        message = notes.report(report, context.name_of(report.worktree))
        if not context.announce(hitl, about, intent, message, report.text) and mode != before:
            context.outbox.post(intent, notes.gone_local(about, before))
    if mode != before:
        context.ledger.set_mark(mode_key, MODES.index(mode))
    context.ledger.set_mark(key)
