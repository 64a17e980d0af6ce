"""Reads a small part of the shell's grammar, in which every word means just what it says."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

Words = tuple[str, ...]

_LONGEST = 16 * 1024
_KEYWORDS = frozenset(
    {"if", "then", "elif", "else", "fi", "case", "esac", "for", "select", "while", "until"}
    | {"do", "done", "in", "function", "time", "coproc", "repeat", "foreach"}
)
# `~`, `^` and zsh's `=` are expanded only at the start of a word or of a value.
_PLAIN = r"(?:[A-Za-z0-9_@%+:,./-]|(?<=[^\s;&|])=|(?<=[A-Za-z0-9_/^])[~^])"
_TOKEN = re.compile(rf"""[ \t]+|(&&|\|\||[;|\n])|((?>{_PLAIN}|'[^']*'|"[^"$!\\\n]*")++)""")
# Even in quotes: some builtins evaluate their arguments, and shells differ on these backslashes.
_NEVER = re.compile(r"\$[({\[]|`|\\['\\\n]")
_CONSTRUCTS = {
    "<>": "a redirection",
    "$`": "a substitution or a variable",
    "\\": "a backslash",
    "*?[]": "a glob",
    "{}": "a brace",
    "()": "a subshell",
    "&": "a background job",
    "#": "a comment",
    "~": "a ~ that the shell expands",
    "'": "an open quote",
    '"': "a $, !, backslash or newline in double quotes, or an open quote",
}


class Part(NamedTuple):
    """One command. `after` is the operator before it; a newline counts as `;`."""

    words: Words
    after: str = ";"

    @property
    def text(self) -> str:
        return shlex.join(self.words)


class UnreadError(Exception):
    """Its text names what was not understood, such as `a redirection`."""


def read_line(line: str) -> tuple[Part, ...]:
    if len(line) > _LONGEST:
        raise UnreadError(f"more than {_LONGEST} characters")
    if found := _NEVER.search(line):
        raise UnreadError(_construct(found[0][0]))
    parts: list[Part] = []
    words: list[str] = []
    after = ";"
    for operator, word in (*_tokens(line), ("\n", "")):
        if word:
            words.append(_unquoted(word, first=not words))
        elif words:
            parts.append(Part(tuple(words), after))
            words, after = [], operator.replace("\n", ";")
        elif operator != "\n":
            raise UnreadError(f"a {operator} with no command before it")
    if after != ";" or not parts:
        raise UnreadError("a missing command")
    return tuple(parts)


def _tokens(line: str) -> Iterator[tuple[str, str]]:
    at = 0
    while at < len(line):
        if not (found := _TOKEN.match(line, at)):
            raise UnreadError(_construct(line[at]))
        at = found.end()
        if found.lastindex:
            yield found[1] or "", found[2] or ""


def _unquoted(word: str, *, first: bool) -> str:
    if odd := next((c for c in word if not c.isprintable() and c != "\n"), None):
        raise UnreadError(_construct(odd))
    text = re.sub(r"""'([^']*)'|"([^"]*)\"""", lambda found: found[1] or found[2] or "", word)
    if first and "=" in text:
        raise UnreadError("a variable assignment")
    if first and text in _KEYWORDS:
        raise UnreadError(f"the keyword {text}")
    if first and not text:
        raise UnreadError("a missing command")
    return text


def _construct(character: str) -> str:
    named = (name for characters, name in _CONSTRUCTS.items() if character in characters)
    spelled = character if "!" <= character <= "~" else f"U+{ord(character):04X}"
    return next(named, f"the character {spelled}")
