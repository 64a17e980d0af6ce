"""Values as JSON holds them, and back."""

import json
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from functools import cache
from types import NoneType, SimpleNamespace, UnionType
from typing import (
    Any,
    ForwardRef,
    Literal,
    TypeVar,
    Union,
    cast,
    get_args,
    get_origin,
    get_type_hints,
)

from ace_hitl.model.text import visible

T = TypeVar("T")
_SCALARS = frozenset((str, bool, int, float, NoneType))
_BARE = (str, NoneType)
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def to_plain(value: object) -> Any:
    if isinstance(value, (tuple, list)):
        items = [item if type(item) in _SCALARS else to_plain(item) for item in value]
        names = getattr(value, "_fields", None)
        return dict(zip(names, items, strict=True)) if names else items
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds").replace("+00:00", "Z")
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return value


def to_json(value: object) -> str:
    """One line that is safe to show on a terminal."""
    return visible(_encode(to_plain(value)))


def from_plain(kind: type[T], value: object) -> T:
    """Rebuild a NamedTuple by its annotations. Raises TypeError or ValueError on a misfit."""
    return cast(T, _builder(cast(Any, kind))(value))


@cache
def _builder(kind: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return lambda value: value if value in arguments else _misfit(value)
    if origin in (Union, UnionType):
        return _union_builder(arguments)
    if origin:
        return _collection_builder(origin, arguments)
    if hasattr(kind, "_fields"):
        fields = {name: _builder(field) for name, field in kind.__annotations__.items()}
        return lambda value: kind(
            **{key: fields[key](item) for key, item in dict.items(value) if key in fields}
        )
    if isinstance(kind, ForwardRef):
        return _builder(resolved(kind))
    if kind is datetime:
        return datetime.fromisoformat
    if kind is bytes:
        from binascii import a2b_base64

        return a2b_base64
    expected: Any = (int, float) if kind is float else kind
    return lambda value: value if isinstance(value, expected) else _misfit(value)


def _union_builder(kinds: tuple[Any, ...]) -> Callable[[Any], Any]:
    """Of one kind, with text or nothing in its place."""
    build = _builder(next((kind for kind in kinds if kind not in (str, NoneType)), str))
    return lambda value: value if type(value) in kinds and type(value) in _BARE else build(value)


def _collection_builder(origin: Any, arguments: tuple[Any, ...]) -> Callable[[Any], Any]:
    if origin in (dict, Mapping):
        entry = _builder(arguments[1])
        return lambda value: {key: entry(item) for key, item in dict.items(value)}
    item, made = _builder(arguments[0]), list if origin is list else tuple
    if origin is Iterable:  # The API takes one text for a list of one.
        return lambda value: tuple(map(item, [value] if type(value) is str else value))
    return lambda value: made(map(item, value)) if type(value) is list else _misfit(value)


def _misfit(value: object) -> None:
    raise TypeError(f"unexpected value {value!r:.40}")


def resolved(name: ForwardRef) -> Any:
    """`Duty` names `Session` only for the type checker, as most commands load no sessions."""
    from ace_hitl.model.sessions import Session

    holder = SimpleNamespace(__annotations__={"it": name})
    return get_type_hints(holder, {"Session": Session})["it"]


def several(values: Iterable[T]) -> tuple[T, ...]:
    """One string or path is one value."""
    is_one = isinstance(values, str) or hasattr(values, "__fspath__")
    return cast("tuple[T]", (values,)) if is_one else tuple(values)
