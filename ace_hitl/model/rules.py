"""A policy's rules, as values."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

RuleKind = Literal["command", "tool", "read", "write", "preset"]
PRESETS = {
    "read": "reading in the worktree, apart from credentials",
    "edit": "edits, and other changes in the worktree that can be undone",
    "agent": "ace-hitl's own commands for agents",
    "temp": "reading and writing in the temp folder",
}

STARTING_PRESETS = ("read", "edit", "agent")
SESSION_HOURS = 24
"""How long a rule for one session lasts."""
_LABELS: dict[str, RuleKind] = {
    "command": "command",
    "exact": "command",
    "tool": "tool",
    "preset": "preset",
    "read": "read",
    "write": "write",
    "path:read": "read",
    "path:write": "write",
}


class Rule(NamedTuple):
    """With `exact_in`, a folder of the worktree, `text` is a whole command line, to run there.

    `advice` is what a deny rule tells the agent to do instead.
    """

    decision: Literal["allow", "deny"]
    kind: RuleKind
    text: str
    exact_in: str | None = None
    file: str | None = None
    line: int | None = None
    advice: str | None = None

    @property
    def name(self) -> str:
        kind = f"path:{self.kind}" if self.kind in ("read", "write") else self.kind
        folder = "" if self.exact_in == "." else f" in {self.exact_in}"
        return f"{kind}:{self.text}{f' (exactly{folder})' if self.exact_in else ''}"

    @property
    def as_text(self) -> str:
        """The shortest text that `rule_from` reads as this rule."""
        if self.exact_in:
            return f"exact:{self.text}" if self.exact_in == "." else self.name
        is_bare = self.kind == "command" and not _label_of(self.text)
        return self.text if is_bare else f"{self.kind}:{self.text}"

    @property
    def bare(self) -> "Rule":
        """What it matches and decides, wherever it is written."""
        return Rule(self.decision, self.kind, self.text, self.exact_in)


def rule_from(text: str) -> Rule:
    """An allow rule, from its `as_text` or its `name`. Nothing is checked."""
    label = _label_of(text := text.strip())
    kind, text = _LABELS.get(label, "command"), text[len(label) + bool(label) :].strip()
    if label == "command" and (exact := re.fullmatch(r"(?s)(.*) \(exactly(?: in (.+))?\)", text)):
        return Rule("allow", kind, exact[1], exact[2] or ".")
    return Rule("allow", kind, text, "." if label == "exact" else None)


def _label_of(text: str) -> str:
    return next((label for label in _LABELS if text.startswith(f"{label}:")), "")


class SessionRule(NamedTuple):
    """An allow rule that counts only for the calls of one agent's session."""

    session: str
    rule: Rule
    until: datetime


class RuleSet(NamedTuple):
    """With any `faults`, nothing is allowed.

    `ignored` files can only deny, as one in a linked worktree; or they are the caller's, where the
    rules are a server's. `untrusted` has the project's allow rules that the user has not agreed
    to, and the deny rules that were removed without that. `untrusted_max_risk` likewise waits.
    `of_sessions` has the rules of the caller's session, which are among `rules` too; for a caller
    with no session it has those of all, which are not.
    """

    rules: tuple[Rule, ...] = ()
    max_risk: str = "low"
    files: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    untrusted: tuple[Rule, ...] = ()
    untrusted_max_risk: str | None = None
    of_sessions: tuple[SessionRule, ...] = ()

    def of(self, decision: str, *kinds: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.decision == decision and rule.kind in kinds]


class Skipped(NamedTuple):
    """A setting that an import left behind."""

    setting: str
    reason: str


class PolicyChange(NamedTuple):
    """What was done to `file`. `present` rules were there before.

    `max_risk` is set only if it was written. `cautions` say, a sentence each, what a broad or
    dangerous rule permits. Rules for one session count `until` that time. `removed` rules each
    name their own file. `offers` would allow the project's own tasks, and are not added.
    """

    file: str
    added: tuple[Rule, ...]
    present: tuple[Rule, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    max_risk: str | None = None
    cautions: tuple[str, ...] = ()
    until: datetime | None = None
    removed: tuple[Rule, ...] = ()
    offers: tuple[str, ...] = ()


class Suggestion(NamedTuple):
    """`rules`, as `Policy.allow` takes them, would together have saved so many `prompts`.

    No prompt counts for two suggestions. `example` is the title of the latest one.
    """

    rules: tuple[str, ...]
    prompts: int
    example: str
    command: str


def names(rules: Iterable[Rule]) -> str:
    return ", ".join(rule.name for rule in rules)


def command_to_allow(texts: Iterable[str]) -> str:
    import shlex

    return shlex.join(("ace-hitl", "policy", "allow", *texts))


def in_quotes(words: Iterable[str]) -> str:
    """The words of a command as one argument, for someone who left the quotes out."""
    import shlex

    from ace_hitl.model.masking import masked

    line = masked(shlex.join(words), is_command=True)
    return shlex.quote(line) if set(line) & set('"$`\\!') else f'"{line}"'


def extent(rule: Rule) -> str:
    """What an allow rule permits beyond what its name says, to put after that."""
    if rule.kind == "preset":
        return f" ({PRESETS[rule.text]})"
    extents = {
        "tool": " (every call, with any arguments)",
        "read": " (and all below it)",
        "write": " (any new content, by any tool or proposal)",
    }
    said = extents.get(rule.kind, "")
    return f"{said[:-1]}, outside the worktree)" if is_outside(rule) else said


def is_outside(rule: Rule) -> bool:
    return rule.kind in ("read", "write") and rule.text.startswith(("/", "~"))
