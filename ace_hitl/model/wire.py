"""What a client and a server say to each other. Each verb is one POST of JSON, and one reply."""

import json
from binascii import b2a_base64
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple, get_args, get_type_hints

from ace_hitl.model import errors
from ace_hitl.model.errors import HitlError, InvalidAnswerError, InvalidInputError
from ace_hitl.model.mail import Receipt
from ace_hitl.model.plain import to_plain
from ace_hitl.model.values import Event

PATH = "/remote/v1/"
BEAT_S = 10
"""How often a server that has nothing to say yet sends a blank line."""
LEVEL = 3
"""What a client knows. Agents are upgraded after their server, and one of level 1 neither reads an
answer's `note` nor checks an effect's baseline. One of level 2 knows no presets, and reads only
plain command lines."""
PASSING = ("unavailable", "stopping")
"""The codes of faults that are worth another try."""


class Origin(NamedTuple):
    """What a client says of itself. None of it grants anything.

    `process` is the host that runs a hook, and `agent` the caller's name in threads. It `types` if
    its input is a terminal. `waited` is how long earlier tries of this operation took. `level`
    is the `LEVEL` of its own version, and `home` its user's folder.
    """

    operation: str
    face: str
    worktree: str
    directory: str
    branch: str | None = None
    session: str | None = None
    process: str | None = None
    agent: str | None = None
    types: bool = False
    waited: float = 0
    level: int = 1
    detached_at: str | None = None
    home: str | None = None


class Fault(NamedTuple):
    code: str
    message: str
    kind: str = HitlError.__name__
    event: Event | None = None
    faults: Mapping[str, str] = {}

    @classmethod
    def of(cls, error: HitlError) -> "Fault":
        kind = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
        faults = dict(error.faults) if isinstance(error, InvalidAnswerError) else {}
        return cls(error.code, str(error), kind.__name__, error.event, faults)

    def rebuilt(self) -> HitlError:
        if self.kind == errors.BrokenFileError.__name__:
            return errors.BrokenFileError(self.message, path="the server")
        kinds = (
            k for k in vars(errors).values() if isinstance(k, type) and issubclass(k, HitlError)
        )
        kind = next((kind for kind in kinds if kind.__name__ == self.kind), HitlError)
        error = kind(self.message, code=self.code, event=self.event)
        if isinstance(error, InvalidAnswerError):
            error.faults = self.faults
        return error


class Reply(NamedTuple):
    """`delivered` has the arguments of each call of the verb's `deliver`. Its client sends the
    `receipts` back once it has made those calls, so a lost reply loses no message."""

    result: object = None
    error: Fault | None = None
    warnings: tuple[str, ...] = ()
    delivered: tuple[tuple[object, ...], ...] = ()
    receipts: tuple[Receipt, ...] = ()


def spelled(value: object) -> bytes:
    return json.dumps(to_plain(value), default=_plainer).encode()


def _plainer(value: object) -> object:
    if isinstance(value, bytes):
        return b2a_base64(value, newline=False).decode()
    if isinstance(value, Iterable):
        return to_plain(dict(value) if isinstance(value, Mapping) else list(value))
    raise InvalidInputError(f"A {type(value).__name__} cannot be sent to a server. Give text.")


@cache
def kinds_of(verb: Callable[..., object]) -> dict[str, Any]:
    """Of its parameters, and under `return` of its result. A wait's result is what it ends with."""
    kinds = get_type_hints(verb, localns=_model_names())
    if getattr(kinds["return"], "__name__", None) == "Generator":
        kinds["return"] = get_args(kinds["return"])[2]
    return kinds


@cache
def _model_names() -> dict[str, Any]:
    """A verb's annotations name values that its own module imports only for the type checker."""
    from ace_hitl.model import (
        mail,
        news,
        proposals,
        record,
        rules,
        sessions,
        statistics,
        team,
        threads,
        upkeep,
        values,
        verdicts,
    )

    modules = [mail, news, proposals, record, rules, sessions]
    modules += [statistics, team, threads, upkeep, verdicts, values]
    return {name: value for module in modules for name, value in vars(module).items()}
