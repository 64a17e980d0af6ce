"""Judges a command line: each of its commands needs a rule of its own."""

import re
import shlex

from ace_hitl.model.programs import FILE_MOVERS, is_runner, may_ride, name_of
from ace_hitl.model.rules import Rule, RuleSet
from ace_hitl.model.verdicts import Ruling
from ace_hitl.policy.matching import (
    decided_by,
    denies,
    may_be_denied_by,
    may_deny,
    must_ask,
    parts_of,
    starts,
    words_of,
)
from ace_hitl.policy.places import Place
from ace_hitl.policy.shell import Part, UnreadError, Words, possible_commands, read_line

_MOST_JOINED_OPTIONS = 16


def judge_line(policy: RuleSet, place: Place, line: str, cwd: str) -> list[Ruling]:
    try:
        parts = read_line(line)
    except UnreadError as error:
        return _denials(policy, line) or [must_ask(line, f"has {error}, which no rule can allow")]
    return _Line(policy, place, parts, cwd).rulings()


def _denials(policy: RuleSet, line: str) -> list[Ruling]:
    rules = policy.of("deny", "command")
    return [
        decided_by(shlex.join(words), rule)
        for words in (dict.fromkeys(possible_commands(line)) if rules else ())
        for rule in rules
        if denies(words_of(rule), words)
    ]


class _Line:
    def __init__(self, policy: RuleSet, place: Place, parts: tuple[Part, ...], cwd: str):
        self._policy, self._place, self._parts = policy, place, parts
        self._folder = place.below_top(cwd)
        # A `cd` may fail or be skipped, so what follows it may run in either folder.
        self._cwds = [cwd]
        self._allowing = policy.of("allow", "command")

    def rulings(self) -> list[Ruling]:
        whole, found = self._exact(self._parts), []
        for part in self._parts:
            denials = _denials(self._policy, part.text)
            found.append(
                denials[0]._replace(subject=part.text) if denials else self._of(part, whole)
            )
            if part.words[0] == "cd":
                self._cwds[1:] = self._place.spellings(self._cwds[0], part.words[-1])[:1]
        return found

    def _exact(self, parts: tuple[Part, ...]) -> Rule | None:
        here = (rule for rule in self._allowing if rule.exact_in and rule.exact_in == self._folder)
        return next((rule for rule in here if parts_of(rule.text) == parts), None)

    def _of(self, part: Part, exact: Rule | None) -> Ruling:
        if self._folder is None:
            return must_ask(part.text, "would run outside the worktree")
        if not (exact or self._cwds[1:] or part.after == "|" or part.words[0] == "cd"):
            exact = self._exact((Part(part.words),))
        prefixes = (r for r in self._allowing if not r.exact_in and starts(part.words, words_of(r)))
        rule = exact or max(prefixes, key=lambda rule: len(words_of(rule)), default=None)
        named = len(words_of(rule)) if rule and not exact else len(part.words)
        if denial := self._possible_denial(part.words, named) or self._denied_path(part.words[1:]):
            return may_be_denied_by(part.text, denial)
        if rule is None:
            return must_ask(part.text)
        if objection := not exact and self._against_prefix(part, named):
            return must_ask(part.text, objection)
        if self._names_guarded(part.words):
            return must_ask(part.text, "names a part of git, of ace-hitl or of an agent's settings")
        return decided_by(part.text, rule)

    def _names_guarded(self, words: Words) -> bool:
        """The top holds all that is guarded, yet `git add .` and `pytest .` must not ask."""
        place, moves_files = self._place, name_of(words[0]) in FILE_MOVERS
        return any(
            place.is_guarded(path)
            or (place.holds_guarded(path) and (moves_files or not place.holds_top(path)))
            for path in self._paths(words[1:])
        )

    def _possible_denial(self, words: Words, named: int) -> Rule | None:
        """Any program may turn out to run a word that its rule does not name."""
        if is_runner(words):
            words, named = tuple(re.findall(r"""[^\s;&|()<>'",\[\]]+""", " ".join(words))), 1
        for rule in self._policy.of("deny", "command"):
            if any(may_deny(words_of(rule), words[at:]) for at in (0, *range(named, len(words)))):
                return rule
        return None

    def _paths(self, words: Words) -> list[str]:
        """Where the words lead if they are paths, as in `x`, `--out=x`, `-ox` and `-vox`."""
        texts = {text for word in words for text in (word, word.partition("=")[2])}
        for word in words:
            if letters := re.match(r"-\w+", word):
                ends = (*range(2, min(letters.end(), _MOST_JOINED_OPTIONS)), letters.end())
                texts |= {word[end:] for end in ends}
        spellings = self._place.spellings
        return [
            path for cwd in self._cwds for text in texts - {""} for path in spellings(cwd, text)
        ]

    def _denied_path(self, words: Words) -> Rule | None:
        rules = self._policy.of("deny", "read", "write")
        paths = list(filter(self._place.may_exist, set(self._paths(words)))) if rules else []
        denied = (r for r in rules for path in paths if self._place.denial(r, [path]) == "deny")
        return next(denied, None)

    def _against_prefix(self, part: Part, named: int) -> str | None:
        words = part.words
        if words[0] == "cd":
            return self._against_cd(words)
        if may_ride(words, named):
            return None
        if part.after == "|":
            return "may run what is piped into it, so only an exact rule for the line allows it"
        if named < len(words):
            return "can run or permit other commands, so its rule must name every word"
        return None

    def _against_cd(self, words: Words) -> str | None:
        if self._cwds[1:]:
            return "is a second cd"
        if len(words) != 2 or words[1][:1] in "-+" or ".." in words[1].split("/"):
            return "is not a plain cd to a folder below"
        if self._place.below_top(self._place.spellings(self._cwds[0], words[1])[0]) is None:
            return "leaves the worktree"
        return None
