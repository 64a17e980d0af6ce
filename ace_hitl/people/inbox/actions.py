"""What the keys do to the selected event. Every way to answer passes the same checks."""

import asyncio
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from textual.app import App, SuspendNotSupported

from ace_hitl.model import explanations, receipts
from ace_hitl.model.answers import takes_plain_approval
from ace_hitl.model.sessions import ENDED, Report
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import Choice, Event, Summary
from ace_hitl.people.inbox import detail
from ace_hitl.people.inbox.composer import Composer, Form
from ace_hitl.people.inbox.confirmation import ACCEPT, ALWAYS, OUTSIDE, SEND, Confirmation, Step
from ace_hitl.people.inbox.session_list import SessionEntry
from ace_hitl.people.inbox.state import InboxState
from ace_hitl.people.inbox.styles import ACCENT, CAUTION, DIM, GOOD
from ace_hitl.people.inbox.submitter import TOO_SOON, Submitter
from ace_hitl.people.inbox.view import View
from ace_hitl.people.inbox.worker import Result
from ace_hitl.people.shared import clipboard, forms
from ace_hitl.people.shared.forms import BECOME_REASON, CHOICES, NOTE, REASON, TEXT, Purpose, Value

_TITLES = {
    "answer": "Your answer",
    "reject": "Reject",
    "cancel": "Cancel this question",
    "message": "Ask back, without answering",
}
_NO_DRAFT = "The editor will not have your draft. Esc, then c copies it."
_LEFT_BEHIND = "Your draft was not part of that. It is kept here: c copies it."


class Actions:
    def __init__(self, app: App[None], state: InboxState, view: View, submitter: Submitter):
        self._app, self._state, self._view, self._guard = app, state, view, state.guard
        self._submitter, self._refuse = submitter, submitter.refuse

    # From the list

    async def approve(self) -> None:
        if not (event := await self._open_event("answer")):
            return
        if choice := forms.approval(event):
            await self._pick(event, choice)
        elif takes_plain_approval(event) and TEXT not in self._state.drafts.values(event.id):
            await self._approve_plainly(event)
        elif event.choices:
            self._refuse("No single choice means approval here. Press a choice's number.")
        else:
            self._refuse("This needs an answer, not an approval. Press enter to write one.")

    async def approve_always(self) -> None:
        if not (event := await self._open_event("answer")):
            return
        if explanations.offers(event):
            self._pick_reach(event, 0)
        else:
            why = event.explanation and event.explanation.no_offer
            self._refuse(f"No rule is on offer for this. {why or ''}".strip())

    def _pick_reach(self, event: Event, at: int) -> None:
        """The narrowest comes first. What is sent is what the remark shows."""
        reaches, rules = [*explanations.reaches(event).items()], explanations.offers(event)
        (reach, words), following = reaches[at], (at + 1) % len(reaches)
        note = str(self._state.drafts.values(event.id).get(NOTE, ""))
        remark = [
            f"{explanations.FROM_NOW_ON} {words}:",
            *(f"  - {explanations.spell_rule(text)}" for text in rules),
            *[f"With your note: {one_line(note)[:200]}"] * bool(note),
            *[f"{ALWAYS} again: {reaches[following][1]}"] * (following != at),
        ]

        def send() -> None:
            if self._has_been_read(event, SEND):
                options = {"ref": event.id, "rules": rules, "reach": reach, "note": note}
                options["expect"] = event.digest
                self._submitter.send(event.id, "approve_always", options, [NOTE])

        self._state.confirmation = Confirmation(
            "approve and always allow",
            words,
            send,
            self._state.subject,
            "\n".join(remark),
            widen=partial(self._pick_reach, event, following),
        )

    async def choose(self, digit: str) -> None:
        if not (event := await self._open_event()):
            return
        choice = forms.by_digit(event.choices, digit)
        if event.obstacle and choice and choice in event.possible_choices:
            self._confirm(event, forms.verb([choice]), {CHOICES: (choice.id,)}, None)
        elif event.obstacle:
            self._refuse(event.obstacle)
        elif not choice:
            self._refuse(f"There is no choice {digit}. Press enter to answer.")
        elif len(forms.digits(event.choices)) < len(event.choices):
            # Some choice has no key, so this 1 may be the start of 12.
            await self._open_form(event, "answer", self._draft_with(event, choice))
        else:
            await self._pick(event, choice)

    async def write(self, purpose: Purpose) -> None:
        if not (event := await self._open_event(purpose)):
            return
        draft = self._state.drafts.values(event.id)
        reason = forms.reason_in(draft)
        write = partial(self._open_form, event, purpose, {**draft, REASON: reason})
        # This letter may be the first of a secret or an answer, whose rest is no reason or message.
        if not (event.sensitive or self._state.takes_typing) or purpose == "answer":
            await write()
        elif purpose == "message":
            self._submitter.confirm("write a message", event.title, write, on_enter=write)
        else:
            send = partial(self._send, event, purpose, {REASON: reason})
            remark = "To give a reason, press enter."
            if reason:
                remark = f"To change the reason, press enter. It is: {one_line(reason)[:200]}"
            self._submitter.confirm(purpose, event.title, send, remark, write)

    async def start_answer(self, text: str) -> None:
        """However new the question is: this sends nothing, and no letter may be lost."""
        event, drafts = self._state.event, self._state.drafts
        if event and event.id not in self._submitter.busy:
            draft = {TEXT: f"{drafts.values(event.id).get(TEXT, '')}{visible(text)}"}
            drafts.keep(event.id, [forms.FREE_TEXT], draft)
            self._view.say("")
            await self._open_form(event, "answer", draft)

    async def edit(self) -> None:
        if not (event := await self._open_event("answer")):
            return
        if event.sensitive:
            self._refuse("An editor would put the secret in a file. Press enter to type it here.")
            return
        # Stray text would go on in the editor, where it can save and quit.
        remark = _NO_DRAFT * self._state.drafts.has_text(event.id)
        self._submitter.confirm("open your editor", event.title, partial(self._edit, event), remark)

    async def _edit(self, event: Event) -> None:
        self._state.confirmation = None
        handler = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the editor.
        try:
            result = await self._state.call_blocking(self._suspended(event), "edit", ref=event.id)
        except SuspendNotSupported:
            result = Result(error="This terminal cannot be handed to an editor.")
        finally:
            signal.signal(signal.SIGINT, handler)
        self._guard.replaced(by_person=True)
        self._view.reader.rewind()
        if not result.error and self._state.drafts.has_text(event.id):
            result = result._replace(warnings=(*result.warnings, _LEFT_BEHIND))
        if result.changes:  # Its words say where the typed text is kept.
            self._state.take_changes(result.changes)
        self._submitter.report(event.id, result._replace(changes=None))

    @contextmanager
    def _suspended(self, event: Event) -> Iterator[None]:
        with self._app.suspend():
            print(
                f"Waiting for the editor{', and then the effect' * bool(event.effect)}…", flush=True
            )
            yield

    async def copy(self) -> None:
        row, event = self._state.cursor.selected, self._state.event
        what, text = "your draft", self._state.drafts.text(row.id) if row else ""
        if event and event.open and event.clipboard:
            result = await self._state.call("clipboard", ref=event.id)
            if result.error:
                self._submitter.report(event.id, result)
                return
            what, text = f"“{event.clipboard.label}”", result.value
        if not text:
            self._refuse("There is nothing to copy here.")
        elif await asyncio.to_thread(clipboard.copy, text):
            self._view.say(f"Copied {what}.", GOOD)
        else:
            self._app.copy_to_clipboard(text)
            self._app._clipboard = ""  # Or Ctrl-V would paste Textual's copy of it, in plain sight.
            self._view.say(f"Asked the terminal to copy {what}.", GOOD)

    def dismiss(self) -> None:
        state, row, event = self._state, self._state.cursor.selected, self._state.event
        if event and event.effect and event.effect.needs_person:
            send = partial(self._submitter.send, event.id, "acknowledge", {"ref": event.id})
            self._submitter.confirm("acknowledge", event.title, send)
        elif row and _is_over(row) and state.drafts.has_text(row.id):
            discard = partial(self._discard, row.id)
            self._submitter.confirm("discard your draft", state.drafts.text(row.id), discard)
        else:
            self._refuse("There is nothing to acknowledge here.")

    def _discard(self, about: str) -> None:
        self._state.confirmation = None
        self._state.drafts.drop(about)
        self._view.say("Discarded your draft.", DIM)

    # In the form

    def check_composer(self) -> None:
        """Withdraw the form if its event has moved on. It stays open, to catch the typing."""
        composer, event = self._view.composer, self._state.event
        if not (composer and composer.event and event) or event.id in self._submitter.busy:
            return
        if not event.open:
            what = f"This was {event.status} while you typed, so nothing can be sent."
        elif obstacle := forms.obstacle_to(event, composer.purpose):
            what = obstacle
        elif event.digest != composer.event.digest and composer.purpose != "message":
            what = "This changed while you typed. Press esc, read it, and answer again."
        else:
            return
        if not composer.obstacle:
            composer.wipe_secrets()
            self._view.reader.rewind()
        kept = " Your text is kept." if self._state.drafts.has_text(event.id) else ""
        composer.withdraw(what + kept)

    # Shared

    def accept_changes(self) -> None:
        """Sends nothing. A second time takes it back."""
        state, event = self._state, self._state.event
        if state.trouble or not (event and event.open and event.changes):
            self._view.say("There is no change to accept.", DIM)
        elif event.obstacle:
            self._refuse(event.obstacle)
        elif self._guard.repeated:
            return
        elif state.accepted:
            state.accepted = None
            self._view.say("The changes are no longer accepted.", DIM)
        elif self._has_been_read(event, ACCEPT):
            state.accepted = event.changes.digest
            self._view.say("An approval now takes it as it is, with these changes.", CAUTION)

    def toggle_outside_sandbox(self) -> None:
        """Sends nothing."""
        state, event = self._state, self._state.event
        if state.trouble or not (event and event.open and event.left_to_asker):
            self._view.say("There is no effect here that would run in a sandbox.", DIM)
        elif event.obstacle:
            self._refuse(event.obstacle)
        elif self._guard.repeated:
            return
        elif state.outside_sandbox:
            state.outside_sandbox = False
            self._view.say("An approval leaves it to the asker again.", DIM)
        elif self._has_been_read(event, OUTSIDE):
            state.outside_sandbox = True
            self._view.say("An approval now runs it outside the sandbox, as you.", CAUTION)

    async def _open_event(self, purpose: Purpose | None = None) -> Event | None:
        """With a `purpose`, only if that is possible."""
        state = self._state
        if not state.event:
            await state.reread()
        event = state.event
        if state.trouble:
            self._refuse("This cannot be read now, so it cannot be answered.")
        elif not event or event.id in self._submitter.busy:
            self._guard.expect_typing()
        elif not event.open:
            self._refuse(already_settled(event))
        elif obstacle := purpose and forms.obstacle_to(event, purpose):
            self._refuse(obstacle)
        elif self._guard.surprised:
            self._refuse(TOO_SOON)
        else:
            return event
        return None

    async def _open_form(
        self, event: Event, purpose: Purpose, draft: Mapping[str, Value], skip: int = 0
    ) -> None:
        self._state.letters_are_keys = False
        fields, send = forms.fields(event, purpose), partial(self._send, event, purpose)
        form = Form(event.id, _TITLES[purpose], purpose, fields, send, event)
        await self._view.open_composer(Composer(form, draft, skip))

    def _draft_with(self, event: Event, choice: Choice) -> dict[str, Value]:
        return {**self._state.drafts.values(event.id), CHOICES: (choice.id,)}

    async def _pick(self, event: Event, choice: Choice) -> None:
        draft = self._draft_with(event, choice)
        needs_form = event.inputs and (forms.goes_ahead(choice) or _has_text(event, draft))
        write = partial(self._open_form, event, "answer", draft, 0 if event.multiple else 1)
        if event.multiple or needs_form or draft.get(NOTE):
            await write()
        else:
            self._confirm(event, forms.verb([choice]), {CHOICES: (choice.id,)}, write)

    async def _approve_plainly(self, event: Event) -> None:
        draft, approval = self._state.drafts.values(event.id), {TEXT: "approve"}

        def send(values: Mapping[str, Value]) -> None:
            self._send(event, "answer", {**values, **approval})

        async def write() -> None:
            form = Form(event.id, "Approve", "answer", [forms.note_field(event)], send, event)
            await self._view.open_composer(Composer(form, draft))

        if NOTE in draft:
            await write()
        else:
            self._confirm(event, "approve", approval, write)

    def _confirm(
        self, event: Event, verb: str, values: Mapping[str, Value], write: Step | None
    ) -> None:
        send = partial(self._send, event, "answer", values)
        self._submitter.confirm(verb, event.title, send, on_enter=write)

    def _has_been_read(self, event: Event, key: str) -> bool:
        reader = self._view.reader
        if self._guard.too_soon:
            self._refuse(TOO_SOON)
        elif reader.has_shown_terms(detail.subject(event)):
            return True
        else:
            self._guard.replaced(by_person=True)
            reader.reveal_terms()
            what = "effect" if event.effect else "diff" if event.is_proposal else "terms"
            self._refuse(f"You had not seen all of the {what}. Read on, then press {key} again.")
        return False

    def _send(self, event: Event, purpose: Purpose, values: Mapping[str, Value]) -> None:
        """`event` is as it was when the person began. Its changes may have come since."""
        shown = event._replace(changes=self._state.event and self._state.event.changes)
        is_safe = purpose != "answer" or (
            forms.declines(event, values) and not self._guard.too_soon
        )
        if is_safe or self._has_been_read(shown, SEND):
            method, options = forms.call(event, purpose, values, self._state.accepted)
            if purpose == "answer" and self._state.outside_sandbox:
                options["outside_sandbox"] = True
            done = receipts.message_sent(event) if purpose == "message" else ""
            sent = [*values, *(BECOME_REASON if REASON in values else ())]
            self._submitter.send(event.id, method, options, sent, done)


def already_settled(event: Event) -> str:
    return f"This is already {event.status}. Press n for the next."


def _is_over(row: Summary | SessionEntry | Report) -> bool:
    if isinstance(row, Summary):
        return not row.open
    return isinstance(row, SessionEntry) and row.status in ("cleared", *ENDED)


def _has_text(event: Event, draft: Mapping[str, Value]) -> bool:
    return any(draft.get(wanted.id) for wanted in event.inputs)


class Offers:
    def __init__(self, app: App[None], state: InboxState, view: View, submitter: Submitter):
        self._app, self._state, self._view, self._submitter = app, state, view, submitter
        self._offered: str | None = None

    def _approved_id(self) -> str | None:
        event = self._state.event
        if event and event.action and event.outcome == "approved":
            return None if event.id in self._submitter.busy else event.id
        return None

    def follow(self) -> None:
        """Once each time that an approved action comes into view."""
        before, self._offered = self._offered, self._approved_id()
        if self._offered and self._offered != before:
            self._app.run_worker(self._offer(self._offered))

    async def _offer(self, event_id: str) -> None:
        rule = (await self._state.call("offer_rule", ref=event_id)).value
        if rule and event_id == self._offered:
            self._view.say_if_silent(f"Press A to allow from now on: {rule}", ACCENT)

    async def save(self) -> None:
        if not (event_id := self._approved_id()):
            self._submitter.refuse("A saves a rule for a command, tool or change that is approved.")
            return
        offer = await self._state.call("offer_rule", ref=event_id)
        if offer.value:
            save, remark = partial(self._save, event_id), f"It holds {receipts.SAVED_REACH}."
            self._submitter.confirm("allow from now on", offer.value, save, remark)
        else:
            self._submitter.refuse(offer.error or "No rule is on offer for this.")

    async def _save(self, event_id: str) -> None:
        self._state.confirmation = None
        result = await self._state.call("save_rule", ref=event_id)
        self._submitter.report(
            event_id, result, "" if result.error else receipts.rule_saved(result.value)
        )
