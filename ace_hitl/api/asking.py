"""The asker's verbs."""

import math
import os
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, Literal

from ace_hitl.api.base import Base
from ace_hitl.model.endings import is_mere_answer
from ace_hitl.model.errors import DeclinedError
from ace_hitl.model.folders import NEXT
from ace_hitl.model.plain import several
from ace_hitl.model.questions import check_kind, checked
from ace_hitl.model.text import clean_text
from ace_hitl.model.times import DEFAULT_POLL_S, DEFAULT_WAIT_S, positive_or
from ace_hitl.model.values import Choice, Clipboard, Effect, Event, Input, Question, Request
from ace_hitl.sessions.activity import heartbeat_around, note_ending
from ace_hitl.workspace.verbs import verb

if TYPE_CHECKING:
    from ace_hitl.events.waiting import OnMessages
    from ace_hitl.lifecycle.waits import Claim
    from ace_hitl.model.threads import ThreadMessage


class Asking(Base):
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
        priority: str = "normal",
    ) -> Event:
        """Make an event that takes a free-text answer, with no provider."""
        from ace_hitl.events.adding import add

        workspace = self._workspace
        given = {"assignment": assignment, "step": step, "step_name": step_name}
        labels = [(key, value) for key, value in given.items() if value]
        if assignment:
            from ace_hitl.events.assignment import requester_labels

            with workspace.home.as_owner():
                labels += requester_labels(
                    self.worktree, clean_text(assignment, "assignment"), step
                )
        question = Question(
            title=title,
            kind=check_kind(kind) if kind else workspace.settings.default_kind,
            questions=several(questions),
            tags=several(tags),
            resume_instructions=resume,
            labels=tuple(labels),
            priority=priority,
        )
        return add(workspace, checked(question), folder=folder).event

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
        recommend: str | None = None,
        multiple: bool = False,
        inputs: Iterable[Input] = (),
        secret: bool = False,
        clipboard: Clipboard | None = None,
        attachments: "Iterable[str | os.PathLike[str]]" = (),
        priority: str = "normal",
        expires: float | None = None,
        needs_pane: bool = True,
        approvers: Iterable[str] = (),
    ) -> Event:
        """Make an event and its request, through a provider. This does not wait.

        Without `needs_pane`, a provider that finds no pane gives way to `auto`. With `approvers`,
        only those may answer.
        """
        from ace_hitl.events import relay
        from ace_hitl.events.drafting import checked_key, deadline, draft
        from ace_hitl.providers import registry

        workspace = self._workspace
        offered = tuple(c if isinstance(c, Choice) else Choice(c) for c in several(choices))
        asked = draft(
            workspace,
            Question(
                title=title or question,
                kind=check_kind(kind) if kind else "",
                questions=(question,),
                tags=several(tags),
                context=body,
                choices=offered,
                effect=effect,
                multiple=multiple,
                inputs=tuple(inputs),
                secret=secret,
                clipboard=clipboard,
                priority=priority,
                expires_at=deadline(expires),
                approvers=several(approvers),
            ),
            confirm=confirm,
            recommend=recommend,
            pins=[os.fspath(path) for path in several(pins)],
        )
        needs_pane = needs_pane and not workspace.server  # No server can type into a pane here.
        name, chosen, ref = registry.choose(provider, workspace.settings.provider, needs_pane)
        given = (work, attempt, project, harness, plan)
        labels = (clean_text(label or "", "label") or None for label in given)
        request = Request(name, ref, checked_key(key), *labels)
        files: dict[str, bytes] = {}
        if paths := [os.path.join(workspace.directory, path) for path in several(attachments)]:
            from ace_hitl.events.attachments import described, read_all

            files = read_all(paths)
            asked = asked._replace(attachments=described(files))
        if asked.effect:
            from ace_hitl.events.drafting import bound

            asked = bound(workspace, asked, paths)
        return relay.ask(workspace, name, chosen, asked._replace(request=request), files)

    def wait(
        self,
        ref: str,
        *,
        timeout: float | None = None,
        poll_every: float | None = None,
        scope: str | None = None,
        provider: str | None = None,
        first: bool = False,
        any_answer: bool = False,
        on_messages: "OnMessages | None" = None,
        abandoned: Callable[[], bool] | None = None,
    ) -> Event:
        """Block until the event is answered and any effect has ended; four hours by default.

        Returns only on a go-ahead. Otherwise it raises NoAnswerError, EventCancelledError,
        DeclinedError or EscalatedError, each with the event as `.event`. `provider` only labels
        the waiter, such as `codex`. With `first`, a choice that another of the requester's waits
        has been given is a ConflictError, so that two askers with one key do not both act.
        `on_messages` is given what a person has written to the asker, who is then not kept waiting:
        the NoAnswerError has the code `message`. Once `abandoned` returns true, the wait ends and
        collects nothing. With `any_answer`, a no in words or a choice such as cancel is returned
        like any other answer; a rejected choice or effect is still a DeclinedError.
        """
        return self._wait(
            ref,
            scope,
            "first" if first else "read",
            any_answer,
            timeout=positive_or(timeout, DEFAULT_WAIT_S),
            poll_every=positive_or(poll_every, DEFAULT_POLL_S),
            provider=provider or os.environ.get("ACE_PROVIDER"),
            deliver=on_messages,
            abandoned=abandoned,
        )

    def consume(
        self,
        ref: str,
        *,
        timeout: float | None = None,
        scope: str | None = None,
        any_answer: bool = False,
        on_messages: "OnMessages | None" = None,
    ) -> Event:
        """Like `wait`, but only for the requester, only once, and by default without end.

        The event that it returns is the only one to have a secret in its `answer` and `values`.
        """
        seconds = positive_or(timeout, math.inf)
        return self._wait(ref, scope, "take", any_answer, timeout=seconds, deliver=on_messages)

    def give_back(self, event: Event) -> None:
        """Undo the `consume` that returned `event`, if you could pass its secret on to nobody.

        The next `consume` gets it, in what is left of its ten minutes.
        """
        from ace_hitl.effects.requester_steps import give_back

        give_back(self._workspace, event)

    def _wait(
        self, ref: str, scope: str | None, claim: "Claim", any_answer: bool, **how: Any
    ) -> Event:
        from ace_hitl.workspace.waits import finish

        def send(changed_pins: tuple[str, ...] | None) -> Event:
            return finish(self._waiting(ref, scope, claim, changed_pins=changed_pins, **how))

        try:
            if not self._workspace.server:
                return send(None)
            from ace_hitl.events.remote_waiting import wait

            return wait(self._workspace, ref, send, how["timeout"], takes=claim == "take")
        except DeclinedError as ending:
            if any_answer and ending.event and is_mere_answer(ending.event):
                return ending.event
            raise

    @verb("wait", "agent", waits=True)
    def _waiting(
        self,
        ref: str,
        scope: str | None,
        claim: Literal["read", "first", "take"],
        timeout: float,
        poll_every: float = DEFAULT_POLL_S,
        provider: str | None = None,
        deliver: "Callable[[Event, list[ThreadMessage]], None] | None" = None,
        abandoned: Callable[[], bool] | None = None,
        changed_pins: tuple[str, ...] | None = None,
    ) -> "Generator[Any, None, Event]":
        """A client gives `changed_pins` once it has run any errand."""
        from ace_hitl.events.waiting import Wait, guarding_secret, waiting

        workspace = self._workspace
        errands = workspace.caller.origin is not None and changed_pins is None
        if changed_pins:
            workspace = workspace.derive(rules=workspace.rules._replace(reported=changed_pins))
        how = Wait(
            timeout, poll_every, claim, workspace.caller.session, provider, deliver, abandoned
        )
        how = how._replace(runs_effect=not workspace.caller.is_served, errands=errands)
        with ExitStack() as guard, heartbeat_around(workspace, waits=True):
            event = yield from waiting(*workspace.stores.locate(ref, scope), how)
            guard.enter_context(guarding_secret(workspace, event))
            note_ending(workspace, event)
            return event
