"""From the rulings on an action's command, tool and paths to one verdict. Nothing is logged.

Each command of a command line needs a rule of its own.
"""

import re
import shlex
from collections.abc import Iterable, Iterator

from ace_hitl.model.programs import FILE_MOVERS, is_runner, may_ride, name_of
from ace_hitl.model.rules import Rule, RuleKind, RuleSet
from ace_hitl.model.text import one_line
from ace_hitl.model.trust import ADVICE
from ace_hitl.model.values import RISKS, Action
from ace_hitl.model.verdicts import Ruling, Verdict
from ace_hitl.policy.matching import (
    covers,
    decided_by,
    denies,
    matches_name,
    may_be_denied_by,
    may_deny,
    must_ask,
    parts_of,
    starts,
    words_of,
)
from ace_hitl.policy.places import Place
from ace_hitl.policy.shell.loose import possible_commands
from ace_hitl.policy.shell.plain import Part, UnreadError, Words, read_line

_SUBJECT_LENGTH = 100
_MOST_JOINED_OPTIONS = 16


def judge(policy: RuleSet, place: Place, action: Action) -> Verdict:
    verdict = _by_rules(policy, place, action)
    if verdict.decision == "deny":
        return verdict
    if policy.faults:
        return verdict._replace(notice=verdict.reason)
    removed = tuple(rule for rule in policy.untrusted if rule.decision == "deny")
    if removed and verdict.decision == "allow":
        before = _by_rules(policy._replace(rules=(*policy.rules, *removed)), place, action)
        if before.decision != "allow":
            rules = _rules(part for part in before.parts if part.decision != "allow")
            said = f"The deny rule `{rules}` was removed, and that change is not trusted."
            return _for_want_of_trust(verdict, said)
    waiting = tuple(rule for rule in policy.untrusted if rule.decision == "allow")
    if verdict.decision == "allow" or not (waiting or policy.untrusted_max_risk):
        return verdict
    risk = policy.untrusted_max_risk or policy.max_risk
    trusting = policy._replace(rules=(*policy.rules, *waiting), max_risk=risk)
    if _by_rules(trusting, place, action).decision == "allow":
        return _for_want_of_trust(verdict, "The project's policy allows it, but is not trusted.")
    said = f"{verdict.reason} The project's policy also has rules that are not trusted."
    return _for_want_of_trust(verdict, said)


def _for_want_of_trust(verdict: Verdict, reason: str) -> Verdict:
    notice = f"{reason} {ADVICE}"
    return Verdict("ask", notice, parts=verdict.parts, notice=notice)


def _by_rules(policy: RuleSet, place: Place, action: Action) -> Verdict:
    parts = tuple(_findings(policy, place, action))
    if denied := [part for part in parts if part.decision == "deny"]:
        return Verdict("deny", f"Denied by {_rules(denied)}.", _rules(denied), parts=parts)
    if reason := _against_all(policy, action):
        return Verdict("ask", reason, parts=parts)
    if asked := next((part for part in parts if part.decision == "ask"), None):
        subject = one_line(asked.subject)
        subject = subject[:_SUBJECT_LENGTH] + "…" * (len(subject) > _SUBJECT_LENGTH)
        return Verdict("ask", f"`{subject}` {asked.reason}.", parts=parts)
    return Verdict("allow", f"Allowed by {_rules(parts)}.", _rules(parts), parts=parts)


def _rules(parts: Iterable[Ruling]) -> str:
    return ", ".join(dict.fromkeys(part.rule or "" for part in parts))


def always_asks(action: Action) -> str | None:
    """Why no rule can allow it, in any policy."""
    if action.unsandboxed:
        return "A request to leave the sandbox always asks."
    if action.deletes:
        return "A change that deletes, renames or empties a file always asks."
    return "Critical risk always asks." if action.risk == "critical" else None


def _against_all(policy: RuleSet, action: Action) -> str | None:
    if policy.faults:
        return f"A broken policy allows nothing. {policy.faults[0]}"
    if reason := always_asks(action):
        return reason
    if policy.rules and RISKS.index(action.risk) > RISKS.index(policy.max_risk):
        return f"Its risk is {action.risk}, and the policy's max_risk is {policy.max_risk}."
    return None


def paths_of(place: Place, action: Action) -> list[tuple[RuleKind, str, list[str]]]:
    """Each path's use, its text, and where it leads."""
    cwd = action.cwd or place.top
    uses: list[tuple[RuleKind, str, str]] = [("read", cwd, path) for path in action.reads]
    uses += [("write", cwd, path) for path in action.writes]
    uses += [("write", place.top, target.path) for target in action.targets]
    return [(kind, path, place.spellings(start, path)) for kind, start, path in uses]


def _findings(policy: RuleSet, place: Place, action: Action) -> Iterator[Ruling]:
    paths, by_tool = paths_of(place, action), None
    if (tool := action.tool) is not None:
        name = tool.strip().casefold()
        denying = [r for r in policy.of("deny", "tool") if matches_name(r.text.casefold(), name)]
        by_tool = next((r for r in policy.of("allow", "tool") if matches_name(r.text, tool)), None)
        if denying:
            yield decided_by(tool, denying[0])
        elif action.command is None and not paths:
            yield decided_by(tool, by_tool) if by_tool else must_ask(tool)
    if action.command is not None:
        yield from _judge_line(policy, place, action.command, action.cwd or place.top)
    for kind, path, spellings in paths:
        yield _of_path(policy, place, kind, f"{kind} {path}", spellings, by_tool)


def _of_path(
    policy: RuleSet, place: Place, kind: str, subject: str, leads: list[str], by_tool: Rule | None
) -> Ruling:
    denials = {place.denial(rule, leads): rule for rule in reversed(policy.of("deny", kind))}
    if "deny" in denials:
        return decided_by(subject, denials["deny"])
    if "ask" in denials:
        return may_be_denied_by(subject, denials["ask"])
    if objection := place.objection(kind, leads):
        return must_ask(subject, objection)
    path = str(place.below_top(leads[0]))
    rule = next((r for r in policy.of("allow", kind) if covers(r.text, path)), by_tool)
    return decided_by(subject, rule) if rule else must_ask(subject)


def _judge_line(policy: RuleSet, place: Place, line: str, cwd: str) -> list[Ruling]:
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
