"""From a command's words to its arguments: globs, folders, and what substitutions can print."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ace_hitl.policy.judge.earlier import Earlier
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.programs.behaviour import DIGITS, FOUND, Behaviour, PathUse
from ace_hitl.policy.programs.table import behaviour_of
from ace_hitl.policy.shell.syntax import UNKNOWN, Command, Unknown, Word

# Any other may hold a token.
_PUBLIC_VARIABLES = (
    *("PATH", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "OSTYPE", "HOSTNAME", "EDITOR", "CI"),
    *("TMPDIR", "OLDPWD", "GOPATH", "GOROOT", "VIRTUAL_ENV", "NODE_ENV", "IN_NIX_SHELL"),
    *("PYTHONPATH", "NODE_PATH", "NIX_PATH", "CARGO_HOME", "RUSTUP_HOME", "CARGO_TARGET_DIR"),
    *("LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "CONDA_PREFIX", "NVM_DIR", "JAVA_HOME", "RUST_LOG"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "DISPLAY"),
)
_NAME = f"_{UNKNOWN}"


class UnclearError(Exception):
    """Its text completes a sentence about the command."""


class Arguments(NamedTuple):
    """`found` has the paths that a `FOUND` stands for."""

    words: tuple[str, ...]
    found: tuple[PathUse, ...] | None


class Expansion:
    """For one line, which starts in `cwd`. A glob is expanded only where it `may_list`."""

    def __init__(
        self, place: Place, cwd: str, may_list: Callable[[str, str], bool], earlier: Earlier
    ):
        self._place, self._start, self._may_list = place, cwd, may_list
        self._earlier = earlier

    def folders(self, command: Command) -> list[str]:
        return list(dict.fromkeys(map(self._after, command.folders)))

    def _after(self, targets: Sequence[Word]) -> str:
        path = cwd = self._start
        for target in targets:
            text = self.text(target, cwd)
            if target.is_glob or UNKNOWN in text or FOUND in text:
                raise UnclearError("runs in a folder that is not known yet")
            path = os.path.join(path, text)
            cwd, as_the_shell_goes, _ = self._place.spellings("/", path)
            if cwd != as_the_shell_goes:
                raise UnclearError("follows a .. after a link, so it may run in two places")
        return cwd

    def text(self, word: Word, cwd: str) -> str:
        """With a stand-in for each part that is known only when the line runs."""
        first, *rest = word.text.split(UNKNOWN)
        values = (self._value(unknown, cwd) for unknown in word.unknowns)
        return first + "".join(value + text for value, text in zip(values, rest, strict=True))

    def check_input(self, command: Command) -> None:
        if isinstance(command.stdin, Word) and command.stdin.unknowns:
            self.text(command.stdin, self._start)

    def _value(self, unknown: Unknown, cwd: str) -> str:
        value = UNKNOWN
        for held in unknown.may_hold:
            self._value(Unknown(quoted=True, variable=held), cwd)
        if name := unknown.variable:
            if name in ("?", "#", "$", "RANDOM", "SECONDS", "UID", "PPID"):
                value = DIGITS
            elif name == "PWD":
                value = cwd
            elif name == "TMPDIR" and self._place.sees_files:
                value = os.environ.get(name) or UNKNOWN
            elif name not in _PUBLIC_VARIABLES:
                raise UnclearError(f"uses ${name}, which may hold a credential")
        elif unknown.command and (source := self._source(unknown.command)):
            does, folder = source
            top = self._place.repository_of(folder)
            printed = {"digits": DIGITS, "name": _NAME, "folder": folder, "top": top}
            value = printed.get(does.prints or "") or UNKNOWN
        # The shell would split it, or take it for a glob.
        return UNKNOWN if not unknown.quoted and re.search(r"[\s*?\[]", value) else value

    def _source(self, command: Command) -> tuple[Behaviour, str] | None:
        """The command that makes the output, before any that only pick lines of it."""
        folders = self.folders(command)
        if folders[1:] or any(word.unknowns for word in command.words):
            return None
        does = behaviour_of([word.text for word in command.words]) if command.words else None
        if not does or does.folders or does.kind != "reads":
            return None
        if does.prints != "input":
            return does, folders[0]
        if does.paths or command.redirections or not isinstance(command.stdin, Command):
            return None
        return self._source(command.stdin)

    def paths_from(self, given: Command | Word | None, cwd: str) -> tuple[PathUse, ...] | None:
        """Where the paths lie that a command prints. None if it may print anything."""
        source = self._source(given) if isinstance(given, Command) else None
        if not source or source[0].prints != "paths" or source[1] != cwd:
            return None
        paths = source[0].paths
        return None if any(set(used.path) & set("*?[") for used in paths) else paths

    def rounds(self, command: Command, cwd: str) -> Iterator[Command]:
        """In a loop over a glob, the command as it runs for each match."""
        words = (*command.words, *(each.target for each in command.redirections))
        variables = list(dict.fromkeys(w._replace(unquoted=False) for w in words if w.one_match))
        if variables[1:]:
            raise UnclearError("is in two loops over globs")
        if not variables:
            yield command
            return
        pattern = variables[0].text
        for text in self.arguments(variables, cwd).words:
            # A glob with no match stays as it is, the second time too.
            is_plain = not re.search(r"[\s\[\\(]" if text == pattern else r"[\s*?\[\\(]", text)
            split = Word(text) if is_plain else Word(UNKNOWN, unknowns=(Unknown(quoted=False),))
            match = {variables[0]: Word(text), variables[0]._replace(unquoted=True): split}
            yield command._replace(
                words=tuple(match.get(word, word) for word in command.words),
                redirections=tuple(
                    each._replace(target=match.get(each.target, each.target))
                    for each in command.redirections
                ),
            )

    def arguments(self, words: Sequence[Word], cwd: str) -> Arguments:
        texts: list[str] = []
        found: tuple[PathUse, ...] | None = None
        for word in words:
            [only] = word.unknowns if word.text == UNKNOWN else [None]
            if only and (paths := self.paths_from(only.command, cwd)):
                texts.append(FOUND)
                found = (*(found or ()), *paths)
                continue
            text = self.text(word, cwd)
            if word.is_glob and UNKNOWN not in text:
                folder = os.path.dirname(re.split(r"[*?\[]", text)[0]) or "."
                texts += self._matches(cwd, text) if self._may_list(cwd, folder) else [text]
                continue
            values = (self._value(each, cwd) for each in word.unknowns if not each.quoted)
            texts += [text, UNKNOWN] if UNKNOWN in values else [text]
        return Arguments(tuple(texts), found)

    def _matches(self, cwd: str, pattern: str) -> list[str]:
        # An older bash matches `..` with `.*`.
        if re.search(r"(^|/)\.(\*+|\?|\[[^/]*\]\**)(/|$)|[*?\[].*/\.\.(/|$)", pattern):
            raise UnclearError("has a glob that may climb out of its folder")
        if not self._place.sees_files:
            if self._place.is_only_judge:
                raise UnclearError("has a glob, whose matches cannot be seen from here")
            return [pattern]
        from ace_hitl.policy.judge import contents

        try:
            return contents.matches(cwd, pattern, self._earlier.arrived)
        except contents.TooManyError:
            raise UnclearError("has a glob that reaches too many files to check") from None
