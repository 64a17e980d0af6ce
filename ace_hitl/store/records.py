"""A record, a mark or a session as JSON with a format version."""

import json
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar, cast

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.plain import from_plain, to_plain
from ace_hitl.model.record import Record, Stamp

FORMAT_VERSION = 1
T = TypeVar("T")


def dumped(value: NamedTuple) -> str:
    fields = {k: item and to_plain(item) for k, item in value._asdict().items() if item is not None}
    return json.dumps({"format_version": FORMAT_VERSION, **fields}) + "\n"


def parsed(kind: type[T], text: str, path: str) -> T:
    return cast(T, _parsed(cast(Any, kind), text, path))


@lru_cache(maxsize=16)  # A verb reads the same record before, under and after its lock.
def _parsed(kind: Any, text: str, path: str) -> object:
    try:
        fields = json.loads(text)
        if fields["format_version"] != FORMAT_VERSION:
            raise BrokenFileError("was written by a newer ace-hitl; upgrade this one", path=path)
        return from_plain(kind, fields)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        way_out = "let the event's Markdown file stand" if kind in (Record, Stamp) else "start anew"
        cause = f"is damaged ({error}); delete it to {way_out}"
        raise BrokenFileError(cause, getattr(error, "lineno", 1), path) from None
