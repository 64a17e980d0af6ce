"""Fields that several routes take."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import AfterValidator, Field

from ace_hitl.model.times import LONGEST_S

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
