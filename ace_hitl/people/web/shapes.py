"""The OpenAPI document's schemas: fields that routes share, and results from the model's types."""

import operator
from collections.abc import Mapping
from functools import cache, reduce
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from fastapi import Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, create_model
from starlette.responses import Response

from ace_hitl.model.sessions import Session
from ace_hitl.model.threads import ThreadMessage
from ace_hitl.model.times import LONGEST_S
from ace_hitl.model.values import Event
from ace_hitl.people.web.replies import JSON

EVERYWHERE = (401, 403, 404, 409, 413, 421, 422, 429, 503)
_MEANINGS = {
    401: "The token is missing or wrong.",
    403: "The Origin is foreign, or the step is not permitted.",
    404: "Not found.",
    408: "The timeout came first. Do not proceed; wait again.",
    409: "Somebody was first, it has changed since it was shown, or the id is ambiguous.",
    410: "It was cancelled, or has expired.",
    412: "The answer declines.",
    413: "Too large.",
    421: "The Host is foreign.",
    422: "Invalid.",
    424: "The answer stands, but its effect is escalated.",
    428: "A person has asked back, in `messages`. Reply, and wait again.",
    429: "A flood. See Retry-After.",
    503: "The store or the settings have a fault, or the server is stopping.",
}
DEFAULT_TIMEOUT_S = 50.0
"""Less than the minute after which proxies give up."""

Priority = Literal["low", "normal", "high", "urgent"]
Level = Literal["info", "success", "warning", "error"]
Scope = Annotated[
    Literal["current", "all"], Query(description="`current` is the server's own worktree.")
]
Seconds = Annotated[float, Field(gt=0, le=LONGEST_S, description="In seconds.")]
Latest = Annotated[int, Query(ge=1, le=10_000)]
Recent = Annotated[
    int | None,
    Query(
        ge=1,
        le=10**9,
        description="Of a team server's settled events, look at only so many of the latest. The "
        "header `Ace-Cut` says that there may be more.",
    ),
]
Words = Annotated[
    list[str],
    Query(default_factory=list, description="Repeat it, or put commas between."),
    AfterValidator(lambda texts: [w.strip() for t in texts for w in t.split(",") if w.strip()]),
]


class Body(BaseModel):
    """A misspelt field is refused, since dropping it could turn an approval into free text."""

    model_config = ConfigDict(extra="forbid", strict=True)


@cache
def shape(kind: Any) -> Any:
    """`kind` as `to_plain` spells it."""
    origin, arguments = get_origin(kind), get_args(kind)
    if hasattr(kind, "_fields"):
        hints = get_type_hints(kind, localns={"Session": Session})
        fields: dict[str, Any] = {
            # By alias, since a model has a `schema` and a `json` of its own.
            f"{name}_": (shape(hint), Field(alias=name))
            for name, hint in hints.items()
        }
        is_written = not kind.__doc__.startswith(f"{kind.__name__}(")
        return create_model(kind.__name__, __doc__=kind.__doc__ if is_written else None, **fields)
    if origin in (Union, UnionType):
        return reduce(operator.or_, map(shape, arguments))
    if origin in (tuple, list):
        return list[shape(arguments[0])]  # type: ignore[misc]
    return dict[str, Any] if origin is Mapping else kind


_MESSAGES: Any = shape(list[ThreadMessage])
GoAhead = create_model(
    "GoAhead",
    __base__=shape(Event),
    __doc__="The event, with what a person has written to its asker and no wait has yet returned.",
    messages=_MESSAGES,
)
_Fault = create_model(
    "Fault",
    code=(str, Field(description="Stable, for programs.")),
    message=str,
    faults=(dict[str, str], Field({}, description="What is wrong with each input, by its id.")),
    event=(shape(Event), Field(default_factory=dict)),
    messages=(_MESSAGES, []),
)
_Error = create_model("Error", error=_Fault)


def errors(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": _Error, "description": _MEANINGS[status]} for status in statuses}


def gives(kind: Any, *error_statuses: int, status: int = 200) -> dict[str, Any]:
    """The options of a route that returns `kind`."""
    responses = errors(*error_statuses)
    return {"response_model": shape(kind), "status_code": status, "responses": responses}


def gives_content(*media_types: str) -> dict[str, Any]:
    content = {each: {"schema": {"type": "string"}} for each in media_types}
    error = {JSON: {"schema": {"$ref": "#/components/schemas/Error"}}}
    refusals = {status: {"content": error} for status in EVERYWHERE}
    return {"response_class": Response, "responses": {200: {"content": content}, **refusals}}
