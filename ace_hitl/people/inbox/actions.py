"""What the keys do to the selected event. Every way to answer passes the same checks."""

import asyncio
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from textual.app import App, SuspendNotSupported

from ace_hitl.model.proposals import is_proposal
from ace_hitl.model.sessions import ENDED, Report
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.values import Choice, Event, Summary
from ace_hitl.people import clipboard
from ace_hitl.people.inbox import forms, sheet
from ace_hitl.people.inbox.clerk import Result
from ace_hitl.people.inbox.composer import Composer, Form
from ace_hitl.people.inbox.confirmation import ACCEPT, OUTSIDE, SEND, Step
from ace_hitl.people.inbox.courier import TOO_SOON, Courier
from ace_hitl.people.inbox.desk import Desk
from ace_hitl.people.inbox.forms import BECOME_REASON, CHOICES, NOTE, REASON, TEXT, Purpose, Value
from ace_hitl.people.inbox.ink import CAUTION, DIM, GOOD
from ace_hitl.people.inbox.roster import Seat
from ace_hitl.people.inbox.view import View

_TITLES = {
    "answer": "Your answer",
    "reject": "Reject",
    "cancel": "Cancel this question",
    "message": "Ask back, without answering",
}
_NO_DRAFT = "The editor will not have your draft. Esc, then c copies it."
_LEFT_BEHIND = "Your draft was not part of that. It is kept here: c copies it."


class Actions:
    def __init__(self, app: App[None], desk: Desk, view: View, courier: Courier):
        self._app, self._desk, self._view, self._guard = app, desk, view, desk.guard
        self._courier, self._refuse = courier, courier.refuse

    # From the list

    async def approve(self) -> None:
        if not (event := await self._open_event("answer")):
            return
        if choice := forms.approval(event):
            await self._pick(event, choice)
        elif forms.takes_plain_approval(event) and TEXT not in self._desk.drafts.values(event.id):
            await self._approve_plainly(event)
        elif event.choices:
            self._refuse("No single choice means approval here. Press a choice's number.")
        else:
            self._refuse("This needs an answer, not an approval. Press enter to write one.")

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
        draft = self._desk.drafts.values(event.id)
        reason = forms.reason_in(draft)
        write = partial(self._open_form, event, purpose, {**draft, REASON: reason})
        # This letter may be the first of a secret or an answer, whose rest is no reason or message.
        if not (event.sensitive or self._desk.takes_typing) or purpose == "answer":
            await write()
        elif purpose == "message":
            self._courier.confirm("write a message", event.title, write, on_enter=write)
        else:
            send = partial(self._send, event, purpose, {REASON: reason})
            remark = "To give a reason, press enter."
            if reason:
                remark = f"To change the reason, press enter. It is: {one_line(reason)[:200]}"
            self._courier.confirm(purpose, event.title, send, remark, write)

    async def start_answer(self, text: str) -> None:
        """However new the question is: this sends nothing, and no letter may be lost."""
        event, drafts = self._desk.event, self._desk.drafts
        if event and event.id not in self._courier.busy:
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
        remark = _NO_DRAFT * self._desk.drafts.has_text(event.id)
        self._courier.confirm("open your editor", event.title, partial(self._edit, event), remark)

    async def _edit(self, event: Event) -> None:
        self._desk.confirmation = None
        handler = signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C belongs to the editor.
        try:
            result = await self._desk.call_alone(self._suspended(event), "edit", ref=event.id)
        except SuspendNotSupported:
            result = Result(error="This terminal cannot be handed to an editor.")
        finally:
            signal.signal(signal.SIGINT, handler)
        self._guard.replaced(by_person=True)
        self._view.reader.rewind()
        if not result.error and self._desk.drafts.has_text(event.id):
            result = result._replace(warnings=(*result.warnings, _LEFT_BEHIND))
        if result.changes:  # Its words say where the typed text is kept.
            self._desk.take_changes(result.changes)
        self._courier.report(event.id, result._replace(changes=None))

    @contextmanager
    def _suspended(self, event: Event) -> Iterator[None]:
        with self._app.suspend():
            print(
                f"Waiting for the editor{', and then the effect' * bool(event.effect)}…", flush=True
            )
            yield

    async def copy(self) -> None:
        row, event = self._desk.cursor.selected, self._desk.event
        what, text = "your draft", self._desk.drafts.text(row.id) if row else ""
        if event and event.open and event.clipboard:
            result = await self._desk.call("clipboard", ref=event.id)
            if result.error:
                self._courier.report(event.id, result)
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
        desk, row, event = self._desk, self._desk.cursor.selected, self._desk.event
        if event and event.effect and event.effect.needs_person:
            send = partial(self._courier.send, event.id, "acknowledge", {"ref": event.id})
            self._courier.confirm("acknowledge", event.title, send)
        elif row and _is_over(row) and desk.drafts.has_text(row.id):
            discard = partial(self._discard, row.id)
            self._courier.confirm("discard your draft", desk.drafts.text(row.id), discard)
        else:
            self._refuse("There is nothing to acknowledge here.")

    def _discard(self, about: str) -> None:
        self._desk.confirmation = None
        self._desk.drafts.drop(about)
        self._view.say("Discarded your draft.", DIM)

    # In the form

    def check_composer(self) -> None:
        """Withdraw the form if its event has moved on. It stays open, to catch the typing."""
        composer, event = self._view.composer, self._desk.event
        if not (composer and composer.event and event) or event.id in self._courier.busy:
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
        kept = " Your text is kept." if self._desk.drafts.has_text(event.id) else ""
        composer.withdraw(what + kept)

    # Shared

    def accept_changes(self) -> None:
        """Sends nothing. A second time takes it back."""
        desk, event = self._desk, self._desk.event
        if desk.trouble or not (event and event.open and event.changes):
            self._view.say("There is no change to accept.", DIM)
        elif event.obstacle:
            self._refuse(event.obstacle)
        elif self._guard.repeated:
            return
        elif desk.accepted:
            desk.accepted = None
            self._view.say("The changes are no longer accepted.", DIM)
        elif self._has_been_read(event, ACCEPT):
            desk.accepted = event.changes.digest
            self._view.say("An approval now takes it as it is, with these changes.", CAUTION)

    def toggle_outside_sandbox(self) -> None:
        """Sends nothing."""
        desk, event = self._desk, self._desk.event
        if desk.trouble or not (event and event.open and event.left_to_asker):
            self._view.say("There is no effect here that would run in a sandbox.", DIM)
        elif event.obstacle:
            self._refuse(event.obstacle)
        elif self._guard.repeated:
            return
        elif desk.outside_sandbox:
            desk.outside_sandbox = False
            self._view.say("An approval leaves it to the asker again.", DIM)
        elif self._has_been_read(event, OUTSIDE):
            desk.outside_sandbox = True
            self._view.say("An approval now runs it outside the sandbox, as you.", CAUTION)

    async def _open_event(self, purpose: Purpose | None = None) -> Event | None:
        """With a `purpose`, only if that is possible."""
        desk = self._desk
        if not desk.event:
            await desk.reread()
        event = desk.event
        if desk.trouble:
            self._refuse("This cannot be read now, so it cannot be answered.")
        elif not event or event.id in self._courier.busy:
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
        self._desk.letters_are_keys = False
        fields, send = forms.fields(event, purpose), partial(self._send, event, purpose)
        form = Form(event.id, _TITLES[purpose], purpose, fields, send, event)
        await self._view.open_composer(Composer(form, draft, skip))

    def _draft_with(self, event: Event, choice: Choice) -> dict[str, Value]:
        return {**self._desk.drafts.values(event.id), CHOICES: (choice.id,)}

    async def _pick(self, event: Event, choice: Choice) -> None:
        draft = self._draft_with(event, choice)
        needs_form = event.inputs and (forms.goes_ahead(choice) or _has_text(event, draft))
        write = partial(self._open_form, event, "answer", draft, 0 if event.multiple else 1)
        if event.multiple or needs_form or draft.get(NOTE):
            await write()
        else:
            self._confirm(event, forms.verb([choice]), {CHOICES: (choice.id,)}, write)

    async def _approve_plainly(self, event: Event) -> None:
        draft, approval = self._desk.drafts.values(event.id), {TEXT: "approve"}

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
        self._courier.confirm(verb, event.title, send, on_enter=write)

    def _has_been_read(self, event: Event, key: str) -> bool:
        reader = self._view.reader
        if self._guard.too_soon:
            self._refuse(TOO_SOON)
        elif reader.has_shown_terms(sheet.subject(event)):
            return True
        else:
            self._guard.replaced(by_person=True)
            reader.reveal_terms()
            what = "effect" if event.effect else "diff" if is_proposal(event) else "terms"
            self._refuse(f"You had not seen all of the {what}. Read on, then press {key} again.")
        return False

    def _send(self, event: Event, purpose: Purpose, values: Mapping[str, Value]) -> None:
        """`event` is as it was when the person began. Its changes may have come since."""
        shown = event._replace(changes=self._desk.event and self._desk.event.changes)
        is_safe = purpose != "answer" or (
            forms.declines(event, values) and not self._guard.too_soon
        )
        if is_safe or self._has_been_read(shown, SEND):
            method, options = forms.call(event, purpose, values, self._desk.accepted)
            if purpose == "answer" and self._desk.outside_sandbox:
                options["outside_sandbox"] = True
            done = _when_heard(event) if purpose == "message" else ""
            sent = [*values, *(BECOME_REASON if REASON in values else ())]
            self._courier.send(event.id, method, options, sent, done)


def already_settled(event: Event) -> str:
    return f"This is already {event.status}. Press n for the next."


def _is_over(row: Summary | Seat | Report) -> bool:
    if isinstance(row, Summary):
        return not row.open
    return isinstance(row, Seat) and row.status in ("cleared", *ENDED)


def _when_heard(event: Event) -> str:
    if event.waiting:
        return "Sent. The asker has it, and the question stays open."
    if event.worktree_gone:
        return "Kept, but the asker's worktree is gone, so it may never be read."
    if event.thread_id:
        return "Sent. The question stays open."
    return "Sent. The asker is not waiting, and gets it at its next wait."


def _has_text(event: Event, draft: Mapping[str, Value]) -> bool:
    return any(draft.get(wanted.id) for wanted in event.inputs)
