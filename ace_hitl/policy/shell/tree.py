"""Has tree-sitter-bash parse the line too, and refuses it unless both readings agree.

Its tree alone will not do. It takes `\\ #` for the start of a comment, joins some lines, misses
backticks in here-documents, and hangs a redirection on a whole list. So the scanner accounts for
each character, and the tree must show the same commands and words in the same places.
"""

from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING

from ace_hitl.policy.shell.syntax import NotUnderstoodError

if TYPE_CHECKING:
    from tree_sitter import Parser

_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_ASSIGNMENTS = ("variable_assignment", "variable_assignments")


def confirm(line: str, commands: Iterable[int], words: Iterable[tuple[int, int]]) -> None:
    """`commands` are the places where they start."""
    # One byte for each character, so that places are the same.
    text = line.encode("ascii", "replace") + b"\n"
    root = _parser().parse(text).root_node
    found, starts, ends = set(), set(), set()
    waiting = [(root, "")]
    while waiting:
        node, parent = waiting.pop()
        starts.add(node.start_byte)
        ends.add(node.end_byte)
        is_statement = node.type in _ASSIGNMENTS and parent not in _COMMANDS + _ASSIGNMENTS
        if is_statement or node.type in _COMMANDS:
            found.add(node.start_byte)
        waiting += ((child, node.type) for child in node.children)
    if (
        root.has_error
        or found != set(commands)
        or not all(start in starts and end in ends for start, end in words)
    ):
        raise NotUnderstoodError("syntax that can be read in two ways")


@cache
def _parser() -> "Parser":
    from tree_sitter import Language, Parser
    from tree_sitter_bash import language

    return Parser(Language(language()))
