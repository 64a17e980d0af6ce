"""Does a verb that a client has sent. See `workspace.verbs`."""

import json
import re
from collections.abc import Callable
from functools import cache
from inspect import Signature, signature
from typing import Any

from ace_hitl.api.agents import hook_session
from ace_hitl.model import wire
from ace_hitl.model.answers import whole_answer
from ace_hitl.model.errors import HitlError, InvalidInputError, UnsupportedOperationError
from ace_hitl.model.floods import CLIENT_WRITES, FloodError
from ace_hitl.model.mail import checked_name
from ace_hitl.model.plain import from_plain, to_json
from ace_hitl.model.record import is_elsewhere
from ace_hitl.model.rules import PolicyChange, Rule, RuleSet, is_outside
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Attachment, Event, Summary
from ace_hitl.model.version import __version__
from ace_hitl.model.wire import Fault, Origin, Reply
from ace_hitl.server.http.hitl import ServedHitl
from ace_hitl.workspace.verbs import VERBS, Verb
from ace_hitl.workspace.waits import Waiting

_PARTS: dict[str, Callable[[ServedHitl], object]] = {
    "": lambda hitl: hitl,
    "overseer": lambda hitl: hitl,
    "threads": lambda hitl: hitl.threads,
    "sessions": lambda hitl: hitl.sessions,
    "policy": lambda hitl: hitl.policy,
    "hosted": hook_session,
}
_OUR_FACES = ("policy", "file", "deadline", "slack", "notification")
"""A step's face is taken as proof of how it came about, so no client may claim these."""
_LONGEST_PATH = 4096
_PLAIN_COMMAND = (
    r"(?!(?:if|then|elif|else|fi|case|esac|for|select|while|until|do|done|in|function|time|coproc"
    r"|repeat|foreach)(?![\w./+-]))[\w./][\w./+-]*"
    r"(?: (?:[\w@%+:,./-][\w@%+=:,./-]*|'[^'\\$`]*'|\"[^\"\\$`!]*\"))*"
)


@cache
def all_verbs() -> dict[str, Verb]:
    """A module's verbs are known once it has been imported."""
    import ace_hitl.api.policy
    import ace_hitl.api.sessions
    import ace_hitl.api.threads
    import ace_hitl.effects.requester_steps
    import ace_hitl.events.adding
    import ace_hitl.events.always_allowing
    import ace_hitl.events.editor
    import ace_hitl.events.history
    import ace_hitl.policy.allowing
    import ace_hitl.policy.imports.importing
    import ace_hitl.policy.removing
    import ace_hitl.policy.saving
    import ace_hitl.policy.starting
    import ace_hitl.proposals.records
    import ace_hitl.server.team_admin
    import ace_hitl.sessions.checkpoints
    import ace_hitl.sessions.hooks
    import ace_hitl.transfer.copying
    import ace_hitl.workspace.introduction  # noqa: F401

    return VERBS


def verb_named(name: str) -> Verb:
    if verb := all_verbs().get(name):
        return verb
    raise UnsupportedOperationError(
        f"This server, version {__version__}, does not know that step. Upgrade it."
    )


class Request:
    """One try of a verb. `open_for` gives the caller's `Hitl`."""

    def __init__(
        self,
        verb: Verb,
        body: bytes,
        open_for: Callable[[Origin, Callable[[str], None]], ServedHitl],
    ):
        self._verb, self._body, self._open_for = verb, body, open_for
        self._warnings: list[str] = []
        self._delivered: list[tuple[object, ...]] = []
        self._hitl: ServedHitl | None = None

    def do(self) -> bytes:
        try:
            return self._reply(self._call())
        except HitlError as error:
            if isinstance(error, FloodError) and error.limit is CLIENT_WRITES:
                raise  # A 429, after which the client sends it again.
            return self._reply(None, error)

    def waiting(self) -> Waiting[bytes]:
        try:
            return self._reply((yield from self._call()))
        except HitlError as error:
            return self._reply(None, error)

    def _call(self) -> Any:
        verb = self._verb
        try:
            sent = json.loads(self._body)
            origin, arguments = from_plain(Origin, sent["origin"]), self._typed(sent["arguments"])
        except (ValueError, TypeError, LookupError, RecursionError):
            # The cause may quote a secret.
            raise InvalidInputError(
                f"The server, version {__version__}, cannot read the arguments of `{verb.name}`. "
                "Check their types, or upgrade the server."
            ) from None
        hitl = self._hitl = self._open_for(_checked(origin), self._warnings.append)
        if "." not in verb.function.__qualname__:
            return verb.guarded(hitl._workspace, **arguments)
        return verb.guarded(_PARTS[verb.name.rpartition(".")[0]](hitl), **arguments)

    def _typed(self, given: dict[str, object]) -> dict[str, object]:
        kinds, arguments = wire.kinds_of(self._verb.function), dict[str, object]()
        _signature(self._verb).bind(None, **given)
        for name, value in given.items():
            if name == "deliver":
                arguments[name] = self._deliver if value else None
            elif name != "abandoned":
                arguments[name] = from_plain(kinds[name], value)
        return arguments

    def _deliver(self, *values: object) -> None:
        self._delivered.append(values)

    def _reply(self, result: object, error: HitlError | None = None) -> bytes:
        workspace = self._hitl and self._hitl._workspace
        receipts = tuple(workspace.receipts or ()) if workspace else ()
        fault, warnings = Fault.of(error) if error else None, tuple(dict.fromkeys(self._warnings))
        reply = Reply(result, fault, warnings, tuple(self._delivered), receipts)
        if workspace and workspace.caller.origin and workspace.caller.origin.level < 2:
            reply = _changed(reply, _with_note_in_answer)
        if workspace and workspace.caller.origin and workspace.caller.origin.level < 3:
            reply = _changed(reply, _with_plain_rules)
        if workspace and workspace.home.has_files:
            reply = _changed(reply, _pathless)
        return wire.spelled(reply)


@cache
def _signature(verb: Verb) -> Signature:
    return signature(verb.function)


def _checked(origin: Origin) -> Origin:
    texts = (origin.worktree, origin.directory, origin.branch, origin.process, origin.operation)
    if not is_elsewhere(origin.worktree) or any(
        len(clean_text(text or "", "worktree's name")) > _LONGEST_PATH for text in texts
    ):
        raise InvalidInputError("A client names its worktree as MACHINE:PATH.")
    if checked_name(origin.face, "face").casefold() in _OUR_FACES:
        raise InvalidInputError(f"The interface '{origin.face}' is the server's own. Name another.")
    return origin


def _pathless(value: Any) -> Any:
    """A path on the server would only mislead."""
    return value._replace(path=None) if isinstance(value, Event | Summary | Attachment) else value


def _with_note_in_answer(value: Any) -> Any:
    is_noted = isinstance(value, Event) and value.note
    return value._replace(answer=whole_answer(value)) if is_noted else value


def _with_plain_rules(value: Any) -> Any:
    """An older client judges by these too, and so asks where another rule would have allowed."""
    if not isinstance(value, RuleSet | PolicyChange):
        return value
    lists = ("rules", "untrusted") if isinstance(value, RuleSet) else ("added", "present")
    plain: dict[str, Any] = {name: tuple(filter(_is_plain, getattr(value, name))) for name in lists}
    return value._replace(**plain)


def _is_plain(rule: Rule) -> bool:
    """It would fail on another, or take an outside folder for one of the worktree."""
    if rule.kind == "command":
        line = rf"{_PLAIN_COMMAND}(?:(?: &&| \|\|?|;) {_PLAIN_COMMAND})*"
        return rule.text.isprintable() and bool(re.fullmatch(line, rule.text, re.ASCII))
    return rule.kind != "preset" and not (rule.decision == "allow" and is_outside(rule))


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    """With `change` made to each value within it."""
    if isinstance(value, Summary) and value.json:
        event = _changed(from_plain(Event, json.loads(value.json)), change)
        value = value._replace(json=to_json(event))
    if not isinstance(value := change(value), tuple | list) or isinstance(value, Summary):
        return value
    items = [_changed(item, change) for item in value]
    return value._make(items) if hasattr(value, "_make") else items
