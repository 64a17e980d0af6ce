"""The process that reads and answers single events, so that no key waits for a listing."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ace_hitl.api import Hitl
from ace_hitl.model.errors import HitlError
from ace_hitl.people.inbox.wire import Wire


class Result(NamedTuple):
    """What a method of `Hitl` returned, or else its `error`."""

    value: Any = None
    error: str | None = None
    faults: Mapping[str, str] = {}
    warnings: tuple[str, ...] = ()


def serve(wire: Wire, directory: str, scope: str) -> None:
    warnings: list[str] = []
    hitl = Hitl(directory, face="inbox", on_warning=warnings.append)
    while True:
        # No name holds the request, so a secret in it does not outlive the call.
        result = _call(hitl, scope, *wire.receive())
        wire.send(result._replace(warnings=tuple(warnings)))
        warnings.clear()


def _call(hitl: Hitl, scope: str, method: str, event_id: str, options: dict[str, Any]) -> Result:
    try:
        return Result(getattr(hitl, method)(event_id, scope=scope, **options))
    except HitlError as error:
        return Result(error=str(error), faults=dict(getattr(error, "faults", {})))
    except Exception as error:
        # One event that trips a bug must not take the inbox, and its drafts, with it.
        return Result(error=f"Unexpected {type(error).__name__}: {error}")
