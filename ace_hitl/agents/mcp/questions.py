"""Asking once however often a call is repeated, and waiting for as long as a call may last."""

from collections.abc import Callable
from typing import TypeVar

from ace_hitl.agents import asking
from ace_hitl.agents.asking import UNSETTLED, UNUSABLE, QuestionState
from ace_hitl.agents.mcp.calls import Call, CallGoneError
from ace_hitl.api.agents import abandoned_questions
from ace_hitl.model.errors import ConflictError, HitlError, NoAnswerError, NotFoundError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.plain import to_json
from ace_hitl.model.values import Action, Event
from ace_hitl.model.verdicts import Verdict

_Result = TypeVar("_Result")
SHORTEST_WAIT_S = 0.001
SERVER_POLL_S = 1.0


class WaitInterruptedError(Exception):
    """The caller's own condition has ended a wait."""


def _key_for(call: Call, *content: object) -> str:
    """If the host names no session, a restarted server reuses the previous server's keys."""
    digest = hex_of(to_json([call.hitl.branch, *content]))[:24]
    key = f"mcp-{hex_of(call.session)[:12]}-{digest}"
    shared = call.shared
    if call.named_session or key in shared.awaited:
        return key
    if shared.inherited.get(key) not in shared.awaited:
        earlier = (event.request.key for event in abandoned_questions(call.hitl) if event.request)
        shared.inherited[key] = next((old for old in earlier if old and old.endswith(digest)), key)
    return shared.inherited[key]


def ask_once(call: Call, ask: Callable[..., Event], *content: object) -> str:
    """The event's id. Calls with the same `content` get the same event."""
    key = _key_for(call, *content)
    # The store frees a key at a cancel or a deadline, which the asker must learn of first.
    if earlier := call.shared.awaited.get(key):
        return earlier
    try:
        event = ask(key=key)
    except ConflictError as error:
        event = _event_with_key(error)
    call.shared.awaited[key] = event.id
    return event.id


def _event_with_key(error: ConflictError) -> Event:
    """A key is made of all that is asked, so what differs is only a title, a reason or a file."""
    if error.code != "key_conflict" or not error.event:
        raise error
    return error.event


def ask_permission(
    call: Call, action: Action, body: str | None = None, expires: float | None = None
) -> Verdict | str:
    """What policy has decided, or else the id of the question that a person has been asked."""
    key = _key_for(call, "command", action)
    earlier = call.shared.awaited.get(key)
    if earlier and call.hitl.policy.check(action).decision == "ask":
        return earlier
    try:
        verdict = call.hitl.authorize(action, body=body, key=key, expires=expires)
    except ConflictError as error:
        verdict = Verdict("ask", "", event=(holder := _event_with_key(error)))
        # The agent can give any question this key.
        if not holder.action or holder.action._replace(cwd=action.cwd) != action:
            raise
    if verdict.event:
        call.shared.awaited[key] = verdict.event.id
        return verdict.event.id
    if earlier:
        forget(call, earlier)
        asking.withdraw(call.hitl, earlier, "policy has decided it")
    return verdict


def forget(call: Call, event_id: str) -> list[str]:
    """The same call will then ask a new question. Returns the keys that led to the event."""
    keys = [key for key, known in [*call.shared.awaited.items()] if known == event_id]
    for key in keys:
        call.shared.awaited.pop(key, None)
    return keys


def await_outcome(
    call: Call,
    event_id: str,
    render: Callable[[QuestionState], _Result],
    *,
    waits: bool = True,
    interrupted: Callable[[], bool] = lambda: False,
) -> _Result:
    """Responds with the question's state, once it ends or the call's time is up."""
    given = list[_Result]()

    def give(state: QuestionState) -> None:
        if not given:
            given.append(_respond(call, state, render))

    call.progress_text = f"Waiting for a person to answer {event_id}"
    try:
        give(
            asking.wait(
                call.hitl,
                event_id,
                lambda: call.gone.is_set() or interrupted(),
                timeout=max(call.time_left() if waits else 0, SHORTEST_WAIT_S),
                first=call.shared.unsent.pop(event_id, None) is None,
                on_asked_back=give,
            )
        )
    except NoAnswerError as ending:
        if ending.code == "unreachable" and not call.gone.is_set():
            raise HitlError(
                f"{call.hitl.server_url} cannot be reached, so whether {event_id} has an answer is "
                "not known. Do not proceed. Make this call again: it asks nothing twice.",
                code=ending.code,
            ) from None
        raise (CallGoneError if call.gone.is_set() else WaitInterruptedError) from None
    except NotFoundError:
        forget(call, event_id)
        raise
    return given[0]


def _respond(
    call: Call, state: QuestionState, render: Callable[[QuestionState], _Result]
) -> _Result:
    status, event, _ = state
    keys = [] if status in UNSETTLED else forget(call, event.id)
    try:
        return call.respond(render(state))
    except (CallGoneError, HitlError):
        call.shared.awaited.update(dict.fromkeys(keys, event.id))
        if status not in (*UNSETTLED, *UNUSABLE):
            call.shared.unsent[event.id] = event
        raise
