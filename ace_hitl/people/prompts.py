"""Answers events by plain prompts: for `ace-hitl answer`, and for a drill's own terminal."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial

from ace_hitl.api.hitl import Hitl
from ace_hitl.model import describe, explanations, receipts
from ace_hitl.model.choices import allows, are_numbered, named_alone, read_typed, spell_choice
from ace_hitl.model.describe import labelled
from ace_hitl.model.errors import (
    BrokenFileError,
    ConflictError,
    HitlError,
    InvalidAnswerError,
    InvalidInputError,
    NoAnswerError,
    NotFoundError,
)
from ace_hitl.model.notes import split_note
from ace_hitl.model.phrases import is_refusal
from ace_hitl.model.text import MAX_TEXT_BYTES, one_line
from ace_hitl.model.transitions import require
from ace_hitl.model.values import PROCEEDING, Event, Input
from ace_hitl.people.keyboard import Keyboard
from ace_hitl.people.shared import clipboard

_SERVER_LOOK_EVERY_S = 1.0
_ACCEPT = (
    "It is no longer as it was asked: see above.\nTo go ahead with it as it is now, type accept: "
)
NO_CLIPBOARD = "It could not be copied: none of pbcopy, wl-copy, xclip and xsel worked."
WITH_REASON = ("reject", "cancel")
_KINDS = {"multiline": "end with an empty line", "number": "a number", "boolean": "yes or no"}


def prompt_for(hitl: Hitl, event: Event, default: str | None = None) -> None:
    """Prompt until the event is settled, by anyone, or input ends. Enter takes `default`."""
    keyboard = Keyboard(sys.stderr)
    keyboard.forget_typed_ahead()
    with keyboard.taking_ctrl_s(), suppress(EOFError, ConflictError, NotFoundError):
        _Dialogue(hitl, keyboard, event, default, can_leave=False).settle()
    keyboard.forget_typed_ahead()


def answer_one(hitl: Hitl, keyboard: Keyboard, ref: str, scope: str | None) -> Event:
    event = hitl.show(ref, scope=scope)
    require(event, "answer")
    try:
        with keyboard.taking_ctrl_s():
            return _Dialogue(hitl, keyboard, event).settle()
    except (EOFError, _LeftError):
        raise NoAnswerError(
            f"Nothing was sent. {event.id} is still pending.", event=event
        ) from None
    finally:
        keyboard.forget_typed_ahead()


def answer_all(hitl: Hitl, keyboard: Keyboard, scope: str | None) -> list[Event]:
    """The events that were settled here. Those that arrive meanwhile get their turn."""
    settled: list[Event] = []
    seen, withdrawn = 0, False
    with keyboard.taking_ctrl_s(), suppress(EOFError):
        for event_id, more in _each_open(hitl, scope):
            if withdrawn and not keyboard.is_terminal:
                break  # The remaining lines were written for other events.
            seen += 1
            try:
                if withdrawn and hitl.show(event_id, with_changes=False).open:
                    # The person may not have noticed, and still be answering the last one.
                    keyboard.pause("Press Enter for the next. ")
                    withdrawn = False
                require(event := hitl.show(event_id), "answer")
                # In a pipe, its line is still there to be read.
                if event.cannot_answer and keyboard.is_terminal:
                    keyboard.say(f"\nPassed over {describe.name(event)}\n{event.cannot_answer}")
                    continue
                settled.append(_Dialogue(hitl, keyboard, event, more=more).settle())
            except _LeftError:
                keyboard.say("Left pending.")
            except HitlError as error:
                _stop_if_endless(keyboard, error)
                keyboard.say(str(error))
                withdrawn = True
            finally:
                keyboard.forget_typed_ahead()
    if seen and not settled:
        raise NoAnswerError("Nothing was sent.")
    keyboard.say(f"\nSettled {len(settled)} of {seen}." if seen else "Nothing is pending.")
    return settled


def _each_open(hitl: Hitl, scope: str | None) -> Iterator[tuple[str, int]]:
    """Each id, with the number behind it."""
    seen: set[str] = set()
    pending = partial(hitl.pending, scope=scope, with_changes=False)
    while ids := [event.id for event in pending() if event.id not in seen]:
        seen.update(ids)
        yield from zip(ids, reversed(range(len(ids))), strict=True)


def _stop_if_endless(keyboard: Keyboard, error: HitlError) -> None:
    """A person can try again. In a pipe, what follows is the rest of the same text."""
    if error.code == "too_large" and not keyboard.is_terminal:
        raise error


class _LeftError(Exception):
    """The person leaves this event for later."""


class _CommandError(Exception):
    """The person typed a command in place of an answer."""


class _Dialogue:
    def __init__(
        self,
        hitl: Hitl,
        keyboard: Keyboard,
        event: Event,
        default: str | None = None,
        *,
        more: int = 0,
        can_leave: bool = True,
    ):
        self._hitl, self._keyboard, self._event = hitl, keyboard, event
        self._default, self._more, self._can_leave = default, more, can_leave
        self._text: str | None = None
        self._values: dict[str, str] = {}
        self._next_look = 0.0
        self._always: str | None = None
        offered = {
            "always": explanations.offers(event),
            "reject": not event.cannot_answer,
            "cancel": True,
            "edit": not (event.sensitive or event.cannot_answer),
            "copy": event.clipboard,
            "skip": can_leave,
            "quit": can_leave,
        }
        self._commands = [name for name, applies in offered.items() if applies]

    def settle(self) -> Event:
        self._show()
        while True:
            try:
                event = self._next_step()
            except (InvalidInputError, NoAnswerError) as error:
                _stop_if_endless(self._keyboard, error)
                self._start_over(error)
            except ConflictError as error:
                if error.code not in ("changed", "other_offers"):
                    raise
                self._start_over(error)
                self._event = self._hitl.show(self._event.id)
                self._show()
            except HitlError as error:
                # In a pipe, the next line was written for the next event.
                if error.code != "unreachable" or not self._keyboard.is_terminal:
                    raise
                self._keyboard.forget_typed_ahead()
                self._start_over(error)
            else:
                if event:
                    self._keyboard.say(receipts.one_line_receipt(event))
                    if self._always:
                        self._keyboard.say(self._always)
                    else:
                        offer_rule(self._hitl, self._keyboard, event)
                    return event

    def _show(self) -> None:
        keyboard, event = self._keyboard, self._event
        keyboard.show_question(_question_lines(event, self._more), event)
        if event.is_proposal:
            try:
                keyboard.show_diff(self._hitl.diff(event.id))
            except ConflictError as error:
                keyboard.say(str(error))
        keyboard.say(_help_line(event, self._commands, self._default, keyboard.is_terminal))

    def _start_over(self, error: HitlError) -> None:
        """Inputs that were right are kept."""
        faults = error.faults if isinstance(error, InvalidAnswerError) else {}
        self._keyboard.say("\n".join(f"{n} {fault}." for n, fault in faults.items()) or str(error))
        if faults:
            self._values = {name: text for name, text in self._values.items() if name not in faults}
        else:
            self._text, self._values = None, {}

    def _next_step(self) -> Event | None:
        event = self._event
        try:
            if self._text is None:
                self._text = self._ask_text()
            for field in event.inputs if self._needs_inputs(self._text) else ():
                if field.id not in self._values:
                    self._values[field.id] = self._ask_input(field)
        except _CommandError as command:
            return self._run_command(*command.args)
        if not (self._text or any(self._values.values())):
            self._text, self._values = None, {}
            return self._run_command("skip", "") if self._can_leave else None
        accepted = None
        if event.changes and self._goes_ahead(self._text):
            self._require_acceptance()
            accepted = event.changes.digest
        elif self._keyboard.is_terminal and self._may_be_stray(self._text):
            self._require_send_key(self._text)
        return self._hitl.answer(
            event.id, self._text, inputs=self._values, expect=event.digest, accept_changes=accepted
        )

    def _require_acceptance(self) -> None:
        self._keyboard.forget_typed_ahead()
        if self._keyboard.line(_ACCEPT, self._check_open).strip().lower() != "accept":
            raise NoAnswerError("Nothing was sent.")

    def _may_be_stray(self, text: str) -> bool:
        """Any line would do as free text, and `npm install` would pick the choice `npm`."""
        if not self._event.choices:
            return True
        return self._goes_ahead(text) and not named_alone(split_note(text)[0] or text, self._event)

    def _require_send_key(self, text: str) -> None:
        keyboard = self._keyboard
        runs = " and runs the effect" if self._event.effect and self._goes_ahead(text) else ""
        prompt = f"Ctrl-S sends this answer{runs}. Any other text drops it. "
        while not keyboard.was_sent:
            with keyboard.hidden():
                typed = keyboard.line(prompt, self._check_open)
            if typed.strip():
                raise NoAnswerError("Nothing was sent.")

    def _ask_text(self) -> str:
        event = self._event
        if event.choices:
            return self._read("Choice: ", pastes=True).strip() or self._default or ""
        if event.inputs:
            return ""
        if event.secret:
            return self._read("Secret (hidden): ", hidden=True, pastes=True).rstrip()
        return self._read("Answer: ", pastes=True).rstrip()

    def _needs_inputs(self, text: str) -> bool:
        event = self._event
        if not (event.choices and event.inputs and text):
            return not event.choices
        return self._goes_ahead(text)

    def _goes_ahead(self, text: str) -> bool:
        event = self._event
        if not event.choices:
            return not is_refusal(text)
        selected, outcome = read_typed(split_note(text)[0] or text, event)
        return outcome in PROCEEDING or bool(
            event.effect and allows(event.effect, selected, outcome)
        )

    def _ask_input(self, field: Input) -> str:
        prompt, several = _field_prompt(field), field.kind == "multiline"
        while True:
            text = self._read(prompt, hidden=field.sensitive, several=several).rstrip()
            if text or not field.required:
                return text
            self._keyboard.say(f"{field.id} is required.")

    def _read(
        self, prompt: str, *, hidden: bool = False, several: bool = False, pastes: bool = False
    ) -> str:
        while True:
            with self._keyboard.hidden() if hidden else nullcontext():
                try:
                    return self._lines(prompt, several, pastes)
                except InvalidInputError as error:
                    _stop_if_endless(self._keyboard, error)
                    self._keyboard.say(str(error))
                except HitlError:
                    # A secret's rest would show, and an Enter would pass the next gate unread.
                    if hidden or self._default:
                        self._keyboard.swallow_line()
                    raise

    def _lines(self, prompt: str, several: bool, pastes: bool) -> str:
        """Several lines end at an empty one that is not part of a paste, or at Ctrl-S."""
        keyboard = self._keyboard
        lines = [keyboard.line(prompt, self._check_open)]
        self._raise_any_command(lines[0].strip())
        if pastes and not keyboard.was_sent and keyboard.is_pasting():
            keyboard.say("(several lines: end with an empty one)")
            several = True
        length = len(lines[0])
        with suppress(EOFError):
            while (
                several and not keyboard.was_sent and (lines[-1].strip() or keyboard.is_pasting())
            ):
                lines.append(keyboard.line("", self._check_open))
                if (length := length + len(lines[-1]) + 1) > MAX_TEXT_BYTES + 1:
                    keyboard.refuse_as_too_large()
        return "\n".join(lines)

    def _raise_any_command(self, line: str) -> None:
        """A mistyped command must not go out as the answer."""
        word, _, rest = line.partition(" ")
        if not (word.startswith(":") and word[1:].isalpha()):
            return
        named = [name for name in self._commands if name.startswith(word[1:].lower())]
        if len(named) != 1 or (rest and named[0] not in WITH_REASON):
            raise InvalidInputError(f"That is none of: {_command_list(self._commands)}")
        raise _CommandError(named[0], rest)

    def _check_open(self) -> None:
        """An outage must not cost a half-typed answer."""
        hitl = self._hitl
        if hitl.server_url and time.monotonic() < self._next_look:
            return
        try:
            with hitl.retrying_for(0):
                require(hitl.show(self._event.id, with_changes=False), "answer")
        except HitlError as error:
            if not (isinstance(error, BrokenFileError) or error.code == "unreachable"):
                raise
        self._next_look = time.monotonic() + _SERVER_LOOK_EVERY_S

    def _run_command(self, command: str, reason: str) -> Event | None:
        hitl, event = self._hitl, self._event
        if command == "always":
            return self._approve_always()
        if command == "reject":
            return hitl.answer(event.id, choices="reject", note=reason)
        if command == "cancel":
            return hitl.cancel(event.id, reason=reason)
        if command == "edit":
            return hitl.edit(event.id)
        if command != "copy":
            raise _LeftError if command == "skip" else EOFError
        copied = clipboard.copy(hitl.clipboard(event.id))
        self._keyboard.say("Copied." if copied else NO_CLIPBOARD)
        return None

    def _approve_always(self) -> Event:
        event, keyboard = self._event, self._keyboard
        rules, reaches = explanations.offers(event), explanations.reaches(event)
        if not rules:
            raise NoAnswerError("No rule is on offer now.")
        keyboard.say(f"This approves it. {explanations.FROM_NOW_ON}:")
        keyboard.say("\n".join(f"  - {explanations.spell_rule(text)}" for text in rules))
        keyboard.say("How far? Type the whole word, or anything else to go back.")
        keyboard.say("\n".join(f"  {reach:<11} {words}" for reach, words in reaches.items()))
        keyboard.forget_typed_ahead()
        if (reach := keyboard.line("Allow for: ", self._check_open).strip().lower()) not in reaches:
            raise NoAnswerError("Nothing was sent.")
        result = self._hitl.policy.approve_always(event.id, rules, reach, expect=event.digest)
        self._always = explanations.always_allowed(result)
        return result.event


def offer_rule(hitl: Hitl, keyboard: Keyboard, event: Event) -> None:
    """The answer stands, whatever happens here."""
    try:
        if not (event.action and (rule := hitl.policy.offer(event.id))):
            return
        if not keyboard.is_terminal:  # The next line was written for the next event.
            keyboard.say(receipts.rule_offer(event, rule))
            return
        keyboard.forget_typed_ahead()
        with suppress(EOFError):
            question = f"Allow {rule} from now on, {receipts.SAVED_REACH}? [y/N] "
            typed = keyboard.line(question, lambda: None)
            if typed.strip().lower() in ("y", "yes"):
                keyboard.say(receipts.rule_saved(hitl.policy.save(event.id)))
    except HitlError as error:
        keyboard.say(str(error))


def _question_lines(event: Event, more: int) -> list[str]:
    """What would be approved comes last, so that a long context cannot push it out of sight."""
    behind = f" · {more} more after this" if more else ""
    lines = [
        f"\n○ {event.id}  {one_line(event.title)}",
        f"  {describe.asker(event)} · {describe.situation(event)}{behind}",
    ]
    said = [text for text in (*event.questions, event.context) if text and text != event.title]
    lines += [_quoted(text) for text in said]
    lines += ["", *describe.enclosures(event)]
    lines += describe.terms(event._replace(choices=(), inputs=())) + explanations.lines(event)
    if explanations.offers(event):
        lines.append(f"With :always you can also allow: {explanations.spell_offers(event)}")
    lines += [labelled("Draft in its file", event.draft)] if event.draft else []
    lines += [labelled("Changed", line) for line in event.changes.lines] if event.changes else []
    lines += [labelled("Problem", text) for text in describe.cautions(event)]
    for number, choice in enumerate(event.choices, 1):
        mark = f"{number})" if are_numbered(event.choices) else "-"
        if choice in event.possible_choices:
            lines.append(f"  {mark} {one_line(spell_choice(choice))}")
    return lines


def _quoted(text: str) -> str:
    return "\n" + "\n".join(f"  │ {line}".rstrip() for line in text.split("\n"))


def _help_line(event: Event, offered: Sequence[str], default: str | None, on_terminal: bool) -> str:
    hints = []
    if event.choices:
        hints.append("Ids or numbers, with commas." if event.multiple else "An id or a number.")
        hints.append(f"A remark follows `note:`. {describe.note_hint(event)}")
    elif on_terminal:
        hints.append("Ctrl-S sends what you have typed.")
    if default:
        hints.append(f"Enter takes {default}.")
    elif "skip" in offered and (event.choices or not event.inputs):
        hints.append("Enter alone leaves it for later.")
    return "\n".join(filter(None, (" ".join(hints), f"Also: {_command_list(offered)}")))


def _command_list(names: Sequence[str]) -> str:
    return "  ".join(f":{name}{' WHY' * (name in WITH_REASON)}" for name in names)


def _field_prompt(field: Input) -> str:
    remarks = (
        _KINDS.get(field.kind),
        field.pattern and f"matching {field.pattern}",
        "hidden" * field.sensitive,
        "" if field.required else "optional",
    )
    told = ", ".join(filter(None, remarks))
    return one_line(f"{field.label or field.id}{f' ({told})' * bool(told)}:") + " "
