"""Groups the scanner's words into commands, pipelines and lists, as the shell does."""

import re

from ace_hitl.policy.shell.nodes import (
    For,
    Group,
    If,
    Node,
    Parameter,
    Piece,
    Pieces,
    Pipeline,
    Redirect,
    Redirected,
    Script,
    Simple,
    Substitution,
    Text,
    While,
)
from ace_hitl.policy.shell.scanning import Scanner
from ace_hitl.policy.shell.syntax import NotUnderstoodError

DEEPEST = 16
LONGEST_PIPELINE = 32

_CLOSERS = frozenset({"then", "elif", "else", "fi", "do", "done", "}"})
_KEYWORDS = _CLOSERS | {
    *("if", "for", "while", "until", "in", "case", "esac", "select", "function", "time", "coproc"),
    *("!", "{", "[[", "]]", "repeat", "foreach", "end", "nocorrect"),
}
_CONSTRUCTS = {
    "&": "a background job",
    "(": "a function or a misplaced parenthesis",
    "function": "a function",
    "case": "a case statement",
    "": "an unfinished command",
    "\n": "an unfinished command",
}
_REDIRECTS = frozenset(
    {descriptor + operator for descriptor in ("", "1", "2") for operator in (">", ">>", ">|", ">&")}
    | {"<", "0<", "<<", "<<-", "<<<", "&>", "&>>"}
)
_PAIRED = r"""(?s)\\.|'[^']*'|"(?>[^"\\]|\\.)*+"|`[^`]*`|[()'"`]"""
_NUMERIC_TESTS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})


class Parser:
    """`starts` are the places where the simple commands begin."""

    def __init__(self, line: str) -> None:
        self.scanner = Scanner(line, self._substitution)
        self.starts: list[int] = []
        self._depth = 0

    def whole(self) -> Script:
        script = self._script()
        if self._next() or self.scanner.at < len(self.scanner.line):
            raise self._unexpected()
        if self.scanner.documents:
            raise NotUnderstoodError("a here-document with no end")
        return script

    def _next(self) -> str | None:
        """An operator or a bare word: empty at the end, None before any other word."""
        operator = self.scanner.operator()
        return (self.scanner.bare_word() or None) if operator is None else operator

    def _accept(self, *tokens: str) -> str:
        if (token := self._next()) is None or token not in tokens:
            return ""
        self.scanner.take(token)
        return token

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._unexpected()

    def _unexpected(self) -> NotUnderstoodError:
        token = self._next()
        if token is None or not (token in _KEYWORDS or self.scanner.operator() is not None):
            return NotUnderstoodError("a misplaced word")
        return NotUnderstoodError(_CONSTRUCTS.get(token, f"a misplaced {token}"))

    def _skip_newlines(self) -> None:
        while self._accept("\n"):
            pass

    def _deeper(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise NotUnderstoodError(f"commands nested more than {DEEPEST} deep")

    def _script(self) -> Script:
        self._deeper()
        pipelines: list[Pipeline] = []
        after = ";"
        self._skip_newlines()
        while True:
            pipelines.append(self._pipeline(after))
            operator = self._accept("&&", "||", ";", "\n")
            self._skip_newlines()
            after = operator if operator in ("&&", "||") else ";"
            if not operator or (after == ";" and self._next() in {*_CLOSERS, ")", ""}):
                self._depth -= 1
                return tuple(pipelines)

    def _pipeline(self, after: str) -> Pipeline:
        start = self.scanner.at if self._next() == "time" else None
        if self._accept("time") and not re.match(r"[\w./]", self.scanner.bare_word()):
            raise NotUnderstoodError("time before anything but a program's name")
        negated = bool(self._accept("!"))
        commands = [self._command(start)]
        while operator := self._accept("|", "|&"):
            if len(commands) == LONGEST_PIPELINE:
                raise NotUnderstoodError(f"a pipeline of more than {LONGEST_PIPELINE} commands")
            if operator == "|&" and isinstance(last := commands[-1], Simple):
                merged = Redirect("2", ">&", [Text("1", quoted=False)])
                commands[-1] = last._replace(redirects=(*last.redirects, merged))
            self._skip_newlines()
            commands.append(self._command())
        return Pipeline(tuple(commands), after, negated, timed=start is not None)

    def _command(self, timed_from: int | None = None) -> Node:
        self._next()
        start = self.scanner.at
        if (node := self._compound(start)) is None:
            self.starts.append(start if timed_from is None else timed_from)
            return self._simple(start)
        self._next()
        start = self.scanner.at
        redirects = []
        while redirect := self._redirect():
            redirects.append(redirect)
        return Redirected(node, tuple(redirects), (start, self.scanner.end)) if redirects else node

    def _compound(self, start: int) -> Node | None:
        match self._accept("(", "{", "if", "for", "while", "until", "[["):
            case "(":
                self._refuse_arithmetic()
                return Group(self._until(")"), is_subshell=True)
            case "{":
                return Group(self._until("}"), is_subshell=False)
            case "if":
                return self._if()
            case "for":
                return self._for(start)
            case "while" | "until":
                return While(self._until("do"), self._until("done"))
            case "[[":
                self.starts.append(start)
                return self._tests(start)
        return None

    def _refuse_arithmetic(self) -> None:
        if self.scanner.line.startswith(("(", "\\\n"), self.scanner.at):
            raise NotUnderstoodError("arithmetic")

    def _until(self, closer: str) -> Script:
        script = self._script()
        self._expect(closer)
        return script

    def _if(self) -> If:
        condition, then = self._until("then"), self._script()
        if self._accept("elif"):
            self._deeper()
            otherwise = (Pipeline((self._if(),)),)
            self._depth -= 1
            return If(condition, then, otherwise)
        if self._accept("else"):
            return If(condition, then, self._until("fi"))
        self._expect("fi")
        return If(condition, then, ())

    def _for(self, start: int) -> For:
        name = self.scanner.bare_word()
        self.scanner.take(name)
        if not (_is_name(name) and name not in _KEYWORDS and self._accept("in")):
            raise NotUnderstoodError("a for loop that is not over a list of words")
        words = []
        while self.scanner.operator() is None:
            words.append(self.scanner.word())
        span = (start, self.scanner.end)
        if not self._accept(";", "\n"):
            raise self._unexpected()
        self._skip_newlines()
        self._expect("do")
        return For(name, tuple(words), self._until("done"), span)

    def _tests(self, start: int) -> Group:
        tests = [self._test()]
        while self._accept("&&", "||"):
            # A shell that has no `[[` would run the next word.
            if not self.scanner.bare_word().startswith("-"):
                raise NotUnderstoodError("a [[ ]] that is not a plain test")
            tests.append(self._test())
        self._expect("]]")
        span = (start, self.scanner.end)
        first, *others = (Simple((), words, (), span) for words in tests)
        body = (Pipeline((first,)), *(Pipeline((other,), "&&") for other in others))
        return Group(body, is_subshell=False)

    def _test(self) -> tuple[Pieces, ...]:
        """`[[ ]]` neither splits nor globs, so it is `test` with every word in quotes."""
        words: list[Pieces] = [(Text("test", quoted=True),)]
        while (token := self._next()) not in ("]]", "&&", "||"):
            if token == "=~" or self.scanner.operator() is not None:
                raise NotUnderstoodError("a [[ ]] that is not a plain test")
            words.append(tuple(map(_in_test, self.scanner.word())))
        for at, word in enumerate(words):
            is_numeric = isinstance(word[0], Text) and word[0].text in _NUMERIC_TESTS
            if is_numeric and not all(map(_is_number, words[at - 1 : at + 2 : 2])):
                raise NotUnderstoodError("arithmetic")
        return tuple(words)

    def _simple(self, start: int) -> Simple:
        assignments: list[tuple[str, Pieces]] = []
        words: list[Pieces] = []
        redirects: list[Redirect] = []
        while True:
            if redirect := self._redirect():
                redirects.append(redirect)
                continue
            if self.scanner.operator() is not None:
                break
            if not words and self._next() in _KEYWORDS:
                raise self._unexpected()
            # A POSIX shell would take it for a second command.
            if any(redirect.operator[0] == "&" for redirect in redirects):
                raise NotUnderstoodError("a word after &>")
            word = self.scanner.word()
            if not words and (found := assignment(word)):
                assignments.append(found)
            else:
                words.append(word if words else _program(word))
            if _may_name_descriptor(word) and self._redirect():
                raise NotUnderstoodError("an unusual redirection")
        if not words and redirects:
            raise NotUnderstoodError("a redirection with no command")
        if not words and not assignments:
            raise self._unexpected()
        return Simple(tuple(assignments), tuple(words), tuple(redirects), (start, self.scanner.end))

    def _redirect(self) -> Redirect | None:
        token = self.scanner.operator() or ""
        if "<" not in token and ">" not in token:
            return None
        if token not in _REDIRECTS:
            raise NotUnderstoodError("an unusual redirection")
        self.scanner.take(token)
        following = self.scanner.line[self.scanner.at : self.scanner.at + 1]
        if following == "(":
            raise NotUnderstoodError("output to a process substitution")
        operator = token.lstrip("012")
        if operator in ("<<", "<<-"):
            return Redirect("", "<<", self.scanner.expect_document(strips_tabs=operator == "<<-"))
        start = self.scanner.at
        target = self.scanner.word()
        written = self.scanner.line[start : self.scanner.at + 1]
        # To zsh, `>!` is an operator and `<1-5>` a glob.
        if following in "!\\" or (written[-1] in "<>" and not written.strip("0123456789-<> ")):
            raise NotUnderstoodError("a redirection that zsh reads differently")
        return Redirect(token.removesuffix(operator), operator, list(target))

    def _substitution(self, quoted: bool) -> Piece:
        self._refuse_arithmetic()
        scanner = self.scanner
        start, outer = scanner.at, (scanner.documents, scanner.in_substitution)
        scanner.documents, scanner.in_substitution = [], True
        body = self._until(")")
        if scanner.documents or (outer[0] and "\n" in scanner.line[start : scanner.at]):
            raise NotUnderstoodError("a here-document that crosses a substitution")
        scanner.documents, scanner.in_substitution = outer
        if _misleads_old_bash(scanner.line, start, scanner.at, quoted):
            raise NotUnderstoodError("an unpaired quote or parenthesis in a substitution")
        if quoted and (text := _document_in(body)) is not None:
            return Text(text.rstrip("\n"), quoted=True)
        return Substitution(body, quoted)


def assignment(word: Pieces) -> tuple[str, Pieces] | None:
    if not isinstance(first := word[0], Text) or first.quoted:
        return None
    name, equals, value = first.text.partition("=")
    if not equals or not _is_name(name):
        return None
    return name, ((Text(value, quoted=False),) if value else ()) + word[1:]


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier()


def _program(word: Pieces) -> Pieces:
    bare = "".join(piece.text for piece in word if isinstance(piece, Text) and not piece.quoted)
    if "=" in bare:
        raise NotUnderstoodError("an assignment that is not a plain NAME=value")
    if "{" in bare or "}" in bare or ("[" in bare and word != (Text("[", quoted=False),)):
        raise NotUnderstoodError("a brace or a bracket in a program's name")
    return word


def _may_name_descriptor(word: Pieces) -> bool:
    """`{name}>file` opens a new one and sets a variable. zsh allows a space before the `>`."""
    match word:
        case [Text("{", False), Text(name), *_, Text("}", False)]:
            return "[" in name or (len(word) == 3 and ".." not in name)
    return False


def _in_test(piece: Piece) -> Piece:
    if isinstance(piece, Text) and not piece.quoted:
        if "{" in piece.text or "}" in piece.text:
            raise NotUnderstoodError("a brace in [[ ]]")
        if piece.text[0] in "~=":
            return piece
    return piece._replace(quoted=True)


def _is_number(word: Pieces) -> bool:
    match word:
        case [Text(text)]:
            return text.isascii() and text.isdigit()
        case [Parameter(name, _, "value")]:
            return name in ("?", "#")
    return False


def _misleads_old_bash(line: str, start: int, end: int, quoted: bool) -> bool:
    """macOS's bash 3.2 finds the end of `$(` by pairing marks, even in a here-document or comment.

    If it finds none it runs nothing. After an early one, only plain text in quotes is harmless.
    """
    if line.find("\n", start, end) < 0:
        return False
    depth = 1
    for found in re.compile(_PAIRED).finditer(line, start, end):
        if found[0] in "'\"`":
            return ")" in line[end:].partition(found[0])[2]
        depth += (found[0] == "(") - (found[0] == ")")
        if not depth:
            rest = line[found.end() : end]
            return bool(rest) and (not quoted or any(mark in rest for mark in '"`$\\'))
    return line.find(")", end) >= 0


def _document_in(body: Script) -> str | None:
    """The text, if all that the script does is `cat` a here-document."""
    match body:
        case [
            Pipeline(
                [Simple([], [[Text("cat")]], [Redirect(_, "<<", [Text(text)])])], _, False, False
            )
        ]:
            return text
    return None
