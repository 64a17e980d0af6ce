"""`Hitl`: the one door that every face and every Python user goes through.

Methods import their part when called, because each command pays for all that is imported.
"""

import builtins
import json
import math
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar, cast

from ace_hitl.host.workspace import Site, Workspace, agent_session
from ace_hitl.model.errors import InvalidInputError, NotFoundError
from ace_hitl.model.folders import ALL, NEXT, folder_named
from ace_hitl.model.plain import from_plain
from ace_hitl.model.questions import check_kind, checked
from ace_hitl.model.text import clean_text
from ace_hitl.model.times import positive_or
from ace_hitl.model.values import (
    Choice,
    Duty,
    Effect,
    Event,
    LogEntry,
    Message,
    Question,
    Request,
    Resumption,
    SetupStep,
    Summary,
)

if TYPE_CHECKING:
    from ace_hitl.lifecycle.answering import Reply
    from ace_hitl.lifecycle.fields import FieldEdits
    from ace_hitl.model.upkeep import Archival, Finding

_DEFAULT_WAIT_S, _DEFAULT_POLL_S = 4 * 3600, 600
_T = TypeVar("_T")
_Listed = TypeVar("_Listed", Event, Summary)


class Hitl:
    """The events of the repository around `directory` (default: the current one).

    A `ref` is an event's id, a unique ending of it, or its request id. A `scope` is `current` or
    `all`. Failures raise subclasses of `HitlError`. `face` and `session` are recorded with each
    step. `on_warning` hears of faults that stop nothing, such as a broken file in a listing; by
    default they go to the logger `ace_hitl`. `on_progress` hears of long work: what it is, how
    much is done and how much there is.
    """

    def __init__(
        self,
        directory: "str | os.PathLike[str] | None" = None,
        *,
        face: str = "api",
        session: str | None = None,
        on_warning: Callable[[str], None] | None = None,
        on_progress: Callable[[str, int, int], None] | None = None,
    ):
        session, warn = session or agent_session(), on_warning or _logger()
        self._workspace = Workspace(_existing(directory), face, session, warn, on_progress)

    @property
    def worktree(self) -> str:
        return self._workspace.checkout.top

    @property
    def default_scope(self) -> str:
        """`current` in a linked worktree, else `all`."""
        return self._workspace.default_scope

    # Asking

    def create(
        self,
        title: str,
        *,
        kind: str | None = None,
        questions: Iterable[str] = (),
        tags: Iterable[str] = (),
        assignment: str | None = None,
        step: str | None = None,
        step_name: str | None = None,
        resume: str | None = None,
        folder: str = NEXT,
    ) -> Event:
        """Make an event that takes a free-text answer, with no provider."""
        from ace_hitl.lifecycle import asking

        workspace = self._workspace
        given = {"assignment": assignment, "step": step, "step_name": step_name}
        labels = [(key, value) for key, value in given.items() if value]
        if assignment:
            from ace_hitl.host.assignment import requester_labels

            with workspace.home.entered():
                labels += requester_labels(
                    self.worktree, clean_text(assignment, "assignment"), step
                )
        question = Question(
            title=title,
            kind=check_kind(kind) if kind else workspace.settings.default_kind,
            questions=_several(questions),
            tags=_several(tags),
            resume_instructions=resume,
            labels=tuple(labels),
        )
        question = checked(question)
        workspace.announce_home()
        with workspace.home.entered() as lifecycle:
            return asking.create(lifecycle, workspace.call(), question, folder)

    def ask(
        self,
        question: str,
        *,
        title: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        choices: Iterable[Choice | str] = (),
        confirm: bool = False,
        body: str | None = None,
        effect: Effect | None = None,
        pins: "Iterable[str | os.PathLike[str]]" = (),
        key: str | None = None,
        provider: str | None = None,
        work: str | None = None,
        attempt: str | None = None,
        project: str = "ace",
        harness: str = "lab-admin",
        plan: str = "ace-hitl ask",
    ) -> Event:
        """Make an event and its request, through a provider. This does not wait."""
        from ace_hitl.host.drafting import draft
        from ace_hitl.providers import registry, relay

        workspace = self._workspace
        offered = tuple(c if isinstance(c, Choice) else Choice(c) for c in _several(choices))
        asked = draft(
            workspace,
            Question(
                title=title or question,
                kind=check_kind(kind) if kind else "",
                questions=(question,),
                tags=_several(tags),
                context=body,
                choices=offered,
                effect=effect,
            ),
            confirm=confirm,
            pins=[os.fspath(path) for path in _several(pins)],
        )
        name, chosen, ref = registry.choose(provider, workspace.settings.provider)
        given = (key, work, attempt, project, harness, plan)
        labels = (clean_text(label or "", "label") or None for label in given)
        request = Request(name, ref, *labels)
        if key is not None and not request.key:
            raise InvalidInputError("The key is empty.")
        return relay.ask(workspace, name, chosen, asked._replace(request=request))

    def wait(
        self,
        ref: str,
        *,
        timeout: float | None = None,
        poll_every: float | None = None,
        scope: str | None = None,
        provider: str | None = None,
        first: bool = False,
    ) -> Event:
        """Block until the event is answered and any effect has ended; four hours by default.

        Returns only on a go-ahead. Otherwise it raises NoAnswerError, EventCancelledError,
        DeclinedError or EscalatedError, each with the event as `.event`. `provider` only labels
        the waiter, such as `codex`. With `first`, a choice that another of the requester's waits
        has been given is a ConflictError, so that two askers with one key do not both act.
        """
        from ace_hitl.host.waiting import Wait, wait

        how = Wait(
            timeout=positive_or(timeout, _DEFAULT_WAIT_S),
            poll_every=positive_or(poll_every, _DEFAULT_POLL_S),
            claim="first" if first else "read",
            session=self._workspace.session,
            provider=provider or os.environ.get("ACE_PROVIDER"),
        )
        return wait(*self._workspace.find(ref, scope), how)

    def consume(self, ref: str, *, timeout: float | None = None, scope: str | None = None) -> Event:
        """Like `wait`, but only for the requester, only once, and by default without end."""
        from ace_hitl.host.waiting import Wait, wait

        how = Wait(positive_or(timeout, math.inf), _DEFAULT_POLL_S, "take", self._workspace.session)
        return wait(*self._workspace.find(ref, scope), how)

    def cancel(self, ref: str, *, reason: str | None = None, scope: str | None = None) -> Event:
        from ace_hitl.lifecycle.answering import cancel

        site, event_id = self._workspace.find(ref, scope)
        with site.entered() as lifecycle:
            return cancel(lifecycle, self._workspace.call(), event_id, reason)

    # Answering

    def answer(
        self,
        ref: str,
        text: str,
        *,
        expect: str | None = None,
        amend: bool = False,
        scope: str | None = None,
    ) -> Event:
        """The first answer wins. Returns after any effect that this caller runs has ended.

        `expect` is the digest that was shown. `amend` replaces an answer that nothing has used.
        """
        return self.update(ref, answer=text, expect=expect, amend=amend, scope=scope)

    def update(
        self,
        ref: str,
        *,
        set: Mapping[str, object] | None = None,
        add: Mapping[str, object] | None = None,
        remove: Mapping[str, object] | None = None,
        answer: str | None = None,
        expect: str | None = None,
        amend: bool = False,
        move_to: str | None = None,
        scope: str | None = None,
    ) -> Event:
        """Edit the header, answer and move, in that order. If any is refused, none happens."""
        from ace_hitl.lifecycle.answering import Reply
        from ace_hitl.lifecycle.fields import FieldEdits

        if answer is None and (amend or expect is not None):
            raise InvalidInputError("--amend and --expect go with an answer.")
        edits = FieldEdits(set or {}, add or {}, remove or {})
        reply = None if answer is None else Reply(answer, expect, amend)
        return _update(*self._workspace.find(ref, scope), edits, reply, move_to)

    def edit(self, ref: str, *, amend: bool = False, scope: str | None = None) -> Event:
        """Open a copy of the event in `$VISUAL` or `$EDITOR`, and send its answer on exit."""
        from ace_hitl.host.editor import edit
        from ace_hitl.lifecycle.fields import FieldEdits
        from ace_hitl.model.transitions import require

        site, event_id = self._workspace.find(ref, scope)
        with site.entered() as lifecycle:
            require(lifecycle.get(self._workspace.call(), event_id), "amend" if amend else "answer")
            stored = lifecycle.store.read(event_id)

        def send(reply: "Reply") -> Event:
            return _update(site, event_id, FieldEdits(), reply._replace(amend=amend), None)

        return edit(stored, send, lambda: self.cancel(ref, scope=scope), self._workspace.warn)

    def resume(
        self, ref: str, *, scope: str | None = None, on_run: Callable[[str], None] | None = None
    ) -> Resumption:
        """Hand the answer to an agent that is not waiting, once. `on_run` hears each command."""
        from ace_hitl.host.resume import resume

        return resume(*self._workspace.find(ref, scope), on_run or (lambda _: None))

    def acknowledge(self, ref: str, *, scope: str | None = None) -> str:
        """Take an escalated effect, or a lost event, out of `duty`. Returns the event's id."""
        from ace_hitl.host.history import acknowledge_lost
        from ace_hitl.lifecycle.effects import acknowledge

        try:
            site, event_id = self._workspace.find(ref, scope)
        except NotFoundError:
            if lost_id := acknowledge_lost(self._workspace, ref):
                return lost_id
            raise
        with site.entered() as lifecycle:
            return acknowledge(lifecycle, self._workspace.call(), event_id).id

    # Reading

    def show(self, ref: str, *, scope: str | None = None) -> Event:
        from ace_hitl.lifecycle.listing import show

        site, event_id = self._workspace.find(ref, scope)
        with site.entered() as lifecycle:
            return show(lifecycle, self._workspace.call(), event_id)

    def content(self, ref: str, *, scope: str | None = None) -> str:
        """The event's Markdown."""
        site, event_id = self._workspace.find(ref, scope)
        with site.entered() as lifecycle:
            stored = lifecycle.store.read(event_id)
            return lifecycle.look(self._workspace.call(), stored).stored.document.text

    def list(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        folder: str = NEXT,
        scope: str | None = None,
    ) -> builtins.list[Event]:
        """Oldest first. Any one of `tags` matches; `folder` may be `all`."""
        found = self.summaries(
            status=status, kind=kind, tags=tags, folder=folder, scope=scope, with_json=True
        )
        return [from_plain(Event, json.loads(str(summary.json))) for summary in found]

    def summaries(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        folder: str = NEXT,
        scope: str | None = None,
        with_json: bool = False,
    ) -> builtins.list[Summary]:
        """As `list`, and several times as fast. `with_json` adds each whole event, as text."""
        from ace_hitl.lifecycle.listing import summaries
        from ace_hitl.store.protocol import Selection

        call, wanted = self._workspace.call(), {*_several(tags)}
        selection = Selection(folder_named(folder), with_json=with_json)
        found = self._workspace.visit(scope, lambda _, there: summaries(there, call, selection))
        return _oldest_first(
            row
            for row in found
            if (status is None or row.status.lower() == status.lower())
            and (kind is None or row.kind == kind.lower())
            and (not wanted or wanted.intersection(row.tags))
        )

    def counts(self, *, scope: str | None = None) -> dict[str, int]:
        """How many events each folder has, largest first."""
        counts = self._workspace.visit(scope, lambda site, _: [Counter(site.store.counts())])
        return dict(sum(counts, Counter[str]()).most_common())

    def states(self, *, scope: str | None = None) -> builtins.list[Event]:
        """Every event, archived or not, with nothing in it that could tell an answer."""
        return [_without_answer(event) for event in self.list(folder=ALL, scope=scope)]

    def pending(self, *, scope: str | None = None) -> builtins.list[Event]:
        """Open events outside the archive, oldest first."""
        return [event for event in self._live(scope) if event.open]

    def duty(self, *, scope: str | None = None) -> Duty:
        """All that needs a person."""
        from ace_hitl.host.history import lost

        live = self._live(scope)
        return Duty(
            pending=[event for event in live if event.open],
            escalated=[event for event in live if event.effect and event.effect.needs_person],
            lost=lost(self._workspace, scope, {event.id for event in live}),
        )

    def _live(self, scope: str | None) -> builtins.list[Event]:
        from ace_hitl.lifecycle.listing import live

        call = self._workspace.call()
        return _oldest_first(self._workspace.visit(scope, lambda _, there: live(there, call)))

    def log(self, ref: str | None = None) -> builtins.list[LogEntry]:
        """The audit log of the whole repository, or of one event, even a removed one."""
        from ace_hitl.host.history import entries

        return entries(self._workspace, ref)

    # Upkeep

    def doctor(self, *, fix: bool = False, scope: str | None = None) -> "builtins.list[Finding]":
        """What is wrong in the stores. Writes nothing, unless `fix` has it mend what is safe."""
        from ace_hitl.host.doctor import doctor

        return doctor(self._workspace, scope, fix)

    def archive(
        self, older_than: float, *, dry_run: bool = False, scope: str | None = None
    ) -> "Archival":
        """Archive settled events whose state last changed over `older_than` seconds ago.

        Zero means all of them. One with a living waiter or an unfinished effect stays.
        """
        from ace_hitl.host.archiving import archive

        return archive(self._workspace, older_than, dry_run, scope)

    # The Overseer's outbox

    def overseer_send(self, text: str, *, reply_to: str | None = None) -> Message:
        from ace_hitl.lifecycle import mail

        with self._workspace.main.entered() as lifecycle:
            return mail.send(lifecycle, self._workspace.call(), mail.OVERSEER, text, reply_to)

    def overseer_pending(self) -> builtins.list[Message]:
        """Oldest first. A message stays until it is acknowledged."""
        from ace_hitl.lifecycle import mail

        with self._workspace.main.entered() as lifecycle:
            return lifecycle.store.messages(mail.OVERSEER)

    def overseer_ack(self, message_id: str) -> None:
        from ace_hitl.lifecycle import mail

        with self._workspace.main.entered() as lifecycle:
            mail.acknowledge(lifecycle, self._workspace.call(), mail.OVERSEER, message_id)

    def init(self, *, skills: bool = False, force: bool = False) -> builtins.list[SetupStep]:
        """Set `provider: auto` unless a provider is set. `force` replaces edited skill files."""
        from ace_hitl.host.project_setup import set_up

        return set_up(self.worktree, skills=skills, force=force)


def _update(
    site: Site, event_id: str, edits: "FieldEdits", reply: "Reply | None", move_to: str | None
) -> Event:
    from ace_hitl.host.answering import update

    event, answered = update(site, event_id, edits, reply, move_to)
    if answered and event.request:
        from ace_hitl.providers.relay import nudge

        nudge(site, event)
    return event


def _existing(directory: "str | os.PathLike[str] | None") -> str:
    try:
        path = os.path.realpath(directory or os.getcwd())
    except FileNotFoundError:
        raise NotFoundError("The current folder has been removed. Change to another.") from None
    if not os.path.isdir(path):
        raise InvalidInputError(f"{path} is not a folder.")
    return path


def _logger() -> Callable[[str], None]:
    import logging

    return logging.getLogger("ace_hitl").warning


def _several(values: Iterable[_T]) -> tuple[_T, ...]:
    """One string is one value, not its characters."""
    return cast("tuple[_T]", (values,)) if isinstance(values, str) else tuple(values)


def _oldest_first(events: Iterable[_Listed]) -> list[_Listed]:
    return sorted(sorted(events, key=attrgetter("id")), key=attrgetter("created_at"))


def _without_answer(event: Event) -> Event:
    effect = event.effect and event.effect._replace(output=None)
    event = event._replace(answer=None, choice=None, outcome=None, draft=None, problem=None)
    return event._replace(effect=effect, refused=(), metadata={})
