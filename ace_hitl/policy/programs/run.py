"""What is known so far about one run of a program. Nothing that is learned makes it safer."""

from collections.abc import Sequence
from typing import Any, get_args

from ace_hitl.policy.programs.arguments import Argument, Option
from ace_hitl.policy.programs.behaviour import FOUND, Behaviour, Inner, Kind, PathUse, Search, Use
from ace_hitl.policy.programs.entries import entry_of, has_entry, has_style
from ace_hitl.policy.shell.syntax import UNKNOWN

KINDS: tuple[Kind, ...] = get_args(Kind)
OFFERED = KINDS[: KINDS.index("unknown")]


def is_literal(text: str) -> bool:
    return UNKNOWN not in text and FOUND not in text


def shown(text: str) -> str:
    text = " ".join(text.replace(UNKNOWN, "…").replace(FOUND, "…").split())
    return text if len(text) <= 60 else text[:59] + "…"


def listed(texts: Sequence[str]) -> str:
    if set(texts) == {FOUND}:
        return "what is found"
    more = f" and {len(texts) - 3} more" if len(texts) > 3 else ""
    return ", ".join(map(shown, texts[:3])) + more


class Run:
    """`options`, `operands` and `dashes` are those of the last subcommand, for its reader."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.kind: Kind = "reads"
        self.stake = ""
        self.besides = ""
        self.is_aimed = False
        self.named = 1
        self.rule = list(words[:1])
        self.is_offered = True
        self.paths: list[PathUse] = []
        self.inner: list[Inner] = []
        self.script: str | None = None
        self.means: list[str] = []
        self.folders: list[str] = []
        self.prints: Any = None
        self.launched: list[tuple[str, ...]] = []
        self.search: Search | None = None
        self.options: list[Option] = []
        self.operands: list[Argument] = []
        self.dashes: int | None = None

    def worsen(self, kind: Kind, stake: str = "", end: int | None = None) -> None:
        """A rule must name the words up to `end`, by default all of them."""
        if KINDS.index(kind) > KINDS.index(self.kind) or (kind == self.kind and not self.stake):
            self.kind, self.stake = kind, stake
        self.named = max(self.named, len(self.words) if end is None else end)

    def needs_exact_rule(self) -> None:
        self.named = len(self.words) + 1

    def not_literal(self, what: str) -> None:
        self.worsen("unknown", f"has {what} that is known only when it runs")
        self.needs_exact_rule()

    def use(self, use: Use, path: str, search: Search | None = None) -> None:
        if path:
            self.paths.append(PathUse(use, path, search))

    def mention(self, word: str) -> None:
        """Each part of the word that a program might take for a path."""
        value = word.partition("=")[2]
        if word.startswith("--"):
            word = ""
        elif word.startswith("-"):
            word = word[2:]
        for path in dict.fromkeys((word, value, word.removeprefix("@"), value.removeprefix("@"))):
            self.use("mentions", path)

    def runs(self, command: Inner) -> None:
        self.inner.append(command)
        self.is_offered = False
        name = command.words[0]
        # Behind `command` or `time` these still act on the shell, unseen by the line's reader.
        if has_entry(name) and has_style(entry_of(name), "shell"):
            self.worsen("unknown", "changes the shell")

    def given(self, names: str) -> list[Option]:
        return [option for option in self.options if option.name in names.split()]

    def values(self, names: str) -> list[Argument]:
        return [Argument(text, found.end) for found in self.given(names) for text in found.values]

    def behaviour(self) -> Behaviour:
        is_offered = self.is_offered and self.kind in OFFERED and all(map(is_literal, self.rule))
        is_as_listed = self.prints != ("input" if self.paths else "paths")
        return Behaviour(
            self.kind,
            self.stake,
            self.named,
            tuple(self.rule) if is_offered else (),
            tuple(dict.fromkeys(self.paths)),
            tuple(self.inner),
            self.script,
            tuple(dict.fromkeys(self.means)),
            tuple(self.folders),
            self.prints if is_as_listed else None,
            tuple(self.launched),
            besides=self.besides,
            is_aimed=self.is_aimed or self._has_target(),
        )

    def _has_target(self) -> bool:
        if self.kind == "outward":
            return any(set(operand.text) & set(":@") for operand in self.operands)
        return self.kind == "destroys" and bool(self.operands)
