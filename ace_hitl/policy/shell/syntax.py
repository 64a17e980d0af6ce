"""A command line that was understood, as values. Making them looks at no file and runs nothing."""

from typing import Literal, NamedTuple

UNKNOWN = "\0"
"""Stands in a word for text that is known only when the line runs. No argument can hold it."""


class NotUnderstoodError(Exception):
    """Its text names the construct, such as `a function`."""


class Unknown(NamedTuple):
    """The output of `command`, or the value of `variable`; with neither, any text.

    If it is not `quoted`, the shell may split it into any number of words, and glob them.
    Any text `may_hold` a part of these variables of the environment, as `${TOKEN:-none}` does.
    """

    quoted: bool
    command: "Command | None" = None
    variable: str | None = None
    may_hold: tuple[str, ...] = ()


class Word(NamedTuple):
    """`text` has no quotes, and one `UNKNOWN` for each of `unknowns`.

    In a glob, a special character that was quoted is in brackets, as `glob.escape` writes it.
    With `one_match` it is a loop's variable: the command runs for each match, with that one alone.
    If it is also `unquoted`, bash splits that match and takes it for a glob.
    """

    text: str
    is_glob: bool = False
    unknowns: tuple[Unknown, ...] = ()
    one_match: bool = False
    unquoted: bool = False


class Redirection(NamedTuple):
    """To or from a file. Copies of descriptors and `/dev/null` need no record."""

    mode: Literal["read", "write", "append"]
    target: Word


class Variable(NamedTuple):
    """`exported` if a program gets it: before a command, or by `export`.

    Programs also get one that is not, if the shell's environment already has that name.
    """

    name: str
    value: Word
    exported: bool


class Command(NamedTuple):
    """One simple command. One that only sets variables or opens files has no `words`.

    `span` is its place in the line, in characters. `folders` has each way in which it may be
    reached, as the targets of the `cd` commands that took effect, in order. `stdin` is the command
    before it in a pipeline, the text of a here-document or here-string, or `UNKNOWN` as a word for
    any other input that the line gives it.
    """

    words: tuple[Word, ...]
    span: tuple[int, int]
    variables: tuple[Variable, ...] = ()
    redirections: tuple[Redirection, ...] = ()
    folders: tuple[tuple[Word, ...], ...] = ((),)
    stdin: "Command | Word | None" = None
