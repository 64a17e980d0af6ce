"""Takes a line apart into words, operators and here-documents, leaving out no character.

Only what bash and zsh read alike is taken.
"""

import re
from collections.abc import Callable

from ace_hitl.policy.shell.nodes import Parameter, Piece, Pieces, Substitution, Text
from ace_hitl.policy.shell.syntax import NotUnderstoodError

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
MOST_PIECES = 8192

_ENDS_WORD = " \t\n;&|()<>"
_BLANK = re.compile(r"(?>[ \t]|\\\n)*+(?:#[^\n]*)?")
_OPERATOR = re.compile(r"[0-9]*(?:<<<|<<-?|<[&>]|<(?!\()|>[>&|]?|&>>?)|&&|\|[|&]?|;;|[;&()\n]")
_BARE = re.compile(r"""[{,}]|[^ \t\n;&|()<>'"\\$`{,}]+""")
# These are compiled when a line first needs them.
_IN_QUOTES = r'(?>[^"\\$`]|\\[^"\\$`\n])++'
_BRACED = (
    rf"\{{(#?)({NAME}|[0-9?])"
    r"(|\[[0-9]\]|:[0-9]+(?::[0-9]+)?|(?::?[-+]|##?|%%?|//?)[\w./*@%+, -]*)\}"
)
_ZSH_SUFFIX = r"\[|:[aAcefFghlpPqQrsStuwWx&]|:?\\\n|[^\0-\x7f]"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", '"': '"'}
# Python counts these as printable.
_INVISIBLE = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"


class Scanner:
    """`words` are the places of those that were taken, and `in_documents` of what only a
    here-document has: its text, its last line, and its operator after the first `<`.
    """

    def __init__(self, line: str, substitution: Callable[[bool], Piece]) -> None:
        self.line = line
        self.at = 0
        self.end = 0
        self.words: list[tuple[int, int]] = []
        self.in_documents: list[tuple[int, int]] = []
        self.documents: list[tuple[str, bool, bool, list[Piece]]] = []
        self.in_substitution = False
        self._substitution = substitution
        self._pieces = 0

    def operator(self) -> str | None:
        """The one that comes next, without taking it: empty at the end, None before a word."""
        self.at += len(_visible(self._match(_BLANK)))
        return self._match(_OPERATOR) or (None if self.at < len(self.line) else "")

    def bare_word(self) -> str:
        """The next word if it has no quotes or expansions, without taking it."""
        if self.operator() is not None:
            return ""
        text = self._match(_BARE)
        return text if self._ends_word(self.at + len(text)) else ""

    def take(self, text: str) -> None:
        self.at += len(text)
        if text != "\n":
            self.end = self.at
            return
        for delimiter, quoted, strips_tabs, target in self.documents:
            text = self._document(delimiter, strips_tabs)
            target.append(Text(text if quoted else _unescaped_document(text), quoted=True))
        self.documents.clear()

    def word(self) -> Pieces:
        if self.operator() is not None:
            raise NotUnderstoodError("a missing word")
        start = self.at
        pieces: list[Piece] = []
        if self.line.startswith("<(", start):
            self.at += 2
            if not isinstance(inner := self._substitution(False), Substitution):
                raise NotUnderstoodError("a here-document in a process substitution")
            pieces.append(inner._replace(is_file=True))
        else:
            while not self._ends_word(self.at):
                pieces += self._unquoted()
        if self.line.startswith(("(", "<("), self.at) or not self._ends_word(self.at):
            is_function = self.line.startswith("()", self.at)
            raise NotUnderstoodError("a function" if is_function else "a parenthesis in a word")
        self.words.append((start, self.at))
        self.end = self.at
        return tuple(pieces)

    def expect_document(self, *, strips_tabs: bool) -> list[Piece]:
        """Takes the delimiter. The list gets the text at the end of the line."""
        self.in_documents.append((self.at - 1 - strips_tabs, self.at))
        self.operator()
        start = self.at
        self.word()
        found = re.fullmatch(r"""(['"]?)(\w[\w.-]*)\1|\\(\w+)""", self.line[start : self.at], re.A)
        if not found:
            raise NotUnderstoodError("a here-document with an unusual delimiter")
        target: list[Piece] = []
        self.documents.append((found[2] or found[3], found[1] != "", strips_tabs, target))
        return target

    def _document(self, delimiter: str, strips_tabs: bool) -> str:
        start = self.at
        lines: list[str] = []
        while self.at < len(self.line):
            end = self.line.find("\n", self.at)
            end = len(self.line) if end < 0 else end
            text = self.line[self.at : end].lstrip("\t" if strips_tabs else "")
            self.at = min(end + 1, len(self.line))
            if text == delimiter:
                self.in_documents.append((start, end))
                return "".join(lines)
            # There bash also ends it at `EOF)`.
            if self.in_substitution and text.startswith(delimiter):
                raise NotUnderstoodError("text after a here-document's delimiter")
            lines.append(text + "\n")
        raise NotUnderstoodError("a here-document with no end")

    def _match(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.line, self.at)
        return found[0] if found else ""

    def _ends_word(self, at: int) -> bool:
        if self.line.startswith("\\\n", at):
            return self.line[at + 2 : at + 3] in " \t"
        return self.line[at : at + 1] in _ENDS_WORD

    def _count(self) -> None:
        self._pieces += 1
        if self._pieces > MOST_PIECES:
            raise NotUnderstoodError(f"more than {MOST_PIECES} words and parts of words")

    def _unquoted(self) -> list[Piece]:
        self._count()
        if text := self._match(_BARE):
            self.at += len(text)
            return [Text(_visible(text), quoted=False)]
        if self.line.startswith("$'", self.at):
            self.at += 1
            return [Text(_unescaped_string(self._single_quoted()), quoted=True)]
        character = self.line[self.at]
        if character == "'":
            return [Text(self._single_quoted(), quoted=True)]
        if character == '"':
            return self._double_quoted()
        if character != "\\":
            return [self._expansion(quoted=False)]
        escaped = self.line[self.at + 1 : self.at + 2]
        if escaped in "\n":
            raise NotUnderstoodError("a backslash at the end of a line, within a word")
        self.at += 2
        return [Text(_visible(escaped), quoted=True)]

    def _single_quoted(self) -> str:
        start = self.at + 1
        self.at = self.line.find("'", start) + 1
        if not self.at:
            raise NotUnderstoodError("an open quote")
        return self.line[start : self.at - 1]

    def _double_quoted(self) -> list[Piece]:
        self.at += 1
        pieces: list[Piece] = []
        while (character := self.line[self.at : self.at + 1]) != '"':
            self._count()
            if not character:
                raise NotUnderstoodError("an open quote")
            if text := self._match(re.compile(_IN_QUOTES)):
                self.at += len(text)
                pieces.append(Text(text, quoted=True))
            elif character == "\\":
                self.at += 2
                pieces.append(Text(self.line[self.at - 1 : self.at].strip("\n"), quoted=True))
            else:
                pieces.append(self._expansion(quoted=True))
        self.at += 1
        return pieces or [Text("", quoted=True)]

    def _expansion(self, *, quoted: bool) -> Piece:
        if self.line[self.at] == "`":
            raise NotUnderstoodError("backticks")
        self.at += 1
        following = self.line[self.at : self.at + 2]
        if following == "((" or following[:1] == "[":
            raise NotUnderstoodError("arithmetic")
        if following[:1] == "(":
            self.at += 1
            return self._substitution(quoted)
        if following[:1] == "{":
            return self._braced(quoted)
        if name := self._match(re.compile(rf"{NAME}|[0-9?$!#@*]")):
            return self._parameter(name, quoted)
        plain = " \t\n/.,:;|&)]%\\" + ("\"'<>}" if quoted else "")
        if following[:1] not in plain or following == "\\\n":
            raise NotUnderstoodError("a $ that shells read differently")
        return Text("$", quoted=True)

    def _parameter(self, name: str, quoted: bool) -> Parameter:
        self.at += len(name)
        following = self.line[self.at : self.at + 1]
        if (
            self._match(re.compile(_ZSH_SUFFIX))
            or (not name.isidentifier() and re.match(r"[\w({$?#@*!-]", following))
            or (name in "$#" and following == "'")
        ):
            raise NotUnderstoodError("text after a variable that zsh takes for a part of it")
        # bash would make `$xa` of `$x{a,b}`.
        if not quoted and following in ("{", ",", "}"):
            raise NotUnderstoodError("a variable in a brace expansion")
        return Parameter(name, quoted)

    def _braced(self, quoted: bool) -> Parameter:
        found = re.compile(_BRACED, re.A).match(self.line, self.at)
        length, name, change = found.groups() if found else ("", "", "")
        if name == "PIPESTATUS" and change.startswith("["):
            name, change = "?", ""
        is_plain = not change.startswith("[") and (name.isidentifier() or not length + change)
        if not found or not is_plain or (length and change):
            raise NotUnderstoodError("a ${...} that does more than give a variable's value")
        self.at = found.end()
        if length or change.startswith(("+", ":+")):
            return Parameter(name, quoted, "other")
        return Parameter(name, quoted, "part" if change else "value")


def _visible(text: str) -> str:
    if not text.isascii():
        for character in text:
            if character > "~" and (not character.isprintable() or character in _INVISIBLE):
                raise NotUnderstoodError(f"the character U+{ord(character):04X}")
    return text


def _unescaped_string(text: str) -> str:
    try:
        return re.sub(r"(?s)\\(.?)", lambda found: _ESCAPES[found[1]], text)
    except KeyError:
        raise NotUnderstoodError("an unusual escape in $'...'") from None


def _unescaped_document(text: str) -> str:
    def unescaped(found: re.Match[str]) -> str:
        if not found[1]:
            raise NotUnderstoodError("a here-document in which the shell expands something")
        return found[1]

    return re.sub(r"\\([$`\\])|\\\n|`|\$(?![ \n])", unescaped, text)
