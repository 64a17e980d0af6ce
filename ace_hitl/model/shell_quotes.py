"""What is certainly quoted in a text that a shell may read.

A quote mark alone proves nothing: in `echo 'A='; reboot; echo ''` the command stands between two.
So the text is read from its start, and only as far as the first construct that is not understood.
"""

import re
from typing import NamedTuple

_VARIABLE = r"\$\{\w++\}|\$(?![({\['\"])"
_QUOTE = rf"""'[^']*+'|"(?>[^"\\`$]++|\\.|{_VARIABLE}|\$(?=['"]))*+\""""
_PART = re.compile(rf"""(?s)({_QUOTE})|[^ \t\n'"\\`$;&|<>()]++|\\.|{_VARIABLE}""")
_BETWEEN = re.compile(
    r"""(?P<blank>[ \t]++|\\\n)|(?P<comment>\#[^\n]*+)"""
    r"""|<<(?P<tabs>-?)[ \t]*+(?P<mark>['"]?)(?P<heredoc>\w++)(?P=mark)(?=[ \t\n])"""
    r"""|(?P<redirect>>[>&|]?|&>|<<<|<(?!<)[&>]?)|(?P<separator>[;&|\n])"""
    r"""|(?P<opening>\$?\((?!\())|(?P<closing>\)(?![^ \t\n;&|)]))"""
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+=")


class Heredoc(NamedTuple):
    """`line` is where the line that opens it begins."""

    line: int
    start: int
    end: int


class Quoting(NamedTuple):
    """`quotes` has the end of each by its start, marks included. `assigned` are those that are the
    whole value of a variable of this shell. `commands` has where each begins that is in no
    parentheses."""

    quotes: dict[int, int]
    assigned: set[int]
    heredocs: list[Heredoc]
    commands: list[int]


def quoting_of(text: str) -> Quoting:
    found, at, line, leading = Quoting({}, set(), [], [0]), 0, 0, True
    depth = 0
    closings: list[tuple[str, str]] = []
    while at < len(text):
        if between := _BETWEEN.match(text, at):
            at = between.end()
            if between["heredoc"]:
                closings.append((between["heredoc"], "\t" * bool(between["tabs"])))
            if not (between["blank"] or between["comment"]):
                leading = bool(between["separator"] or between["opening"])
            depth += bool(between["opening"]) - bool(between["closing"])
            if depth < 0 or (closings and (between["opening"] or between["closing"])):
                break
            if between["separator"] and not depth:
                found.commands.append(at)
            if between[0] == "\n":
                at = line = _after_heredocs(text, at, line, closings, found.heredocs)
            continue
        start, at = at, _after_word(text, at, found.quotes)
        if at == start or (depth and text[start:at] == "case"):
            break
        assignment = _ASSIGNMENT.match(text, start, at)
        if leading and assignment and found.quotes.get(assignment.end()) == at:
            found.assigned.add(assignment.end())
        leading = leading and (bool(assignment) or text[start:at] == "export")
    return found


def _after_word(text: str, at: int, quotes: dict[int, int]) -> int:
    while part := _PART.match(text, at):
        at = part.end()
        if part[1]:
            quotes[part.start()] = at
    return at


def _after_heredocs(
    text: str, at: int, line: int, closings: list[tuple[str, str]], found: list[Heredoc]
) -> int:
    """Each of `closings` is the word that ends one, and what may stand before that."""
    for word, indent in closings:
        start = end = at
        while at < len(text):
            end, at = at, text.find("\n", at) + 1 or len(text)
            if text[end:at].removesuffix("\n").lstrip(indent) == word:
                break
        else:
            end = at
        found.append(Heredoc(line, start, end))
    closings.clear()
    return at
