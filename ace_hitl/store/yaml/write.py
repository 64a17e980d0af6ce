"""Spells values as YAML that any reader takes for what they are."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ace_hitl.model.text import visible
from ace_hitl.store.yaml.values import Bare, Quoted

_WORDS = re.compile(r"[A-Za-z][A-Za-z0-9_./-]*(?: [A-Za-z0-9_./-]+)*")
_NOT_TEXT = frozenset(("y", "n", "yes", "no", "on", "off", "true", "false", "null"))
_encode = json.JSONEncoder(ensure_ascii=False).encode


def inline(value: Any) -> str:
    if isinstance(value, str) and not isinstance(value, Quoted) and _is_words(value):
        return str(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{inline(k)}: {inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, Bare) and re.fullmatch(r"-?[0-9.]+|true|false", value):
        return value
    return visible(_encode(value))


def _is_words(text: str) -> bool:
    return bool(_WORDS.fullmatch(text)) and text.lower() not in _NOT_TEXT


def entry(key: str, value: Any, indent: str = "", as_block: bool = False) -> str:
    """`key: value`, with no indent before it and no line end after it."""
    inner = f"\n{indent}  "
    if isinstance(value, Mapping) and value:
        children = (entry(name, item, indent + "  ") for name, item in value.items())
        return f"{inline(key)}:{inner}{inner.join(children)}"
    if isinstance(value, list | tuple) and value and (as_block or isinstance(value[0], Mapping)):
        return f"{inline(key)}:" + "".join(f"{inner}- {inline(item)}" for item in value)
    return f"{inline(key)}:" if value is None else f"{inline(key)}: {inline(value)}"


def dump_mapping(fields: Mapping[str, Any]) -> str:
    return "".join(f"{entry(key, value)}\n" for key, value in fields.items() if value is not None)
