"""Values as JSON holds them, and back."""

import json
from collections.abc import Mapping
from datetime import datetime
from types import NoneType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from ace_hitl.model.text import visible

T = TypeVar("T")


def to_plain(value: object) -> Any:
    if isinstance(value, tuple | list):
        items = [to_plain(item) for item in value]
        names = getattr(value, "_fields", None)
        return dict(zip(names, items, strict=True)) if names else items
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return value


def to_json(value: object) -> str:
    """One line that is safe to show on a terminal."""
    return visible(json.dumps(to_plain(value), ensure_ascii=False))


def from_plain(kind: type[T], value: object) -> T:
    """Rebuild a NamedTuple by its annotations. Raises TypeError or ValueError on a misfit."""
    return cast(T, _rebuild(kind, value))


def _rebuild(kind: Any, value: Any) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if NoneType in arguments and origin is not Literal:
        return None if value is None else _rebuild(Union[arguments[:-1]], value)  # noqa: UP007
    if origin is tuple and isinstance(value, list):
        return tuple(_rebuild(arguments[0], item) for item in value)
    if hasattr(kind, "_fields") and isinstance(value, dict):
        known = kind.__annotations__
        return kind(**{k: _rebuild(known[k], item) for k, item in value.items() if k in known})
    if kind is datetime:
        return datetime.fromisoformat(value)
    if value in arguments if origin is Literal else isinstance(value, _json_type(origin or kind)):
        return value
    raise TypeError(f"unexpected value {value!r:.40}")


def _json_type(kind: Any) -> Any:
    return {float: (int, float), Mapping: dict}.get(kind, kind)
