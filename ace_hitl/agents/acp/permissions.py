"""The agent's permission requests. Policy answers first, and a person the rest."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from acp.schema import AllowedOutcome, DeniedOutcome, PermissionOption, RequestPermissionResponse

from ace_hitl.agents import asking
from ace_hitl.agents.actions import PermissionRequest
from ace_hitl.agents.wording import named, quoted
from ace_hitl.api.hitl import Hitl
from ace_hitl.api.runner import Run
from ace_hitl.model.answers import note_in
from ace_hitl.model.errors import HitlError, NoAnswerError, NotFoundError
from ace_hitl.model.values import Event
from ace_hitl.model.verdicts import Verdict

_MOST_AT_ONCE = 32
_ASKED_BACK = "the agent was given the question that was asked back"
_ALWAYS = "The agent offers no approval for this once. Approving means: {0}"


class Permissions:
    """An ACP reply cannot carry text, so `notes` keeps comments and advice for the next turn."""

    def __init__(self, hitl: Hitl, run: Run, is_ours: Callable[[str | None], bool]):
        self._hitl, self._run, self._is_ours = hitl, run, is_ours
        self._waits = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._open: set[threading.Event] = set()
        self._advised: set[str] = set()
        self.refusal: str | None = None
        self.notes: list[str] = []

    def cancel_all(self, why: str) -> None:
        """Also those still to come, until `accept`."""
        self.refusal = self.refusal or why
        for abandoned in self._open:
            abandoned.set()

    def accept(self) -> None:
        self.refusal = None

    async def close(self) -> None:
        """No question is asked after this."""
        self.cancel_all("its session has ended")
        await asyncio.to_thread(self._waits.shutdown)

    async def answer(
        self, request: PermissionRequest, options: list[PermissionOption]
    ) -> RequestPermissionResponse:
        offered = {option.kind: option for option in reversed(options)}
        allow = offered.get("allow_once") or offered.get("allow_always")
        reject = offered.get("reject_once") or offered.get("reject_always")
        abandoned, chosen = threading.Event(), None
        if not self.refusal:
            self._open.add(abandoned)
            try:
                deciding = self._waits.submit(self._allows, request, allow, abandoned)
                is_allowed = await asyncio.wrap_future(deciding)
                chosen = None if abandoned.is_set() else allow if is_allowed else reject
            finally:
                abandoned.set()  # The agent can take its request back.
                self._open.remove(abandoned)
        if not chosen:
            return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))
        outcome = AllowedOutcome(outcome="selected", option_id=chosen.option_id)
        return RequestPermissionResponse(outcome=outcome)

    def _allows(
        self, request: PermissionRequest, allow: PermissionOption | None, abandoned: threading.Event
    ) -> bool:
        if abandoned.is_set():  # While it queued for a thread.
            return False
        try:
            self._run.require_store()
            asked = self._ask(request, allow)
            return asked if isinstance(asked, bool) else self._is_approved(asked, abandoned)
        except NotFoundError:
            return False  # A report could write into a worktree that is half removed.
        except HitlError as error:
            text = f"A permission request was rejected, as it could not be put to you: {error}"
            self._run.warn(text)
            return False

    def _ask(self, request: PermissionRequest, allow: PermissionOption | None) -> Event | bool:
        action, title, body = request
        if not allow:
            raise HitlError("the agent offers no way to allow it.")
        if allow.kind == "allow_once":
            if self._is_ours(action.tool):  # Nobody need be asked for permission to ask.
                return self._heeded(self._hitl.policy.check(action)).decision != "deny"
            verdict = self._heeded(self._hitl.authorize(action, title=title, body=body))
            return verdict.event or verdict.decision == "allow"
        # No rule grants more than the one call that it covers, and a critical risk always asks.
        body = f"{_ALWAYS.format(allow.name)}\n\n{body}"
        verdict = self._hitl.authorize(action._replace(risk="critical"), title=title, body=body)
        return self._heeded(verdict).event or False

    def _heeded(self, verdict: Verdict) -> Verdict:
        """Advice is given once: each note starts a turn, in which the agent might try again."""
        if verdict.has_advice and verdict.reason not in self._advised:
            self._advised.add(verdict.reason)
            self.notes.append(f"Policy rejected a request of yours:\n{quoted(verdict.reason)}")
        return verdict

    def _is_approved(self, event: Event, abandoned: threading.Event) -> bool:
        state = asking.state_of(event)._replace(status="pending")
        try:
            while state.status == "pending" and not (abandoned.is_set() or state.messages):
                with suppress(NoAnswerError):
                    state = asking.wait(self._hitl, event.id, abandoned.is_set)
        finally:
            why = _ASKED_BACK if state.messages else self.refusal or asking.NOT_AWAITED
            asking.withdraw(self._hitl, event.id, why, self._run.withdraw_request)
        if state.status in asking.UNUSABLE:
            raise HitlError(state.event.problem or state.status)
        if state.status not in asking.UNSETTLED:
            self._keep_note("approved" if state.allows_action else "rejected", state.event)
            return state.allows_action
        for message in state.messages:
            self.notes.append(
                f"Your request {named(event)} was refused for now, since {message.from_agent} asks "
                f"first:\n{quoted(message.body or message.summary or '')}"
            )
        return False

    def _keep_note(self, verdict: str, event: Event) -> None:
        if note := note_in(event):
            self.notes.append(
                f"{event.answered_by or 'A person'} {verdict} your request {named(event)}, "
                f"and said:\n{quoted(note)}"
            )
