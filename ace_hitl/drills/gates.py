"""Runs one gate: an event that a person answers, or that the drill withdraws.

The event alone decides. Whatever else would end the gate (a match, the deadline, the app's
death) first tries to cancel the event, and an answer that came before that decides instead.
"""

import math
import re
import threading
import time
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import nullcontext, suppress
from functools import partial
from typing import TypeVar

from ace_hitl.drills.context import DrillContext
from ace_hitl.drills.programs import TICK_S
from ace_hitl.drills.results import Ending, Result
from ace_hitl.drills.script import Gate, GateChoice, GateInput
from ace_hitl.drills.watches import Observation, Poller, describe
from ace_hitl.model.answers import note_in
from ace_hitl.model.choices import declines
from ace_hitl.model.errors import ConflictError, DeclinedError, EventCancelledError, HitlError
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.times import spell_duration
from ace_hitl.model.values import EXPIRED, REDACTED, Choice, Clipboard, Event, Input

PLAIN_CONTINUE = GateChoice("continue", "Continue", "continue")
# An event with no choices would take any text for an answer.
_GIVE_UP = GateChoice("fail", "Give up on this gate", "fail")
_WORD = re.compile(r"\w[\w.+/:@-]{0,79}")


class GateForm:
    """A gate's choices and inputs as an event has them. A script may use any text as an id, and an
    event only one word, so some are renamed. `hide` is for a sensitive value in a label."""

    def __init__(self, gate: Gate, hide: Callable[[str], str]):
        offered = gate.choices or ((PLAIN_CONTINUE,) if gate.has_plain_continue else (_GIVE_UP,))
        choice_ids = _event_ids(_not_a_rejection(choice) for choice in offered)
        self.choice_by_id = dict(zip(choice_ids, offered, strict=True))
        self.input_by_id = dict(
            zip(_event_ids(field.id for field in gate.inputs), gate.inputs, strict=True)
        )
        self.choices = [
            Choice(name, hide(choice.label), choice.outcome)
            for name, choice in self.choice_by_id.items()
        ]
        self.inputs = [_input(name, field, hide) for name, field in self.input_by_id.items()]
        given = gate.clipboard
        self.clipboard = None
        # Faces offer to copy what an event holds, so a secret that may not be copied stays out.
        if given and not (given.copy == "disabled" and given.sensitive):
            self.clipboard = Clipboard(hide(given.label), given.value, given.sensitive)
        going_on = (choice.id for choice in self.choices if choice.outcome == "continue")
        self.on_enter = next(going_on, None) if gate.manual_continue or not gate.choices else None


def _input(name: str, field: GateInput, hide: Callable[[str], str]) -> Input:
    return Input(
        id=name,
        label=hide(field.label),
        kind="multiline" if field.kind == "multilineText" else "text",
        required=field.required,
        sensitive=field.sensitive,
    )


def _not_a_rejection(choice: GateChoice) -> str:
    """Every face reads `no` as a rejection, whatever a script means by it."""
    misread = declines(_word(choice.id)) and choice.outcome == "continue"
    return f"{choice.id} {choice.outcome}" if misread else choice.id


def _word(name: str) -> str:
    return name if _WORD.fullmatch(name) else "-".join(re.findall(r"\w+", name))[:70] or "id"


def _event_ids(names: Iterable[str]) -> list[str]:
    """An id that is fit as it stands is never taken by one that had to be renamed."""
    names = list(names)
    ids, taken = [""] * len(names), set()
    for index in sorted(range(len(names)), key=lambda at: not _WORD.fullmatch(names[at])):
        word = base = _word(names[index])
        number = 1
        while word.casefold() in taken:
            number += 1
            word = f"{base[:70]}-{number}"
        taken.add(word.casefold())
        ids[index] = word
    return ids


_T = TypeVar("_T")
_LONGEST_EXPIRY_S = 365 * 86400
_SETTLING_LIMIT_S = 30
_SHOWN_OUTPUT_CHARS = 2000
_MET_BY = {
    "output": "output_text",
    "file": "file_text",
    "command": "command_output",
    "selector": "selector_text",
}
_ENDINGS = {
    "continue": Ending.PASSED,
    "skip": Ending.SKIPPED,
    "fail": Ending.DECLINED,
    "abort": Ending.ABORTED,
}


def declared(gate: Gate) -> dict[str, object]:
    """The report's fields for a gate that has not run."""
    watch = gate.watch
    return {
        "instructions": gate.instructions,
        "selector": watch and watch.selector,
        "file": watch and watch.file,
        "run": watch and watch.program and watch.program.argv,
        "expectText": watch and watch.text,
        "timeoutMs": gate.timeout_ms,
        "manualContinue": gate.manual_continue,
        **dict.fromkeys(("satisfiedBy", "observedText", "observedError", "selectedChoice")),
        **dict.fromkeys(("answer", "note", "responder", "respondedVia", "selfAnswered")),
        "clipboard": None,
        "inputs": [],
        "attempts": [],
    }


class GateRun:
    def __init__(self, context: DrillContext, gate: Gate):
        self._context, self._gate = context, gate
        self._form = GateForm(gate, context.secrets.hide)
        self._watch = gate.watch if gate.watch and context.watcher.can_watch(gate.watch) else None
        self._deadline = time.monotonic() + gate.timeout_ms / 1000
        self._details = declared(gate)
        self._attempts: list[dict[str, object]] = []
        self._poller: Poller | None = None

    def run(self) -> Result:
        watcher, opened_at = self._context.watcher, time.time()
        if self._watch:
            self._poller = watcher.poller(self._watch, only_new=True)
        with self._poller or nullcontext():
            try:
                result = self._ask_until_ended()
            except HitlError as error:
                is_late = error.code == "lapsed"
                result = self._out_of_time() if is_late else Result(Ending.BROKE, str(error))
        if self._details["satisfiedBy"] in _MET_BY.values():
            # When the thing happened is unknown, so only what preceded this gate is surely stale.
            if self._watch and self._watch.source != "output":
                watcher.ignore_output_before(opened_at)
        elif not self._details["responder"]:
            watcher.ignore_all_before(time.time())
        seen = self._poller.latest if self._poller else Observation()
        self._details |= {"observedText": seen.text, "observedError": seen.error}
        return result._replace(details=self._details | {"attempts": self._attempts})

    def _ask_until_ended(self) -> Result:
        can_prompt = bool(self._context.terminal.prompt_for) and self._context.hitl.may_answer()
        while True:
            event = self._ask()
            settled, withdrawal = self._await(event, can_prompt)
            self._attempts[-1] |= {"outcome": settled.outcome, "responder": settled.answered_by}
            if not settled.answered_at:
                return self._unanswered(settled, withdrawal)
            if result := self._answered(settled):
                return result
            if time.monotonic() >= self._deadline:
                return self._out_of_time()

    def _ask(self) -> Event:
        context, gate, form = self._context, self._gate, self._form
        hide, number = context.secrets.hide, len(self._attempts) + 1
        title = f"{context.options.app}: {gate.name}" if context.options.app else gate.name
        left = max(self._deadline - time.monotonic(), TICK_S)
        body = self._body()
        event = context.hitl.ask(
            hide(gate.instructions),
            title=one_line(hide(title)) + (f" (attempt {number})" if number > 1 else ""),
            kind="approval",  # So that a condition after `continue` passes no gate.
            body=body,
            tags=["drill"],
            choices=form.choices,
            inputs=form.inputs,
            clipboard=form.clipboard,
            expires=min(math.ceil(left), _LONGEST_EXPIRY_S),
            provider="local",
        )
        self._attempts.append({"eventId": event.id, "outcome": None, "responder": None})
        return event

    def _body(self) -> str:
        context, gate, parts = self._context, self._gate, []
        if self._watch:
            awaited = describe(self._watch, context.options.url)
            parts.append(f"The drill watches for {awaited}, and then goes on by itself.")
        elif gate.watch:
            awaited = describe(gate.watch, None)
            parts.append(f"With no --url, the drill cannot watch for {awaited}. Answer by hand.")
        parts = [context.secrets.hide(part) for part in parts]
        text = context.app.output.text if gate.show_output and context.app.output else ""
        text = text[: context.secrets.settled_length(text)].strip()
        if text and not context.secrets.some_unknown:
            lines = visible(context.secrets.hide_in_tail(text, _SHOWN_OUTPUT_CHARS)).split("\n")
            parts += ["The app printed:", "\n".join(f"    {line}" for line in lines)]
        return "\n\n".join(parts)

    def _await(self, event: Event, can_prompt: bool) -> tuple[Event, Result | None]:
        """The settled event, and why the drill withdrew it, if it did."""
        context = self._context
        supervision = _in_background(lambda: self._supervise(event.id))
        self._copy_to_clipboard()
        if prompt_for := context.terminal.prompt_for if can_prompt else None:
            # The event was read a moment before our wait began.
            prompt = partial(prompt_for, event._replace(waiting=True), self._form.on_enter)
            try:
                context.interrupts.until_interrupted(prompt)
            except Exception as error:  # Other faces still can, so this does not end the gate.
                context.printer.say(f"This terminal cannot answer: {error}")
        if not (prompt_for and (context.interrupts.first or futures.wait([supervision], 0.5).done)):
            context.printer.say(self._how_to_answer(event), awaited_id=event.id)
        while not futures.wait([supervision], TICK_S).done:
            continue  # An endless wait could miss a signal that another thread received.
        return supervision.result()

    def _supervise(self, event_id: str) -> tuple[Event, Result | None]:
        settling = _in_background(lambda: self._consume(event_id))
        withdrawal = None
        try:
            while not (withdrawal or futures.wait([settling], TICK_S).done):
                withdrawal = self._reason_to_withdraw()
            if withdrawal:
                expired = withdrawal.ending is Ending.NO_ANSWER
                reason = EXPIRED if expired else self._context.secrets.hide(withdrawal.message)
                try:
                    self._context.hitl.cancel(event_id, reason=reason)
                except ConflictError:
                    withdrawal = None
            return settling.result(_SETTLING_LIMIT_S), withdrawal
        except Exception:
            with suppress(HitlError):
                self._context.hitl.cancel(event_id, reason="The drill failed.")
            raise

    def _consume(self, event_id: str) -> Event:
        try:
            return self._context.hitl.consume(event_id)
        except (DeclinedError, EventCancelledError) as ending:
            assert ending.event
            return ending.event

    def _reason_to_withdraw(self) -> Result | None:
        result = self._context.wait_result(self._watch, self._poller)
        if result and result.ending is Ending.PASSED and self._watch:
            awaited = describe(self._watch, self._context.options.url)
            return Result(Ending.PASSED, f"Met by watching for {awaited}.")
        return result or (self._out_of_time() if time.monotonic() >= self._deadline else None)

    def _out_of_time(self) -> Result:
        limit = spell_duration(self._gate.timeout_ms / 1000)
        error = self._poller and self._poller.latest.error
        seen = f" At the last look: {error}" if error else ""
        return Result(Ending.NO_ANSWER, f"The gate was not met within {limit}.{seen}")

    def _unanswered(self, event: Event, withdrawal: Result | None) -> Result:
        if withdrawal and withdrawal.ending is Ending.PASSED and self._watch:
            self._details["satisfiedBy"] = _MET_BY[self._watch.source]
        if withdrawal:
            return withdrawal
        if event.expired:
            return self._out_of_time()
        return Result(Ending.CANCELLED, f"{event.cancelled_by} cancelled it: {event.cancel_reason}")

    def _answered(self, event: Event) -> Result | None:
        """None asks again."""
        choice = self._form.choice_by_id.get(event.choice or "")
        inputs = self._take_inputs(event)
        if choice and choice.outcome == event.outcome == "retry":
            self._context.printer.say(f"{event.answered_by} chose '{choice.label}'.")
            return None
        assert event.answered_at
        self._context.watcher.ignore_all_before(event.answered_at.timestamp())
        # What was consumed has the sensitive values in it.
        shown = self._context.hitl.show(event.id)
        # The lines after the first are the inputs.
        head = str(shown.answer).partition("\n")[0] if shown.inputs else shown.answer
        note = note_in(shown._replace(answer=head))
        said = f" Note: {note}" if note else ""
        self._details |= {
            "selectedChoice": choice._asdict() if choice and choice is not PLAIN_CONTINUE else None,
            "answer": shown.answer,
            "note": note or None,
            "responder": event.answered_by,
            "respondedVia": event.answered_via,
            "selfAnswered": event.self_answered,
            "inputs": inputs,
        }
        if not choice or choice.outcome != event.outcome:
            return Result(Ending.DECLINED, f"{event.answered_by} rejected it.{said}")
        ending = _ENDINGS[choice.outcome]
        if not ending.is_failure and (lost := self._context.app_lost(thorough=True)):
            return lost
        if ending is Ending.PASSED:
            self._details["satisfiedBy"] = "choice" if self._gate.choices else "manual_continue"
        return Result(ending, f"{event.answered_by} chose '{choice.label}'.{said}")

    def _take_inputs(self, event: Event) -> list[dict[str, object]]:
        entries = []
        for name, field in self._form.input_by_id.items():
            value = str(event.values.get(name) or "")
            if field.sensitive:
                self._context.secrets.add(value)
            shown = REDACTED if field.sensitive else value
            entries.append(
                field._asdict() | {"redacted": field.sensitive, "value": shown if value else None}
            )
        return entries

    def _copy_to_clipboard(self) -> None:
        clipboard, context = self._gate.clipboard, self._context
        if not clipboard:
            return
        status = {"manualOnly": "manual_only", "disabled": "disabled"}.get(clipboard.copy)
        status = status or ("copied" if context.terminal.copy(clipboard.value) else "failed")
        error = "none of pbcopy, wl-copy, xclip and xsel worked" if status == "failed" else None
        self._details["clipboard"] = clipboard._asdict() | {
            "value": REDACTED if clipboard.sensitive else clipboard.value,
            "redacted": clipboard.sensitive,
            "status": status,
            "error": error,
        }
        if status == "copied":
            context.printer.say(f"{clipboard.label} is on the clipboard.")
            return
        why = f"could not be copied: {error}" if error else "was not copied"
        value = "sensitive, so it is not shown." if clipboard.sensitive else clipboard.value
        context.printer.say(f"{clipboard.label} {why}. It is {value}")

    def _how_to_answer(self, event: Event) -> str:
        url = self._context.hitl.server_url
        lines = [
            self._gate.instructions,
            *([event.context] if event.context else []),
            f"Waiting for HITL event {event.id}. Its choices:",
            *(f"  {choice.id}: {choice.label} ({choice.outcome})" for choice in self._form.choices),
            f"Answer in the inbox, or with: ace-hitl answer {event.id}",
            *([f"That needs an operator's token for {url}."] if url else []),
        ]
        return "\n".join(lines)


def _in_background(work: Callable[[], _T]) -> "futures.Future[_T]":
    """Not an executor, whose threads would keep the process from exiting."""
    future: futures.Future[_T] = futures.Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
