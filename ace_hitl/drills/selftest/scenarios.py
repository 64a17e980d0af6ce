"""What a person does on each face. A scenario returns what it saw, or raises why it did not pass.

Each is judged from the store alone: the face that the record names, and the exact text.
"""

import os
import secrets
from collections.abc import Callable
from pathlib import Path

from ace_hitl.drills.selftest.faces import Face
from ace_hitl.drills.selftest.harness import (
    Harness,
    SilenceError,
    SkipError,
    UnmetError,
    WithdrawnError,
    answerer,
    as_stored,
    new_code,
    require,
    require_face,
)
from ace_hitl.model.answers import note_in
from ace_hitl.model.values import Choice, Effect, Event, Input
from ace_hitl.server.selftest import Arrival

_WORDS = ("Amber", "Birch", "Cedar", "Delta", "Fern", "Maple", "Otter", "Raven")


def _phrase() -> str:
    """A phone capitalises the first word anyway, and Slack and HTML each escape the ampersand."""
    return f"{secrets.choice(_WORDS)} & {new_code()[:3]}"


def _step(face: Face, scenario: str, **values: object) -> str:
    return face.steps[scenario].format(id="{id}", **values)


def _answer_on(harness: Harness, face: Face, instruction: str, **terms: object) -> Event:
    event = harness.ask_and_wait(instruction, **terms)
    require_face(face, event.answered_via)
    return event


def text(harness: Harness, face: Face) -> str:
    """As a face's first, it also shows whether anybody is there."""
    phrase = _phrase()
    try:
        event = _answer_on(harness, face, _step(face, "text", text=phrase))
    except (SilenceError, WithdrawnError) as unreached:
        unreached.closes_face = True
        raise
    require("The answer", event.answer, phrase)
    return answerer(event)


def _with_effect(harness: Harness, face: Face, instruction: str) -> tuple[Event, bool]:
    """The answered event, and whether its effect left its mark."""
    mark = f"{os.path.basename(harness.folder)}/{new_code()}"
    effect = Effect(("touch", mark), cwd=harness.hitl.worktree)
    event = _answer_on(harness, face, instruction, effect=effect)
    return event, os.path.exists(f"{harness.hitl.worktree}/{mark}")


def approve(harness: Harness, face: Face) -> str:
    event, has_run = _with_effect(harness, face, _step(face, "approve"))
    require("The outcome", event.outcome, "approved")
    require("The effect's state", event.effect and event.effect.state, "succeeded")
    if not has_run:
        raise UnmetError("The effect left no file.")
    return f"{answerer(event)} The effect ran."


def reject(harness: Harness, face: Face) -> str:
    phrase = _phrase()
    event, has_run = _with_effect(harness, face, _step(face, "reject", text=phrase))
    require("The outcome", event.outcome, "rejected")
    require("The reason", note_in(event) or "", phrase)
    if has_run:
        raise UnmetError("The effect ran all the same.")
    return f"{answerer(event)} The effect did not run."


def mention(harness: Harness, face: Face) -> str:
    """The record does not tell a mention from a click, but no button or dialog answers "yes"."""
    event = _answer_on(harness, face, _step(face, "mention"), confirm=True)
    if (event.answer or "").casefold() != "yes":
        raise UnmetError(f"The answer was {event.answer!r}, and not a mention with 'yes'.")
    return answerer(event)


def form(harness: Harness, face: Face) -> str:
    phrase, number = _phrase(), int(new_code()[:2])
    event = _answer_on(
        harness,
        face,
        _step(face, "form", text=phrase, number=number),
        choices=("hold", "ship"),
        inputs=(Input("ticket", required=True), Input("count", kind="number", required=True)),
    )
    require("The choice", event.choice, "ship")
    require("The form", dict(event.values), {"ticket": phrase, "count": number})
    return answerer(event)


def proposal(harness: Harness, face: Face) -> str:
    content, path = f"{_phrase()}\n", Path(harness.folder, f"{face.name}.txt")
    instruction = _step(face, "proposal")
    # Policy may allow a change of low risk by itself, but never a critical one.
    for risk in ("low", "critical"):
        event = harness.asker.propose(
            content,
            path=str(path),
            risk=risk,
            title=harness.title,
            body=as_stored(instruction),
            expires=harness.options.timeout,
        )
        if harness.track(event).answered_via != "policy":
            break
    else:
        raise SkipError("Policy denies the change, so nobody is asked.")
    event = harness.answered(harness.instruct(event, instruction))
    require_face(face, event.answered_via)
    require("The outcome", event.outcome, "approved")
    if path.exists():
        raise UnmetError("The file was there before the change was applied.")
    harness.hitl.apply(event.id)
    require("The file's text", path.read_text(), content)
    return f"{answerer(event)} The change was applied."


def steer(harness: Harness, face: Face) -> str:
    """An event carries the instruction, for an operator who does not see this terminal."""
    hitl, phrase, session = harness.hitl, _phrase(), f"{harness.name}-{face.name}"
    harness.sessions.append(session)
    instruction = _step(face, "steer", text=phrase, session=session)
    hint = "This question needs no answer: it closes when the message arrives."

    def arrival() -> list[Arrival]:
        is_open = hitl.show(asked.id).open
        if not (taken := hitl.take_messages(session)) and not is_open:
            raise SkipError(f"{harness.answered(asked).answered_by} skipped it.")
        return taken

    with hitl.listening(session, "Waits for the self-test's instruction"):
        asked = harness.ask(instruction, body=hint, choices=[Choice("skip", outcome="skip")])
        harness.instruct(asked, instruction)
        message, via, is_own = harness.until(arrival, "The message")[0]
    harness.withdraw(asked.id, "The message has arrived.")
    if is_own:
        raise UnmetError("The agent session that runs the test sent it, and not a person.")
    require_face(face, via)
    require("The message", message.text, phrase)
    if message.id in [again.message.id for again in hitl.take_messages(session)]:
        raise UnmetError("The message was delivered twice.")
    hitl.sessions.clear(session)
    return f"By {message.sender} via {via}. It was delivered once."


def report(harness: Harness, face: Face) -> str:
    """The code comes first, as a list cuts a report short. The name tells two runs apart."""
    code = new_code()
    harness.hitl.announce(f"{code} is the code of {harness.name}, to be read {face.place}.", "info")
    event = _answer_on(harness, face, _step(face, "report", run=harness.name))
    require("The code", event.answer, code)
    return answerer(event)


SCENARIOS: dict[str, tuple[Callable[[Harness, Face], str], str | None]] = {
    "text": (text, None),
    "approve": (approve, None),
    "reject": (reject, None),
    "mention": (mention, None),
    "form": (form, None),
    "proposal": (proposal, "approve"),
    "steer": (steer, None),
    "report": (report, "text"),
}
"""Each with the one that must have passed before it."""
