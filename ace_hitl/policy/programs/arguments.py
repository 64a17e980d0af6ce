"""Splits a program's words into options and operands, as the program itself would."""

from collections.abc import Sequence
from typing import NamedTuple

from ace_hitl.policy.programs.entries import Entry, as_list, has_style
from ace_hitl.policy.shell.syntax import UNKNOWN


class Argument(NamedTuple):
    """`end` counts the command's words up to and with this one."""

    text: str
    end: int


class Option(NamedTuple):
    """`effect` is None for one that the table does not list. `is_guess` marks an abbreviation."""

    name: str
    values: tuple[str, ...]
    end: int
    effect: Entry | None
    is_guess: bool = False


class Arguments:
    """Those from `start` on. `dashes` is how many operands came before a `--`."""

    def __init__(self, words: Sequence[str], start: int, entry: Entry, *, ordered: bool) -> None:
        self.options: list[Option] = []
        self.operands: list[Argument] = []
        self.dashes: int | None = None
        self._words, self._at, self._entry = words, start, entry
        self._listed: dict[str, Entry] = entry["options"]
        ended = has_style(entry, "plain")
        while self._at < len(words):
            word = words[self._at]
            self._at += 1
            if not ended and word == "--":
                ended, self.dashes = True, len(self.operands)
            elif not ended and self._take_option(word):
                if "launch" in as_list((self.options[-1].effect or {}).get("value", [])):
                    return
            else:
                self.operands.append(Argument(word, self._at))
                ended = ended or ordered

    def _take_option(self, word: str) -> bool:
        if word[:1] == "+" and "+NAME" in self._listed and not self.operands and _is_name(word[1:]):
            self.options.append(Option("+NAME", (), self._at, self._listed["+NAME"]))
        elif word[:1] == UNKNOWN and not has_style(self._entry, "inert"):
            self.options.append(Option(word, (), self._at, None))
        elif word[:1] != "-" or word == "-":
            return False
        elif word[1:].isdecimal() and "-NUM" in self._listed:
            self.options.append(Option("-NUM", (), self._at, self._listed["-NUM"]))
        elif word[1] == "-" or has_style(self._entry, "go") or word in self._listed:
            name, equals, value = word.partition("=")
            self._take_long(name, value if equals else None)
        else:
            self._take_cluster(word)
        return True

    def _take_long(self, name: str, value: str | None) -> None:
        if has_style(self._entry, "go") and name not in self._listed:
            other = name[1:] if name.startswith("--") else "-" + name
            name = other if other in self._listed else name
        if name in self._listed:
            self._add(name, value)
            return
        meant = [other for other in self._listed if _may_mean(name, other)]
        guesses = [other for other in meant if self._listed[other] not in ({}, {"value": "text"})]
        self.options.append(Option(name, () if value is None else (value,), self._at, None))
        at = self._at
        for guess in guesses:
            self._add(guess, value, is_guess=True)
            self._at = at  # If the guess is wrong, the next word is not its value.

    def _take_cluster(self, word: str) -> None:
        for at in range(1, len(word)):
            name, rest = "-" + word[at], word[at + 1 :]
            effect = self._listed.get(name)
            if effect is None:
                self.options.append(Option(name, (rest,) if rest else (), self._at, None))
            elif "value" not in effect:
                self._add(name, None)
            else:
                if has_style(self._entry, "equals") and rest.startswith("="):
                    self._add(name, rest[1:])
                elif rest and not rest.strip(UNKNOWN):  # If empty, it takes the next word.
                    self.options.append(Option(name + rest, (), self._at, None))
                else:
                    self._add(name, rest or None)
                return

    def _add(self, name: str, attached: str | None, *, is_guess: bool = False) -> None:
        effect = self._listed[name]
        values = [] if attached is None else [attached]
        wanted = 0 if "attached" in effect else len(as_list(effect.get("value", [])))
        # An unlisted option just before may have taken this one as its value.
        in_doubt = bool(self.options) and self.options[-1].effect is None
        in_doubt |= has_style(self._entry, "passes")
        in_doubt = in_doubt or has_style(self._entry, "yargs")
        for word in self._words[self._at : self._at + max(wanted - len(values), 0)]:
            if in_doubt and word.startswith(("-", UNKNOWN)):
                break
            values.append(word)
            self._at += 1
        # Outside GNU's style, a switch that means nothing to us may be given as `--cache=false`.
        is_switch = not effect and attached in ("true", "false") and self._takes_booleans()
        if attached is not None and "value" not in effect and not is_switch:
            # `--dry-run=false` undoes what the flag would mean.
            self.options.append(Option(name, (attached,), self._at, None))
        self.options.append(Option(name, tuple(values), self._at, effect, is_guess))

    def _takes_booleans(self) -> bool:
        return "reader" not in self._entry and any(
            has_style(self._entry, style) for style in ("go", "equals", "yargs")
        )


def _is_name(text: str) -> bool:
    return all(char.isalnum() or char in "_.-" for char in text)


def _may_mean(given: str, listed: str) -> bool:
    """Parsers take abbreviations, and `--updateSnapshot` or `--update_snapshot.x` as well."""
    short, full = (name.replace("-", "").replace("_", "").lower() for name in (given, listed))
    return len(listed) > 2 and bool(short) and full.startswith(short.partition(".")[0])
