"""How a shell may read a text: what is certainly quoted, and what may be run.

A quote mark alone proves nothing: in `echo 'A='; reboot; echo ''` the command stands between two.
So the text is read from its start, and only as far as the first construct that is not understood.
"""

import re
from bisect import bisect
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

Span = tuple[int, int]
NEAR = 80
"""How far back to look, so that the time stays linear."""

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
_INTERPRETERS = r"(?:ba|da|z|k|fi|c)?sh|python[\d.]*|node|perl|ruby|php|xargs|parallel"
_TAKES_A_COMMAND = re.compile(
    rf"(?<![\w.-])(?:{_INTERPRETERS}|sudo|doas|su|runuser|env|exec|eval|command|builtin|time|nice"
    r"|timeout|nohup|setsid|stdbuf|flock|chroot|unshare|nsenter|strace|watch|ssh|find|run|npx|make"
    r"|trap|alias|source|rm|rmdir|mv|cp|dd|ln|shred|chmod|chown|kill|pkill|tee|push)(?![\w.=:-])"
)
_PIPELINE = re.compile(
    rf"(?P<pipe>(?<!\|)\|&?[ \t]*+(?:sudo )?(?:[\w/]{{0,20}}/)?(?:{_INTERPRETERS})(?![\w.-])"
    r"(?! -m| [\w/]++\.))|(?P<separator>;|&&|\|\||(?<![\\|])\n|\$\()"
    r"|(?P<evaluator>(?<![\w/-])(?:eval |(?:system|[pP]open|exec\w{0,4}|eval)\(|subprocess\.)"
    r"|(?:sh|source|\.) (?:<[(<]|-c \"?(?:\$\(|`)))"
)
# These give their arguments to a shell or a file, where the quotes are gone.
_DROPS_QUOTES = re.compile(
    rf"(?<![\w.-])(?:(?:{_INTERPRETERS})(?! [\w./]++(?<=\.py|\.sh|\.js|\.rb))|eval|ssh|[mr]o?sh"
    r"|pdsh|su|runuser|watch|make|alias|trap|flock|xargs|parallel"
    r"|script|shell|tmux|screen|expect|echo|printf|sed|awk|npx|sudo -\w*[si]|env -\w*S)(?![\w.=:-])"
    r"""|(?:^|[;&|(])[ \t]*+"?\$|<<<| -[a-z]{0,3}c ['"]| --(?:command|cmd|exec|run)\b""",
    re.M,
)
_DOWNLOAD = re.compile(r"[ \t]*+(?:curl|wget) [^|`]*+")
_GROUP_END = re.compile(r"(?:[)}]|\b(?:done|fi|esac))[ \t]*+\|")
_USE = re.compile(r"(?:\$\{?!?|\bprintenv |\benv(?:iron)?(?:\.get)?[.(\[{]['\"]?)(\w++)")
_AS_A_CREDENTIAL = re.compile(
    r"(?i)(?:(?:bearer|basic|token|secret|password|key|echo|printf \S+|\[ -[nz]):? "
    r"""|(?:token|secret|password|key)\\?['"]?[=:] ?| -p|(?:://|-u ['"]?)[\w${}.-]*+:?)\\?['"]?$"""
)
_AS_A_COMMAND = re.compile(
    r"""(?:^|[\n;&|({`!]|\b(?:then|do|else|if|while|until)|\s-\w*[ce])[ \t]*+['"]?[\w./]*+$"""
)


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


def joined(spans: Iterable[Span]) -> list[Span]:
    found: list[Span] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1] = (found[-1][0], max(end, found[-1][1]))
        elif start < end:
            found.append((start, end))
    return found


def is_within(spans: list[Span], at: int) -> bool:
    index = bisect(spans, at, key=lambda span: span[0])
    return bool(index) and at < spans[index - 1][1]


def runs_its_operands(program: str) -> bool:
    """Or changes them."""
    return bool(_TAKES_A_COMMAND.search(program))


class ShellText:
    def __init__(self, text: str):
        self.text = text

    def opening_of(self, at: int) -> int | None:
        starts = self._quote_starts
        if (index := bisect(starts, at - 1)) and at < self.quoting.quotes[starts[index - 1]]:
            return starts[index - 1]
        return None

    def quote_around(self, at: int) -> str | None:
        return None if (opening := self.opening_of(at)) is None else self.text[opening]

    def follows_a_runner(self, at: int) -> bool:
        return self._runners.get(self._line(at), at) < at

    def loses_quotes(self, at: int) -> bool:
        command = self.quoting.commands[bisect(self.quoting.commands, at) - 1]
        return bisect(self._quote_droppers, at - 1) > bisect(self._quote_droppers, command - 1)

    def line_start(self, at: int) -> int:
        return self._line_starts[self._line(at)]

    def is_evaluated(self, at: int) -> bool:
        return is_within(self._evaluated, at)

    def _line(self, at: int) -> int:
        return bisect(self._line_starts, at) - 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(r"(?<!\\)\n", self.text))]

    @cached_property
    def quoting(self) -> Quoting:
        return quoting_of(self.text)

    @cached_property
    def _quote_starts(self) -> list[int]:
        return list(self.quoting.quotes)

    @cached_property
    def _runners(self) -> dict[int, int]:
        """For each line, where its first program stands that runs or changes its operands."""
        starts = [found.start() for found in _TAKES_A_COMMAND.finditer(self.text)]
        return {self._line(start): start for start in reversed(starts)}

    @cached_property
    def _quote_droppers(self) -> list[int]:
        return [found.end() - 1 for found in _DROPS_QUOTES.finditer(self.text)]

    @cached_property
    def _evaluated(self) -> list[Span]:
        """What is given to something that runs text. curl and wget do not print their arguments."""
        text, spans, start = self.text, list[Span](), 0
        for found in _PIPELINE.finditer(text):
            at, line = found.start(), self._line(found.start())
            if found["separator"]:
                start = start if self.quote_around(at) else found.end()
            elif found["evaluator"]:
                spans.append((at, next(iter(self._line_starts[line + 1 : line + 2]), len(text))))
            else:
                if _GROUP_END.search(text, start, at + 1):
                    spans.append((self._line_starts[line], at))
                elif not _DOWNLOAD.fullmatch(text, start, at):
                    spans.append((start, at))
                start = at
        return joined(spans)

    @cached_property
    def uses(self) -> dict[str, set[str]]:
        uses: dict[str, set[str]] = {}
        for found in _USE.finditer(self.text):
            before = self.text[max(0, found.start() - NEAR) : found.start()]
            if _AS_A_CREDENTIAL.search(before) and not self.is_evaluated(found.start()):
                kind = "credential"
            else:
                kind = "command" if _AS_A_COMMAND.search(before) else "other"
            uses.setdefault(found[1], set()).add(kind)
        return uses
