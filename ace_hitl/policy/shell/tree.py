"""Has tree-sitter-bash parse the line too, and refuses it unless both readings agree.

Its tree alone will not do. It takes `\\ #` for the start of a comment, joins some lines, and hangs
a redirection on a whole list. So the scanner accounts for each character, and the tree must show
the same commands and words in the same places. It fails on many everyday here-documents, so it
gets each as a plain `<`.
"""

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import Any

import tree_sitter

from ace_hitl.policy.shell.parsing import Parser
from ace_hitl.policy.shell.syntax import NotUnderstoodError


def _grammar() -> Any:
    """Its package imports `importlib.resources`, which takes a tenth of a hook's time, for queries
    that we do not use. So only the extension in it is loaded."""
    package = find_spec("tree_sitter_bash")
    folders = (package and package.submodule_search_locations) or []
    if not (spec := PathFinder.find_spec("tree_sitter_bash._binding", folders)) or not spec.loader:
        raise ModuleNotFoundError("tree-sitter-bash is not installed", name="tree_sitter_bash")
    spec.loader.exec_module(binding := module_from_spec(spec))
    return binding.language()


_BASH = tree_sitter.Language(_grammar())
_COMMANDS = ("command", "declaration_command", "unset_command", "test_command")
_ASSIGNMENTS = ("variable_assignment", "variable_assignments")


def confirm(parsed: Parser) -> None:
    scanner = parsed.scanner
    # One byte for each character, so that places are the same.
    text = bytearray(scanner.line + "\n", "ascii", "replace")
    for start, end in scanner.in_documents:
        text[start:end] = b" " * (end - start)
    root = tree_sitter.Parser(_BASH).parse(bytes(text)).root_node
    commands, starts, ends = set(), set(), set()
    waiting = [(root, "")]
    while waiting:
        node, parent = waiting.pop()
        starts.add(node.end_byte - 1 if node.type == ">&-" else node.start_byte)
        ends.add(node.end_byte)
        is_statement = node.type in _ASSIGNMENTS and parent not in _COMMANDS + _ASSIGNMENTS
        if is_statement or node.type in _COMMANDS:
            commands.add(node.start_byte)
        waiting += ((child, node.type) for child in node.children)
    if (
        root.has_error
        or commands != set(parsed.starts)
        or not all(start in starts and end in ends for start, end in scanner.words)
    ):
        raise NotUnderstoodError("syntax that can be read in two ways")
