"""Finds a program's block in `data/`, and parses only that, as a hook has no time for them all.

The format is in docs/contributing/extending.md.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any

from ace_hitl.store.yaml.nodes import compose, plain_value

Entry = dict[str, Any]

_DATA = os.path.join(os.path.dirname(__file__), "data")


def blocks() -> Iterator[tuple[str, str]]:
    """Each block's heading, and its text after the colon."""
    for name in sorted(os.listdir(_DATA)):
        if name.endswith(".yml"):
            with open(os.path.join(_DATA, name), "rb") as file:
                parts = re.split(r"\n([^\s#][^\n]*?):(?=[ \n])", file.read().decode())
            yield from zip(parts[1::2], parts[2::2], strict=True)


def names_in(heading: str) -> list[str]:
    """`npm|pnpm i|install` has four."""
    return [" ".join(name) for name in product(*(word.split("|") for word in heading.split()))]


def parse(text: str) -> Entry:
    if root := compose(text := f"block:{text}"):
        return dict(plain_value(root)["block"])
    import yaml

    from ace_hitl.store.yaml.parse import Loader

    return dict(yaml.load(text, Loader)["block"])


# Read on import, as root may lose the right to once it acts as another user.
_BLOCKS = [(f"|{heading.partition(' ')[0]}|", heading, text) for heading, text in blocks()]


@cache
def _texts_of(program: str) -> dict[str, str]:
    wanted = f"|{program}|"
    return {
        name: text
        for programs, heading, text in _BLOCKS
        if wanted in programs
        for name in names_in(f"{program} {heading.partition(' ')[2]}")
    }


def has_subcommands(name: str) -> bool:
    return any(other.startswith(name + " ") for other in _texts_of(name.partition(" ")[0]))


def has_entry(name: str) -> bool:
    program = name.partition(" ")[0]
    return "|" not in program and (name in _texts_of(program) or has_subcommands(name))


@cache
def entry_of(name: str) -> Entry:
    """With all that it is `like`, and with every option in `options`, by each spelling."""
    text = _texts_of(name.partition(" ")[0]).get(name)
    block = parse(text) if text else {}
    entry: Entry = {}
    options: dict[str, Entry] = {}
    for other in as_list(block.get("like", [])):
        entry |= entry_of(other)
        options |= entry_of(other)["options"]
    options |= {spelling: {} for spelling in block.get("flags", "").split()}
    for spellings, effect in [(block.get("text", ""), "text"), *block.get("options", {}).items()]:
        option = effect if isinstance(effect, dict) else {"value": effect}
        for spelling in spellings.split():
            attached = {"attached": "only"} if spelling.endswith("=") else {}
            options[spelling.removesuffix("=")] = option | attached
    return entry | block | {"options": options}


def as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def has_style(entry: Entry, style: str) -> bool:
    return style in entry.get("style", "").split()
