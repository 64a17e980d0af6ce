"""Takes one gate: an event that a person answers, or that the drill withdraws.

The event is the only arbiter. Whatever else would end the gate (a match, the deadline, the app's
death) first tries to cancel the event, and an answer that came before that decides instead.
"""

import math
import threading
import time
from collections.abc import Callable
from concurrent import futures
from contextlib import nullcontext, suppress
from functools import partial
from typing import TypeVar

from ace_hitl.drills.forms import PLAIN_CONTINUE, GateForm
from ace_hitl.drills.hooks import TICK_S
from ace_hitl.drills.results import Ending, Result
from ace_hitl.drills.script import Gate
from ace_hitl.drills.stage import Stage
from ace_hitl.drills.watches import Look, Lookout, describe
from ace_hitl.model.answers import note_in
from ace_hitl.model.errors import ConflictError, DeclinedError, EventCancelledError, HitlError
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.times import spell_duration
from ace_hitl.model.values import REDACTED, Event

_T = TypeVar("_T")
_EXPIRED = "expired"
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
    def __init__(self, stage: Stage, gate: Gate):
        self._stage, self._gate = stage, gate
        self._form = GateForm(gate, stage.secrets.hide)
        self._watch = gate.watch if gate.watch and stage.watcher.can_watch(gate.watch) else None
        self._deadline = time.monotonic() + gate.timeout_ms / 1000
        self._details = declared(gate)
        self._attempts: list[dict[str, object]] = []
        self._lookout: Lookout | None = None

    def take(self) -> Result:
        watcher, opened_at = self._stage.watcher, time.time()
        if self._watch:
            self._lookout = watcher.lookout(self._watch, only_new=True)
        with self._lookout or nullcontext():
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
        seen = self._lookout.latest if self._lookout else Look()
        self._details |= {"observedText": seen.text, "observedError": seen.error}
        return result._replace(details=self._details | {"attempts": self._attempts})

    def _ask_until_ended(self) -> Result:
        attends = bool(self._stage.desk.attend) and self._stage.hitl.may_answer()
        while True:
            event = self._ask()
            settled, withdrawal = self._await(event, attends)
            self._attempts[-1] |= {"outcome": settled.outcome, "responder": settled.answered_by}
            if not settled.answered_at:
                return self._unanswered(settled, withdrawal)
            if result := self._answered(settled):
                return result
            if time.monotonic() >= self._deadline:
                return self._out_of_time()

    def _ask(self) -> Event:
        stage, gate, form = self._stage, self._gate, self._form
        hide, number = stage.secrets.hide, len(self._attempts) + 1
        title = f"{stage.options.app}: {gate.name}" if stage.options.app else gate.name
        left = max(self._deadline - time.monotonic(), TICK_S)
        context = self._context()
        event = stage.hitl.ask(
            hide(gate.instructions),
            title=one_line(hide(title)) + (f" (attempt {number})" if number > 1 else ""),
            kind="approval",  # So that a condition after `continue` passes no gate.
            body=context,
            tags=["drill"],
            choices=form.choices,
            inputs=form.inputs,
            clipboard=form.clipboard,
            expires=min(math.ceil(left), _LONGEST_EXPIRY_S),
            provider="local",
        )
        self._attempts.append({"eventId": event.id, "outcome": None, "responder": None})
        return event

    def _context(self) -> str:
        stage, gate, parts = self._stage, self._gate, []
        if self._watch:
            awaited = describe(self._watch, stage.options.url)
            parts.append(f"The drill watches for {awaited}, and then goes on by itself.")
        elif gate.watch:
            awaited = describe(gate.watch, None)
            parts.append(f"With no --url, the drill cannot watch for {awaited}. Answer by hand.")
        parts = [stage.secrets.hide(part) for part in parts]
        text = stage.app.output.text if gate.show_output and stage.app.output else ""
        text = text[: stage.secrets.settled_length(text)].strip()
        if text and not stage.secrets.some_unknown:
            lines = visible(stage.secrets.hide_in_tail(text, _SHOWN_OUTPUT_CHARS)).split("\n")
            parts += ["The app printed:", "\n".join(f"    {line}" for line in lines)]
        return "\n\n".join(parts)

    def _await(self, event: Event, attends: bool) -> tuple[Event, Result | None]:
        """The settled event, and why the drill withdrew it, if it did."""
        stage = self._stage
        supervision = _in_background(lambda: self._supervise(event.id))
        self._hand_over_clipboard()
        if attend := stage.desk.attend if attends else None:
            # The event was read a moment before our wait began.
            prompt = partial(attend, event._replace(waiting=True), self._form.on_enter)
            try:
                stage.interrupts.until_interrupted(prompt)
            except Exception as error:  # Other faces still can, so this does not end the gate.
                stage.narrator.say(f"This terminal cannot answer: {error}")
        if not (attend and (stage.interrupts.first or futures.wait([supervision], 0.5).done)):
            stage.narrator.say(self._how_to_answer(event), awaited_id=event.id)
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
                reason = _EXPIRED if expired else self._stage.secrets.hide(withdrawal.message)
                try:
                    self._stage.hitl.cancel(event_id, reason=reason)
                except ConflictError:
                    withdrawal = None
            return settling.result(_SETTLING_LIMIT_S), withdrawal
        except Exception:
            with suppress(HitlError):
                self._stage.hitl.cancel(event_id, reason="The drill failed.")
            raise

    def _consume(self, event_id: str) -> Event:
        try:
            return self._stage.hitl.consume(event_id)
        except (DeclinedError, EventCancelledError) as ending:
            assert ending.event
            return ending.event

    def _reason_to_withdraw(self) -> Result | None:
        result = self._stage.outlook(self._watch, self._lookout)
        if result and result.ending is Ending.PASSED and self._watch:
            awaited = describe(self._watch, self._stage.options.url)
            return Result(Ending.PASSED, f"Met by watching for {awaited}.")
        return result or (self._out_of_time() if time.monotonic() >= self._deadline else None)

    def _out_of_time(self) -> Result:
        limit = spell_duration(self._gate.timeout_ms / 1000)
        error = self._lookout and self._lookout.latest.error
        seen = f" At the last look: {error}" if error else ""
        return Result(Ending.NO_ANSWER, f"The gate was not met within {limit}.{seen}")

    def _unanswered(self, event: Event, withdrawal: Result | None) -> Result:
        if withdrawal and withdrawal.ending is Ending.PASSED and self._watch:
            self._details["satisfiedBy"] = _MET_BY[self._watch.source]
        if withdrawal:
            return withdrawal
        if event.cancel_reason == _EXPIRED:
            return self._out_of_time()
        return Result(Ending.CANCELLED, f"{event.cancelled_by} cancelled it: {event.cancel_reason}")

    def _answered(self, event: Event) -> Result | None:
        """None asks again."""
        choice = self._form.choice_by_id.get(event.choice or "")
        inputs = self._take_inputs(event)
        if choice and choice.outcome == event.outcome == "retry":
            self._stage.narrator.say(f"{event.answered_by} chose '{choice.label}'.")
            return None
        assert event.answered_at
        self._stage.watcher.ignore_all_before(event.answered_at.timestamp())
        # What was consumed has the sensitive values in it.
        shown = self._stage.hitl.show(event.id)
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
        if not ending.is_failure and (lost := self._stage.app_lost(thorough=True)):
            return lost
        if ending is Ending.PASSED:
            self._details["satisfiedBy"] = "choice" if self._gate.choices else "manual_continue"
        return Result(ending, f"{event.answered_by} chose '{choice.label}'.{said}")

    def _take_inputs(self, event: Event) -> list[dict[str, object]]:
        entries = []
        for name, field in self._form.input_by_id.items():
            value = str(event.values.get(name) or "")
            if field.sensitive:
                self._stage.secrets.add(value)
            shown = REDACTED if field.sensitive else value
            entries.append(
                field._asdict() | {"redacted": field.sensitive, "value": shown if value else None}
            )
        return entries

    def _hand_over_clipboard(self) -> None:
        clipboard, stage = self._gate.clipboard, self._stage
        if not clipboard:
            return
        status = {"manualOnly": "manual_only", "disabled": "disabled"}.get(clipboard.copy)
        status = status or ("copied" if stage.desk.copy(clipboard.value) else "failed")
        error = "none of pbcopy, wl-copy, xclip and xsel worked" if status == "failed" else None
        self._details["clipboard"] = clipboard._asdict() | {
            "value": REDACTED if clipboard.sensitive else clipboard.value,
            "redacted": clipboard.sensitive,
            "status": status,
            "error": error,
        }
        if status == "copied":
            stage.narrator.say(f"{clipboard.label} is on the clipboard.")
            return
        why = f"could not be copied: {error}" if error else "was not copied"
        value = "sensitive, so it is not shown." if clipboard.sensitive else clipboard.value
        stage.narrator.say(f"{clipboard.label} {why}. It is {value}")

    def _how_to_answer(self, event: Event) -> str:
        url = self._stage.hitl.server_url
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
