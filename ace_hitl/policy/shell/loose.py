"""Finds the commands that plainly stand in any text, for deny rules.

It serves for lines that are not understood. It may miss some commands, so it never allows.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from ace_hitl.model.programs import SHELLS, WRAPPERS, name_of

Words = tuple[str, ...]

_LONGEST = 16 * 1024
_DEEPEST = 4
_KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "case", "esac", "for", "select", "while", "until"}
    | {"do", "done", "in", "function", "time", "coproc", "repeat", "foreach"}
)
_LOOSE_TOKEN = re.compile(
    r"""(?s)(<<)|(?<!\S)\#[^\n]*|\d?[<>]+&?[ \t]*[^\s;&|()`]*|([;&|()`\n])"""
    r"""|((?>'[^']*'|"(?>[^"\\]|\\.)*+"|\\.|[^\s;&|()`<>'"\\])++)|(['"])"""
)


def possible_commands(line: str, depth: int = 0) -> Iterator[Words]:
    """Each command, and what it runs through `sudo`, `env`, `sh -c` and their like."""
    for words in _loose_commands(line[:_LONGEST]) if depth < _DEEPEST else ():
        for at, word in enumerate(words):
            if word in _KEYWORDS or re.match(r"[-!{\d]|\w+=", word):
                if at == 0:
                    yield words
                continue
            yield words[at:]
            if script := _script_in(words[at:]):
                yield from possible_commands(script, depth + 1)
            if name_of(word) not in WRAPPERS or words[at + 1 : at + 2] == ("-v",):
                break


def _script_in(words: Words) -> str:
    if words[0] == "eval":
        return " ".join(words[1:])
    if name_of(words[0]) in SHELLS and words[2:] and re.fullmatch(r"-[a-z]*c[a-z]*", words[1]):
        return words[2]
    return ""


def _loose_commands(line: str) -> Iterator[Words]:
    """Stops at a here-document or an open quote, where text could be taken for commands."""
    words: list[str] = []
    is_command, in_backticks = True, False
    for document, separator, word, open_quote in _LOOSE_TOKEN.findall(line.replace("\\\n", "")):
        if document or open_quote:
            break
        if separator:
            yield tuple(words)
            in_backticks ^= separator == "`"
            words, is_command = [], separator != ")" and (separator != "`" or in_backticks)
        elif word and is_command:
            with suppress(ValueError):
                words += shlex.split(word)
    yield tuple(words)
