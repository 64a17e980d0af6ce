"""Reads a form or a drill's script: one map, in JSON or YAML, whose scalars stay as written."""

import json
from contextlib import suppress
from functools import partial
from typing import Any

import yaml

from ace_hitl.model.errors import BrokenFileError, InvalidInputError
from ace_hitl.model.shapes import Place, Shape
from ace_hitl.store.yaml.parse import Loader, parse_mapping
from ace_hitl.store.yaml.values import cut_at_hash, truth


def parse(text: str, name: str) -> Shape:
    """`name` is the file's, and goes into each error."""
    # YAML's parser would take most JSON, but not a tab for an indent or an escaped emoji.
    is_json = text.lstrip().startswith("{") and not name.lower().endswith((".yml", ".yaml"))
    try:
        value = _from_json(text) if is_json else _from_yaml(text)
    except BrokenFileError as error:
        raise InvalidInputError(str(error.at(name))) from None
    return Shape(value, partial(_source, text, name))


def _from_yaml(text: str) -> object:
    """`label: Fix #12` would lose its number. `#why` after a number or a flag is a comment."""
    lines = text.splitlines()
    with suppress(yaml.YAMLError):  # That may be the cut's doing, within brackets.
        for event in yaml.parse(text, Loader) if " #" in text or "\t#" in text else ():
            if isinstance(event, yaml.ScalarEvent) and event.end_mark:
                is_text = truth(event.value) is None and not event.value.isdecimal()
                if lost := cut_at_hash(event, lines, r"#\w" if is_text else r"#\d"):
                    raise BrokenFileError(f"the text {lost}", event.end_mark.line + 1)
    return parse_mapping(text)


def _from_json(text: str) -> object:
    try:
        return json.loads(text, parse_int=str, parse_float=str, object_pairs_hook=_distinct)
    except json.JSONDecodeError as error:
        raise BrokenFileError(f"invalid JSON: {error.msg}", error.lineno) from None
    except RecursionError:
        raise BrokenFileError("invalid JSON: it is nested too deeply") from None


def _distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping: dict[str, object] = {}
    for key, value in pairs:
        if key in mapping:
            raise BrokenFileError(f"the key '{key}' is there twice; keep one")
        mapping[key] = value
    return mapping


def _source(text: str, name: str, place: Place) -> str:
    """With the line of `place`, or of the nearest map or list that holds it."""
    try:
        node: Any = yaml.compose(text.replace("\t", " "), Loader)
    except yaml.YAMLError:
        return name
    mark = None
    for step in place:
        if isinstance(step, int):
            key = node = node.value[step]
        elif found := [pair for pair in node.value if pair[0].value == step]:
            key, node = found[0]
        else:
            break
        mark = key.start_mark
    return f"{name}:{mark.line + 1}" if mark else name
