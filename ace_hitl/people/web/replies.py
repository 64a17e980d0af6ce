"""Results as the command line spells them, and the one place where errors become statuses."""

from collections.abc import Mapping

from starlette.responses import Response

from ace_hitl.model.errors import HitlError, InvalidAnswerError
from ace_hitl.model.floods import FloodError
from ace_hitl.model.plain import to_json, to_plain
from ace_hitl.model.sessions import Session
from ace_hitl.model.values import Summary
from ace_hitl.server.http.hitl import ServedHitl

JSON = "application/json"
_BY_EXIT_CODE = {1: 503, 2: 422, 3: 404, 4: 409, 5: 408, 6: 410, 7: 412, 8: 424, 9: 403}
_BY_CODE = {
    "unauthorized": 401,
    "foreign_origin": 403,
    "method_not_allowed": 405,
    "ambiguous": 409,
    "broken_file": 409,
    "too_large": 413,
    "foreign_host": 421,
    "message": 428,
    "flood": 429,
    "unexpected": 500,
    "unsupported_operation": 501,
    "invalid_settings": 503,
}
_RETRY_AFTER_S = 5


def result(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json(value), status, headers, JSON)


def event_row(row: Summary) -> dict[str, object]:
    """With what the core works out, so that no reader needs the rules."""
    fields = {name: value for name, value in to_plain(row).items() if name != "json"}
    return fields | {"declined": row.declined, "ran_out": row.ran_out}


def session_row(session: Session) -> dict[str, object]:
    return {**to_plain(session), "in_trouble": session.in_trouble}


def cut_of(hitl: ServedHitl) -> dict[str, str]:
    return {"Ace-Cut": str(hitl.cut_at)} if hitl.cut_at else {}


def refusal(error: HitlError, status: int | None = None, **more: object) -> Response:
    status = status or _BY_CODE.get(error.code) or _BY_EXIT_CODE[error.exit_code]
    faults = dict(error.faults) if isinstance(error, InvalidAnswerError) else None
    known = {"faults": faults, "event": error.event, **more}
    said = {"code": error.code, "message": str(error)} | {k: v for k, v in known.items() if v}
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if status in (429, 503):
        seconds = error.retry_after if isinstance(error, FloodError) else _RETRY_AFTER_S
        headers["Retry-After"] = str(seconds)
    return result({"error": said}, status, headers)


def unexpected(error: Exception) -> HitlError:
    return HitlError(
        f"Unexpected {type(error).__name__}. The server's log says where.", code="unexpected"
    )
