"""The tools that an agent gets. None of them can answer. Their docstrings are read by a model."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from ace_hitl.agents.asking import QuestionState, state_of
from ace_hitl.agents.mcp.calls import Call
from ace_hitl.agents.mcp.questions import (
    SERVER_POLL_S,
    ask_once,
    ask_permission,
    await_outcome,
    forget,
)
from ace_hitl.agents.mcp.results import (
    Applied,
    Heard,
    Instruction,
    Outcome,
    Reported,
    Written,
    outcome_of,
)
from ace_hitl.agents.wording import text_of
from ace_hitl.api.agents import own_question
from ace_hitl.model.errors import ConflictError, InvalidInputError, NotPermittedError
from ace_hitl.model.mail import Content
from ace_hitl.model.news import News
from ace_hitl.model.sessions import Step
from ace_hitl.model.values import ASKER, Action, Choice, Input, InputKind
from ace_hitl.model.verdicts import POLICY

INSTRUCTIONS = """\
These tools reach the person you work for, who may not be watching this conversation.
Use `ask` when you need a decision, a missing fact, or approval for something costly or hard to \
undo; `check_command` before a risky command; `propose` then `apply` for a change that needs \
review; `report` for news that needs no answer; `ping` between steps, to take their instructions.
People take minutes or hours. On status `pending`, call `wait` with the id, again and again. \
Pending, an error, a timeout or a cancelled call is never a yes. Follow each result's `next`. \
Never answer your own question by other means."""

Risk = Literal["low", "high", "critical"]
Id = Annotated[str, Field(description="The id that an earlier result gave.")]
Waits = Annotated[bool, Field(description="False returns at once, so you can do other work.")]
_Noticed = TypeVar("_Noticed", Outcome, Reported)
_LONGEST_ID = 80
_ROOM_BYTES = 20_000
_POLL_S = 0.2
_FULL_READ_EVERY_S = 3
_PAUSED = "A person has paused you. Do no more work. Call ping with wait true until that ends."


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Option(Strict):
    id: str = Field(description="One word, which the person types.")
    label: str = ""
    recommended: bool = False


class FormField(Strict):
    id: str
    label: str = ""
    kind: InputKind = "text"
    required: bool = False
    pattern: str = Field("", description="A regular expression for the whole value.")


class Progress(BaseModel):
    label: str
    status: Literal["done", "in_progress", "pending"]

    @property
    def step(self) -> Step:
        return Step(self.label, self.status)


def ask(
    call: Call,
    question: Annotated[str, Field(description="One sentence that makes sense by itself.")],
    body: Annotated[str, Field(description="Markdown: what they need in order to decide.")] = "",
    confirm: Annotated[bool, Field(description="Ask for approve or reject.")] = False,
    choices: Annotated[Sequence[Option | str], Field(description="Not with confirm.")] = (),
    multiple: Annotated[bool, Field(description="Several choices may be picked.")] = False,
    inputs: Annotated[Sequence[FormField], Field(description="A form to fill in.")] = (),
    priority: Literal["low", "normal", "high", "urgent"] = "normal",
    expires_seconds: Annotated[float, Field(ge=0, description="0 means never.")] = 0,
    wait: Waits = True,
) -> Outcome:
    """Ask a person, and wait a while for the answer. Set confirm for anything that needs a yes;
    without it, choices or inputs, the answer is free text. Never ask for a password or token.
    Repeating a pending call makes no second question."""
    if confirm and choices:
        raise InvalidInputError("confirm brings its own choices. Drop it, or drop the choices.")
    offered = [*map(_choice, choices)]
    fields = [Input(i.id, i.label or None, i.kind, i.required, i.pattern or None) for i in inputs]
    make = partial(
        call.hitl.ask,
        question,
        body=body,
        confirm=confirm,
        choices=offered,
        multiple=multiple,
        inputs=fields,
        priority=priority,
        expires=expires_seconds,
        needs_pane=False,
    )
    content = (question.strip(), body.strip(), confirm, offered, multiple, fields)
    event_id = ask_once(call, make, "ask", *content)
    return _wait_for(call, event_id, wait)


def wait(
    call: Call,
    id: Id,
    reply: Annotated[str, Field(description="Your reply, if the person asked back.")] = "",
) -> Outcome:
    """Go on waiting for a pending ask, propose or check_command. An answer that came meanwhile is
    returned at once."""
    event = own_question(call.hitl, id)
    if reply.strip():
        try:
            call.hitl.threads.reply(event.id, Content(body=reply), agent=ASKER)
        except ConflictError:
            if call.hitl.show(event.id).open:
                raise
    return _wait_for(call, event.id, True)


def cancel(call: Call, id: Id, reason: str = "") -> Outcome:
    """Withdraw a question of yours that no longer needs an answer."""
    event = own_question(call.hitl, id)
    if not event.session:
        raise NotPermittedError(f"HITL event '{event.id}' is not a question of this session.")
    if event.state != "cancelled":
        event = call.hitl.cancel(event.id, reason=reason or "withdrawn by the agent")
    forget(call, event.id)
    return outcome_of(state_of(event))


def report(
    call: Call, text: str, level: Literal["info", "success", "warning", "error"] = "info"
) -> Reported:
    """Tell the person something that needs no answer: a milestone, a result, a failure."""
    sent = call.hitl.sessions.report(text, level=level)
    return _with_notice(call, Reported(id=sent.id, announced=sent.announced))


def ping(
    call: Call,
    message: Annotated[str, Field(description="What you are doing now.")] = "",
    progress: Annotated[Sequence[Progress], Field(description="Replaces your steps.")] = (),
    reply: Annotated[str, Field(description="Your reply to the messages you were given.")] = "",
    wait: Annotated[bool, Field(description="Wait a while for something new.")] = False,
) -> Heard:
    """Show that you are alive, and take what is new: the person's instructions, a pause, and late
    answers to your questions. Each is given once. Call it between steps of long work."""
    sessions = call.hitl.sessions
    if reply.strip():
        sessions.reply(reply)
    steps = [each.step for each in progress] or None
    return _await_news(call, lambda: sessions.ping(message, progress=steps), waits=wait)


def propose(
    call: Call,
    diff: Annotated[str, Field(description="A unified diff, as git diff prints it.")],
    title: Annotated[str, Field(description="What the change does, in a line.")] = "",
    body: Annotated[str, Field(description="Markdown: why.")] = "",
    risk: Risk = "low",
    wait: Waits = True,
) -> Outcome:
    """Ask for approval of a change to files that you have not made yet. It writes nothing: once
    approved, call apply. Leave those files alone meanwhile."""
    make = partial(call.hitl.propose, diff, risk=risk, title=title or None, body=body or None)
    event_id = ask_once(call, make, "propose", diff, risk)
    return _wait_for(call, event_id, wait)


def apply(call: Call, id: Id) -> Applied:
    """Write an approved proposal to the files: once, and wholly or not at all. If a file has
    changed since, propose anew."""
    event, files = call.hitl.apply(id)
    forget(call, event.id)
    written = [Written(path=file.path, change=file.change, bytes=file.bytes) for file in files]
    return Applied(status="applied", id=event.id, files=written)


def check_command(
    call: Call,
    command: Annotated[str, Field(description="The whole shell line, exactly as it will run.")],
    reason: Annotated[str, Field(description="Why, for the person.")] = "",
    risk: Risk = "low",
    cwd: Annotated[str, Field(description="Where it will run. Default: the project.")] = "",
    wait: Waits = True,
) -> Outcome:
    """Get permission to run a command. The project's policy answers at once where it can, and a
    person otherwise. This runs nothing: run the command yourself, only on status
    approved."""
    verdict = ask_permission(call, Action(command, risk=risk, cwd=cwd or None), reason or None)
    if isinstance(verdict, str):
        return _wait_for(call, verdict, wait)
    result = Outcome(status="declined", by=POLICY, reason=verdict.reason, next="Do not run it.")
    if verdict.decision == "allow":
        result.update({"status": "approved", "next": "Run exactly that command line."})
    if verdict.rule:
        result["rule"] = verdict.rule
    return _with_notice(call, result)


def _choice(given: Option | str) -> Choice:
    """Models often give a phrase, where an id must be one word."""
    if isinstance(given, Option):
        return Choice(given.id, given.label or None, recommended=given.recommended)
    if len(given.split()) < 2:
        return Choice(given)
    return Choice("-".join(re.findall(r"\w[\w+]*", given.lower()))[:_LONGEST_ID], given)


def _wait_for(call: Call, event_id: str, waits: bool) -> Outcome:
    return await_outcome(
        call, event_id, lambda state: _with_notice(call, outcome_of(state)), waits=waits
    )


def _await_news(call: Call, heartbeat: Callable[[], object], *, waits: bool) -> Heard:
    """A heartbeat acknowledges a resume, so it is sent only after the news has been read once."""
    hitl, results, pending_ping = call.hitl, list[Heard](), [heartbeat]

    def deliver(news: News) -> None:
        if pending_ping:
            pending_ping.pop()()
        result = _ping_result(call, news)
        is_new = result["messages"] or result["questions"] or news.change or news.ready
        if is_new or not waits or call.time_left() <= 0 or call.gone.is_set():
            results.append(call.respond(result))
            for event in (e for e in result["questions"] if e["status"] != "asked_back"):
                forget(call, event["id"])
                call.shared.unsent.pop(event["id"], None)

    call.progress_text = "Waiting for a message"
    pause = SERVER_POLL_S if hitl.server_url else _POLL_S
    while True:
        mark = hitl.change_mark()
        hitl.sessions.news(room=_ROOM_BYTES, deliver=deliver)
        if results:
            return results[0]
        until = time.monotonic() + min(_FULL_READ_EVERY_S, call.time_left())
        # Sleep first, as a busy project's change mark differs at every check.
        while not call.gone.wait(min(pause, until - time.monotonic())):
            if time.monotonic() >= until or hitl.change_mark() != mark:
                break


def _with_notice(call: Call, result: _Noticed) -> _Noticed:
    """Adds that the session is paused, or has messages."""
    waiting = call.hitl.sessions.inbox(peek=True)
    if waiting.paused:
        result["notice"] = _PAUSED
    elif waiting.messages:
        result["notice"] = "A person has written to you. Call ping before you go on."
    return result


def _ping_result(call: Call, news: News) -> Heard:
    unsent = [e for e in [*call.shared.unsent.values()] if e.session == call.session]
    states = [
        QuestionState("changed", event) if event.problem and event.answer else state_of(event)
        for event in {event.id: event for event in (*unsent, *news.events)}.values()
    ]
    for event_id in dict.fromkeys(remark.thread_id for remark in news.remarks):
        remarks = [remark for remark in news.remarks if remark.thread_id == event_id]
        # Should it have been answered this instant, the answer is still a wait's to collect.
        event = call.hitl.show(event_id)._replace(answer=None, selected=(), values={})
        states.append(state_of(event, remarks)._replace(status="asked_back"))
    advice = {
        _PAUSED: news.paused,
        "You have been resumed.": news.change == "resumed",
        "Follow the messages. To reply, call ping with reply.": news.messages,
        "Each of the questions has its own next.": states,
        f"These have an answer, which wait gives: {', '.join(news.ready)}.": news.ready,
        "More is waiting: call ping again.": news.more,
    }
    return Heard(
        session=news.session,
        paused=news.paused,
        messages=[
            Instruction(id=m.id, kind=m.kind, sender=m.sender, text=text_of(m))
            for m in news.messages
        ],
        questions=[{**outcome_of(each), "question": each.event.title} for each in states],
        next=" ".join(text for text, applies in advice.items() if applies) or "Nothing is new.",
    )


TOOLS = (ask, wait, cancel, report, ping, propose, apply, check_command)
