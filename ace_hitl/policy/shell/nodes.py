"""A command line as it is written, before anything in it is expanded."""

from typing import Literal, NamedTuple


class Text(NamedTuple):
    """Outside quotes, each of `{`, `,` and `}` is a piece of its own."""

    text: str
    quoted: bool


class Parameter(NamedTuple):
    """It `gives` its value, a `part` of it as `${x%.py}` does, or `other` text as `${#x}` does."""

    name: str
    quoted: bool
    gives: Literal["value", "part", "other"] = "value"


class Substitution(NamedTuple):
    """`$(body)`, or `<(body)` if it `is_file`."""

    body: "Script"
    quoted: bool
    is_file: bool = False


Piece = Text | Parameter | Substitution
Pieces = tuple[Piece, ...]


class Redirect(NamedTuple):
    """`target` is a list because a here-document's text comes only after the end of its line."""

    descriptor: str
    operator: str
    target: list[Piece]


class Simple(NamedTuple):
    assignments: tuple[tuple[str, Pieces], ...]
    words: tuple[Pieces, ...]
    redirects: tuple[Redirect, ...]
    span: tuple[int, int]


class Group(NamedTuple):
    body: "Script"
    is_subshell: bool


class If(NamedTuple):
    condition: "Script"
    then: "Script"
    otherwise: "Script"


class For(NamedTuple):
    name: str
    words: tuple[Pieces, ...]
    body: "Script"
    span: tuple[int, int]


class While(NamedTuple):
    """Or `until`."""

    condition: "Script"
    body: "Script"


class Redirected(NamedTuple):
    body: "Node"
    redirects: tuple[Redirect, ...]
    span: tuple[int, int]


Node = Simple | Group | If | For | While | Redirected


class Pipeline(NamedTuple):
    """`after` is the operator before it: `&&`, `||`, or `;` for a new list."""

    commands: tuple[Node, ...]
    after: str = ";"
    negated: bool = False
    timed: bool = False


Script = tuple[Pipeline, ...]
