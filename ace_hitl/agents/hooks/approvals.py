"""A host's permission prompt, or its own question, as events that can be answered anywhere.

Each event expires with the hook, so even one that is killed leaves nothing to approve for long.
Policy allows most calls, so what only a person's prompt needs is imported when one is asked.
"""

import os
import signal
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ace_hitl.agents.hooks import decisions, gemini, tool_calls
from ace_hitl.agents.hooks.call import Call
from ace_hitl.agents.hooks.session import folders_of, hitl_for, prompt_key
from ace_hitl.api.agents import denial_without_settings, hook_session
from ace_hitl.model.errors import ConflictError, HitlError, NoAnswerError
from ace_hitl.model.record import HOOK
from ace_hitl.model.values import EXPIRED, Event

if TYPE_CHECKING:
    from ace_hitl.agents.asking import QuestionState

_NO_ANSWER = "Nobody approved this in time, through ace-hitl."
_DENIED = "The operator's policy denies this."
_NO_SUCH_FILE = "It is not sure which file this would edit. Give the file's absolute path."


def approve(call: Call, timeout: float, send: Callable[[object], None]) -> None:
    if gemini.opens_our_skill(call) or gemini.is_draft(call):
        send(_denial(call))
        return
    if gemini.would_search(call):
        send(decisions.denied(call, _NO_SUCH_FILE))
        return
    try:
        prompt = _Prompt(call, timeout)
    except HitlError as fault:
        cause = f"ace-hitl could not ask for an approval. {fault}"
        send(_denial(call) or decisions.undecided(call, cause))
        return
    try:
        is_question = call.tool in decisions.QUESTION_TOOLS
        decision = prompt.ask_questions() if is_question else prompt.ask_permission()
    except NoAnswerError:
        decision = prompt.unanswered()
    except ConflictError as error:
        decision = decisions.undecided(call, str(error))
    finally:
        prompt.withdraw()
    send(decision)


def _denial(call: Call) -> object:
    """Deny rules hold even where nobody is asked."""
    action = tool_calls.read(call).action
    if verdict := denial_without_settings(*folders_of(call), HOOK, call.session, action):
        return decisions.denied(call, f"{_DENIED} {verdict.reason}")
    return None


class _Prompt:
    def __init__(self, call: Call, timeout: float):
        self._call, self._hitl = call, hitl_for(call)
        self._deadline = time.monotonic() + timeout
        self._events: list[Event] = []
        self._remarks: list[str] = []
        self._notice: str | None = None
        self._signals: list[int] = []
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            signal.signal(number, lambda number, _: self._signals.append(number))

    def _time_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0.001)

    def _key(self) -> str:
        """Never the same twice: an answer must not count for an identical later prompt."""
        return prompt_key(self._call) + os.urandom(8).hex()

    def ask_permission(self) -> object:
        call = self._call
        action, title, body = tool_calls.read(call)
        verdict = self._hitl.authorize(
            action, title=title, body=body, key=self._key(), expires=self._time_left()
        )
        if verdict.decision == "allow":
            return decisions.allowed(call, f"ace-hitl's policy: {verdict.reason}")
        if not verdict.event:
            return decisions.denied(call, f"{_DENIED} {verdict.reason}")
        from ace_hitl.model.answers import whole_answer

        self._events.append(verdict.event)
        self._notice = verdict.notice
        state = self._answered(verdict.event.id)
        event = state.event
        if state.allows_action:
            return decisions.allowed(call, f"{event.answered_by} approved it ({event.id}).")
        said = whole_answer(event)
        return decisions.denied(call, f"The operator declined this ({event.id}): {said}")

    def ask_questions(self) -> object:
        from ace_hitl.agents.hooks.questions import host_questions
        from ace_hitl.model.answers import whole_answer

        call = self._call
        given = call.fields["tool_input"]
        asked = host_questions(given)
        asker = tool_calls.subagent_note(call)
        for question in asked:
            event = self._hitl.ask(
                question.text,
                kind="decision",
                body="\n\n".join(filter(None, (asker, question.previews))) or None,
                choices=question.choices,
                multiple=question.multiple,
                key=self._key(),
                expires=self._time_left(),
                needs_pane=False,
            )
            self._events.append(event)
        answers = dict.fromkeys((question.text for question in asked), "")
        left = {event.id: question for event, question in zip(self._events, asked, strict=True)}
        while left:
            event = self._answered(self._next_of(tuple(left))).event
            question = left.pop(event.id)
            if (answer := question.answer_in(event)) is None:
                said = whole_answer(event)
                return decisions.denied(call, f"The operator declined to answer: {said}")
            answers[question.text] = answer
        if call.host == "claude" and isinstance(given, dict):
            return decisions.allowed(call, "The operator answered.", {**given, "answers": answers})
        # The other hosts take no answer from a hook, but show the model why a call was denied.
        lines = "".join(f"\n{question} {answer}" for question, answer in answers.items())
        return decisions.denied(call, f"No need to ask here. The operator answered:{lines}")

    def _next_of(self, ids: tuple[str, ...]) -> str:
        """A person may take them in any order, and each shows meanwhile that it is waited for."""
        if len(ids) == 1:
            return ids[0]
        return hook_session(self._hitl).await_any(ids, self._time_left(), self._is_signalled)

    def _is_signalled(self) -> bool:
        return bool(self._signals)

    def _answered(self, event_id: str) -> "QuestionState":
        from ace_hitl.agents import asking

        state = asking.wait(self._hitl, event_id, self._is_signalled, self._time_left())
        self._remarks += (message.body or message.summary or "" for message in state.messages)
        if state.status in asking.UNUSABLE:
            raise ConflictError(state.event.problem or _NO_ANSWER)
        if state.status in (*asking.UNSETTLED, "cancelled", "expired"):
            raise NoAnswerError(_NO_ANSWER)
        return state

    def unanswered(self) -> object:
        """While the agent waits at a prompt, only a denial can carry a person's question to it."""
        if self._remarks:
            asks = "\n".join(self._remarks)
            return decisions.denied(self._call, f"The operator asks first: {asks}")
        return decisions.undecided(self._call, " ".join(filter(None, (_NO_ANSWER, self._notice))))

    def withdraw(self) -> None:
        for event in self._events:
            from ace_hitl.agents import asking

            # The wait ends a moment before the event's own deadline.
            has_run_out = time.monotonic() >= self._deadline
            asking.withdraw(self._hitl, event.id, EXPIRED if has_run_out else asking.NOT_AWAITED)
