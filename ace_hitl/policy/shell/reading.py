"""Finds every command that a line can run, with its arguments, folder, variables and files.

The line is followed as a shell would follow it, down both sides of each branch. What differs
between the ways to a command, or between bash and zsh, is `Unknown`. What could hide a command, or
change what later words mean, is refused.
"""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Literal, TypeVar

from ace_hitl.policy.shell import expanding
from ace_hitl.policy.shell.builtins import FOLLOWED, check_command, check_variable, is_number
from ace_hitl.policy.shell.expanding import ANY, HOME, vague
from ace_hitl.policy.shell.nodes import (
    For,
    Group,
    If,
    Node,
    Parameter,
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
from ace_hitl.policy.shell.parsing import Parser, assignment
from ace_hitl.policy.shell.state import Outcome, State, either, elsewhere
from ace_hitl.policy.shell.syntax import (
    UNKNOWN,
    Command,
    NotUnderstoodError,
    Redirection,
    Unknown,
    Variable,
    Word,
)

LONGEST = 256 * 1024
MOST_COMMANDS = 1000

_MOST_SIZE = 4 * 1024 * 1024
_WORD_SIZE = 64
_CONTROLS = [chr(code) for code in (*range(9), *range(11, 32), 127)]
# Most lines have only words, quotes and operators, which need no second parser to be loaded.
_PLAIN = re.compile(r"""(?>[\w ./:=@%+,~*|&;>-]|'[^']*'|"(?>[^"$`\\]|\\.)*+")*+""", re.A)
_PIPE = Word("/dev/stdin")
_STREAMS = ("/dev/stdout", "/dev/stderr")
_ALWAYS_EXPORTED = ("PATH", "HOME")

Input = Command | Word | None
_Sized = TypeVar("_Sized", Command, Word)


def read_line(line: str, home: str) -> tuple[Command, ...]:
    """In the order in which they would run. Raises `NotUnderstoodError`."""
    if len(line) > LONGEST:
        raise NotUnderstoodError(f"more than {LONGEST} characters")
    odd = [character for character in _CONTROLS if character in line]
    if not line.isascii():
        odd += (c for c in line if "\x80" <= c <= "\x9f" or "\ud800" <= c <= "\udfff")
    if odd:
        raise NotUnderstoodError(f"the character U+{ord(odd[0]):04X}")
    parser, reader = Parser(line), _Reader(home)
    reader.script(parser.whole(), State(), None)
    if reader.reopens_output and reader.appends:
        raise NotUnderstoodError("a write to /dev/stdout or /dev/stderr beside a >>")
    if not _PLAIN.fullmatch(line):
        from ace_hitl.policy.shell.tree import confirm

        confirm(parser)
    return tuple(reader.commands)


class _Reader:
    def __init__(self, home: str) -> None:
        self.commands: list[Command] = []
        # On Linux, opening /dev/stdout empties the file that it is appending to.
        self.reopens_output = self.appends = False
        self._home = Word(home)
        self._jumps: list[State] = []
        self._steps = self._size = 0
        self._sizes: dict[int, int] = {}

    def script(self, script: Script, state: State, stdin: Input) -> Outcome:
        outcome = Outcome(state, state)
        for pipeline in script:
            succeeded, failed = outcome
            if pipeline.after == "&&":
                outcome = self._pipeline(pipeline, succeeded, stdin)
                outcome = outcome._replace(failed=either(failed, outcome.failed))
            elif pipeline.after == "||":
                outcome = self._pipeline(pipeline, failed, stdin)
                outcome = outcome._replace(succeeded=either(succeeded, outcome.succeeded))
            else:
                outcome = self._pipeline(pipeline, either(*outcome), stdin)
        return outcome

    def _pipeline(self, pipeline: Pipeline, state: State, stdin: Input) -> Outcome:
        for node in pipeline.commands:
            outcome = self._node(node, state, stdin)
            stdin = self._output_of(node) or ANY
        if pipeline.timed or pipeline.commands[1:] or _may_be_in_background(node):
            # zsh runs the last command in the shell itself, and bash in a copy. To dash, `time` is
            # a program.
            return _regardless(state, *outcome)
        return Outcome(outcome.failed, outcome.succeeded) if pipeline.negated else outcome

    def _output_of(self, node: Node) -> Command | None:
        """The command that was just read, unless its errors are mixed into its output."""
        if not isinstance(node, Simple) or not self.commands[-1].words:
            return None
        for descriptor, operator, target in node.redirects:
            is_discarded = target == [Text("/dev/null", quoted=False)]
            if (descriptor == "2" or operator[0] == "&" or operator == ">&") and not is_discarded:
                return None
        return self.commands[-1]

    def _node(self, node: Node, state: State, stdin: Input) -> Outcome:
        if isinstance(node, Simple):
            return self._simple(node, state, stdin)
        stdin = _shared(stdin)
        match node:
            case Group(body, is_subshell):
                outcome = self.script(body, state, stdin)
                return _regardless(state) if is_subshell else outcome
            case If(condition, then, otherwise):
                succeeded, failed = self.script(condition, state, stdin)
                return _regardless(
                    *self.script(then, succeeded, stdin), *self.script(otherwise, failed, stdin)
                )
            case For():
                return _regardless(self._for(node, state, stdin))
            case While():
                return _regardless(self._repeated(partial(self._while, node, stdin), state))
            case Redirected(body, redirects, span):
                redirections, stdin = self._redirections(redirects, state, stdin)
                if redirections:
                    self._add(Command((), span, (), redirections, state.folders))
                succeeded, failed = self._node(body, state, stdin)
                return Outcome(succeeded, either(state, failed))

    def _for(self, loop: For, state: State, stdin: Input) -> State:
        def once(value: Word, before: State) -> State:
            if before.folders != start.folders:
                value = elsewhere(value)
            variable = _variable(loop.name, value, before)
            self._add(Command((), loop.span, (variable,), (), before.folders))
            return either(*self.script(loop.body, before.setting(variable), stdin))

        start, jumps = state, len(self._jumps)
        for word in self._arguments(loop.words, state, stdin):
            if word.is_glob or not all(unknown.quoted for unknown in word.unknowns):
                state = self._repeated(partial(once, _one_of(word, start)), state)
            else:
                state = either(once(word, state), *self._jumps[jumps:])
        return state

    def _while(self, loop: While, stdin: Input, state: State) -> State:
        state = either(*self.script(loop.condition, state, stdin))
        return either(state, *self.script(loop.body, state, stdin))

    def _repeated(self, once: Callable[[State], State], state: State) -> State:
        """Reads a loop's body again until what is known at its start holds for every round."""
        commands, jumps = len(self.commands), len(self._jumps)
        while (after := either(state, once(state), *self._jumps[jumps:])) != state:
            del self.commands[commands:]
            state = after
        return state

    def _simple(self, node: Simple, state: State, stdin: Input) -> Outcome:
        if not node.words or node.words[0] == (Text("export", quoted=False),):
            return _regardless(self._assignments(node, state, stdin))
        expanded = [self._arguments([word], state, stdin) for word in node.words]
        words = tuple(word for each in expanded for word in each)
        may_split = any(
            _may_split(word) and not expanding.is_one_argument(written)
            for written, each in zip(node.words, expanded, strict=True)
            for word in each
        )
        check_command(words or [Word("")], may_split=may_split)
        name = words[0].text
        redirections, given = self._redirections(node.redirects, state, stdin)
        inner = state
        for variable, pieces in node.assignments:
            value = self._value(pieces, either(state, inner), stdin)
            if (name, variable) == ("read", "IFS"):
                continue
            # A POSIX shell keeps a variable that comes before one of its special commands.
            if name in FOLLOWED or name in (":", "set", "times"):
                raise NotUnderstoodError(f"a variable before {name}")
            check_variable(variable, value)
            inner = inner.setting(Variable(variable, value, exported=True))
        variables = tuple(variable for variable in inner.variables if variable.exported)
        if name == "read":
            variables += tuple(_variable(each, ANY, state) for each in _names_read(words[1:]))
        given = (_shared(given) or ANY) if _PIPE in words else given
        command = Command(words, node.span, variables, redirections, state.folders, given)
        self._add(command)
        outcome = self._effect(command, state)
        return outcome._replace(failed=either(state, outcome.failed)) if node.redirects else outcome

    def _effect(self, command: Command, state: State) -> Outcome:
        name, arguments = command.words[0].text, command.words[1:]
        match name:
            case "cd":
                return Outcome(state.entering(self._folder(arguments, state)), state)
            case "exit" if len(arguments) < 2:
                return _regardless(state._replace(has_exited=True))
            case "break" | "continue":
                self._jumps.append(state)
            case "read":
                return _regardless(state.setting(*command.variables))
            case "unset":
                removed = (_variable(word.text, ANY, state) for word in arguments)
                return _regardless(state.setting(*removed))
            case "source" | ".":
                doubtful = (each._replace(value=vague(each.value)) for each in state.variables)
                return _regardless(state.setting(*doubtful))
            case "export":
                raise NotUnderstoodError("an unusual use of export")
        return Outcome(state, state)

    def _folder(self, arguments: tuple[Word, ...], state: State) -> Word:
        match arguments[1:] if arguments[:1] == (Word("--"),) else arguments:
            case []:
                return self._lookup(state, None, HOME)
            case [folder] if folder.text[:1] not in "-+":
                return folder
        raise NotUnderstoodError("a cd with an option, or not to one named folder")

    def _assignments(self, node: Simple, state: State, stdin: Input) -> State:
        if node.words and (node.assignments or node.redirects or not node.words[1:]):
            raise NotUnderstoodError("an unusual use of export")
        after = state
        variables = []
        for name, pieces in node.assignments:
            variables.append(_variable(name, self._value(pieces, after, stdin), after))
            after = after.setting(variables[-1])
        for word in node.words[1:]:
            name, pieces = assignment(word) or _exported_as_it_is(word)
            # Shells differ on whether a value sees the names before it.
            value = self._value(pieces, either(state, after), stdin)
            variables.append(_variable(name, value, after)._replace(exported=True))
            after = after.setting(variables[-1])
        self._add(Command((), node.span, tuple(variables), (), state.folders))
        return after

    def _redirections(
        self, redirects: Iterable[Redirect], state: State, stdin: Input
    ) -> tuple[tuple[Redirection, ...], Input]:
        """zsh joins several inputs, where bash takes the last."""
        redirections = []
        given = stdin
        for redirect in redirects:
            if redirect.operator in ("<<", "<<<"):
                text = self._value(tuple(redirect.target), state, given)
                ending = "\n" if redirect.operator == "<<<" else ""
                text = text._replace(text=text.text + ending)
                given = vague(text, other) if (other := _shared(given)) else text
                continue
            match self._arguments([tuple(redirect.target)], state, given):
                case [target] if target.one_match or not target.is_glob:
                    if mode := self._mode(redirect, target):
                        redirections.append(Redirection(mode, target))
                case _:
                    raise NotUnderstoodError("a redirection that is not to one named file")
            if redirect.operator == "<" and (given or target.text != "/dev/null"):
                given = _shared(given) or ANY
        return tuple(redirections), given

    def _mode(self, redirect: Redirect, target: Word) -> Literal["read", "write", "append"] | None:
        descriptor, operator, pieces = redirect
        if operator == ">&":
            if pieces in ([Text("1", False)], [Text("2", False)], [Text("-", False)]):
                return None
            # bash expands the name of this file a second time, and `>&p` is zsh's coprocess.
            if descriptor or not re.fullmatch(r"(?![0-9p]+$)[\w./][\w./-]*\w", target.text):
                raise NotUnderstoodError("an unusual redirection")
        if target.text.startswith(("/dev/tcp/", "/dev/udp/")):
            raise NotUnderstoodError("a redirection to the network")
        if target.text == "/dev/null" or (operator == "<" and target == _PIPE):
            return None
        if operator == "<":
            return "read"
        if target.text in _STREAMS:
            self.reopens_output |= not operator.endswith(">>")
            return None
        self.appends |= operator.endswith(">>")
        return "append" if operator.endswith(">>") else "write"

    def _arguments(self, words: Iterable[Pieces], state: State, stdin: Input) -> list[Word]:
        lookup = partial(self._lookup, state, stdin)
        return [self._spend(each) for word in words for each in expanding.arguments(word, lookup)]

    def _value(self, word: Pieces, state: State, stdin: Input) -> Word:
        return self._spend(expanding.value(word, partial(self._lookup, state, stdin)))

    def _lookup(self, state: State, stdin: Input, piece: Parameter | Substitution) -> Word:
        if isinstance(piece, Substitution):
            self.script(piece.body, state, _shared(stdin))
            if piece.is_file:
                return _PIPE
            command = None if piece.body[1:] else self._output_of(piece.body[0].commands[-1])
            return Word(UNKNOWN, unknowns=(Unknown(quoted=True, command=command),))
        if piece == HOME and state.get("HOME"):
            raise NotUnderstoodError("a ~ or a bare cd after a change to HOME")
        if piece.name in ("HOME", HOME.name) and not state.get("HOME"):
            value = self._home
        elif piece.name in "0123456789@*_" or piece.gives == "other":
            value = ANY  # `$1` is an argument of `bash -c`, and `$_` one of the command before.
        else:
            value = state.value_of(piece.name)
        return value if piece.gives == "value" else vague(value)

    def _add(self, command: Command) -> None:
        self._steps += 1
        if self._steps > MOST_COMMANDS:
            raise NotUnderstoodError(f"more than {MOST_COMMANDS} commands, counting loops' rounds")
        words = [*command.words, *(word for way in command.folders for word in way)]
        words += [each.value for each in command.variables]
        words += [each.target for each in command.redirections]
        size = sum(map(self._size_of, words)) + self._size_of(command.stdin)
        self._sizes[id(command)] = size
        self.commands.append(self._spend(command))

    def _size_of(self, value: Input) -> int:
        """With the commands within it, which can double with each variable."""
        if isinstance(value, Word):
            inner = sum(self._size_of(unknown.command) for unknown in value.unknowns)
            return _WORD_SIZE + len(value.text) + inner
        return self._sizes[id(value)] if value else 0

    def _spend(self, value: _Sized) -> _Sized:
        self._size += self._size_of(value)
        if self._size > _MOST_SIZE:
            raise NotUnderstoodError("a line that expands to too much text")
        return value


def _regardless(*states: State) -> Outcome:
    state = either(*states)
    return Outcome(state, state)


def _may_be_in_background(node: Node) -> bool:
    """dash takes `&>` for `&` and `>`."""
    redirects = node.redirects if isinstance(node, Simple | Redirected) else ()
    return any(redirect.operator.startswith("&") for redirect in redirects)


def _shared(stdin: Input) -> Word | None:
    """Input of which another command may take a part."""
    return vague(stdin) if isinstance(stdin, Word) else stdin and ANY


def _one_of(word: Word, state: State) -> Word:
    """A loop's variable, where the word makes any number of rounds."""
    if word.text == UNKNOWN:
        return word
    match = word._replace(one_match=True)
    # Two loops over one glob are not at the same match.
    is_taken = any(variable.value == match for variable in state.variables)
    return vague(word) if word.unknowns or word.unquoted or is_taken else match


def _variable(name: str, value: Word, state: State) -> Variable:
    check_variable(name, value)
    before = state.get(name)
    return Variable(name, value, name in _ALWAYS_EXPORTED or bool(before and before.exported))


def _may_split(word: Word) -> bool:
    if word.is_glob:
        return word.unquoted or not word.one_match
    return not all(unknown.quoted for unknown in word.unknowns) and not is_number(word)


def _exported_as_it_is(word: Pieces) -> tuple[str, Pieces]:
    match word:
        case [Text(name)] if name.isidentifier():
            return name, (Parameter(name, quoted=True),)
    raise NotUnderstoodError("an unusual use of export")


def _names_read(arguments: tuple[Word, ...]) -> list[str]:
    texts = [word.text for word in arguments]
    for option in (["-r"], ["-d", ""]):
        if texts[: len(option)] == option:
            del texts[: len(option)]
    if any(text.startswith("-") for text in texts):
        raise NotUnderstoodError("an unusual use of read")
    return texts or ["REPLY"]
