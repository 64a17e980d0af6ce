"""Carries agent-intercom's settings over. No rule made here allows what its source did not."""

import json
import os
import re
from typing import Any, NamedTuple

from ace_hitl.model.rules import Rule, RuleKind
from ace_hitl.policy.imports.conversion import Conversion

_COMMAND_KEYS = ("chat.tools.terminal.autoApprove", "auto_approve_commands", "commands")
KEYS = (*_COMMAND_KEYS, "enabled", "risk_level_threshold", "tools", "file_patterns")
_CHANGE_TOOLS = ("check_clearance", "check_diff")
_NOT_WORDS = "it is more than literal words, (a|b) and free arguments"
_UNUSED = {
    "log_auto_approved": "every automatic decision is always logged",
    "summary_interval_seconds": "there are no summaries; see ace-hitl log",
}
_MOST = 200
_LITERAL = re.compile(r"(\\s[+]?| \+)|\\([^\w\s])|([^\\.*+?^$|()\[\]{}])")
_SPACE, _ANYTHING = r"(?:\\s\+?|\ )", r"(?:\.|\[\^(?:[;|&`$<>()]|\\[nr$|])+\])\*"
_GROUP = r"\((?:[^()]|" * 3 + r"\([^()]*\)" + r")*\)" * 3  # With groups inside it.
# Each of these lets the bare command pass, and the command with any plain arguments.
_ANY_ARGUMENTS = re.compile(
    rf"""(?: \((?:\?:)?{_SPACE}{_ANYTHING}\)\? (?P<more>(?:{_GROUP}[*?])*) \$?
           | (?:\\b)? (?:{_ANYTHING}\$?)?
           | \((?:\?:)?(?:{_SPACE}\|\$|\$\|{_SPACE})\) (?:{_ANYTHING}\$?)? )""",
    re.VERBOSE,
)


class IntercomSettings(Conversion):
    def __init__(self, settings: dict[str, Any], top: str):
        super().__init__()
        self._top = top
        self._lost_denials: list[str] = []
        enabled = settings.pop("enabled", False) is True
        threshold = settings.pop("risk_level_threshold", "low")
        self.allows_high_risk = enabled and threshold in ("high", "critical")
        if threshold not in ("low", "high"):
            self.skip(f"risk_level_threshold: {threshold}", "only low and high can be allowed")
        for key, value in settings.items():
            self._take(key, value)
        for rule in [rule for rule in self.rules if rule.decision == "allow"]:
            if reason := self._held_back(rule) if enabled else "`enabled` is not true":
                self.rules.remove(rule)
                self.skip(rule.name, reason)

    def _held_back(self, rule: Rule) -> str | None:
        for pattern in self._lost_denials if rule.kind == "command" else ():
            if rule.text.split()[0] in re.findall(r"[\w-]+", re.sub(r"\\\w", " ", pattern)):
                return f"it may allow what {pattern} forbids"
        return None

    def _take(self, key: str, value: Any) -> None:
        if key in _COMMAND_KEYS and isinstance(value, dict):
            for pattern, said in value.items():
                self._command(pattern, said.get("approve") if isinstance(said, dict) else said)
        elif key in _COMMAND_KEYS:
            for pattern in self._texts(key, value):
                self._command(pattern, True)
        elif key == "tools":
            for name in self._texts(key, value):
                self._tool(name)
        elif key == "file_patterns" and isinstance(value, dict):
            for use, globs in value.items():
                self._globs(use, globs)
        else:
            self.skip(key, _UNUSED.get(key, "agent-intercom has no such setting in this form"))

    def _texts(self, key: str, value: Any) -> list[str]:
        items = value if isinstance(value, list) else []
        for odd in [i for i in items if not isinstance(i, str)] if items is value else [value]:
            self.skip(f"{key}: {json.dumps(odd)}", "expected a list of texts")
        return [item for item in items if isinstance(item, str)]

    def _command(self, pattern: str, approves: object) -> None:
        if approves is False:
            self._denial(pattern)
        elif approves is not True:
            self.skip(pattern, "its value is neither true nor false")
        elif re.fullmatch(r"/\^.+/[a-z]*", pattern):
            self.skip(pattern, "an allow between slashes is not read; write it without them")
        elif not pattern.startswith("^"):
            self.skip(pattern, "with no ^ it matches anywhere in a line")
        elif not (found := expand(pattern[1:])):
            self.skip(pattern, _NOT_WORDS)
        else:
            folder = "." if found.exact else None
            kept = [self.add(pattern, Rule("allow", "command", t, folder)) for t in found.lines]
            if found.has_more and any(kept):
                self.skip(pattern, "only its commands were taken; a redirection always asks")

    def _denial(self, pattern: str) -> None:
        found = expand(re.sub(r"^/(.+)/i?$", r"\1", pattern).removeprefix("^").removeprefix(r"\b"))
        if not found:
            self.skip(pattern, f"it forbids, but {_NOT_WORDS}; write a deny rule by hand")
        lines = found.lines if found else []
        kept = [self.add(pattern, Rule("deny", "command", line)) for line in lines]
        if not (kept and all(kept)):
            self._lost_denials.append(pattern)

    def _tool(self, name: str) -> None:
        if name in _CHANGE_TOOLS:
            self.skip(f"tools: {name}", "it would pass a change to any file; use paths.write")
        elif "*" in name:
            self.skip(f"tools: {name}", "* is a wildcard here, and was not there")
        else:
            self.add(f"tools: {name}", Rule("allow", "tool", name))

    def _globs(self, use: str, globs: Any) -> None:
        if use not in ("read", "write"):
            self.skip(f"file_patterns.{use}", "only read and write are known")
            return
        kind: RuleKind = "read" if use == "read" else "write"
        for glob in self._texts(f"file_patterns.{use}", globs):
            if "[" in glob or glob.endswith("/"):
                self.skip(f"file_patterns.{use}: {glob}", "[…] and a last / mean other things here")
            elif os.path.isdir(f"{self._top}/{glob}"):
                self.skip(f"file_patterns.{use}: {glob}", "here a folder would cover all in it")
            else:
                self.add(f"file_patterns.{use}: {glob}", Rule("allow", kind, glob))


class Expansion(NamedTuple):
    """`exact`: no arguments may follow. `has_more`: it also matched things after the arguments."""

    lines: list[str]
    exact: bool
    has_more: bool


def expand(pattern: str) -> Expansion | None:
    """`pattern` comes without its `^`. None unless it is words, (a|b) and a known ending."""
    lines, at = [""], 0
    while not (ending := _ANY_ARGUMENTS.fullmatch(pattern, at)) and pattern[at:] != "$":
        options, at = _step(pattern, at)
        lines = [line + option for line in lines for option in options]
        if not 0 < len(lines) <= _MOST:
            return None
    if any(line != line.strip() or not line for line in lines):
        return None
    return Expansion(lines, ending is None, bool(ending and ending["more"]))


def _step(pattern: str, at: int) -> tuple[list[str], int]:
    if found := _LITERAL.match(pattern, at):
        return [_text(found)], found.end()
    group = re.compile(r"\((?:\?:)?([^()]*)\)(\?)?").match(pattern, at)
    if not group or "\\|" in group[1] or _LITERAL.sub("", group[1]).strip("|"):
        return [], at
    options = [_LITERAL.sub(_text, option) for option in group[1].split("|")]
    return options + [""] * bool(group[2]), group.end()


def _text(literal: re.Match[str]) -> str:
    return literal[2] or literal[3] or " "
