"""A policy's rules, as values."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

RuleKind = Literal["command", "tool", "read", "write", "preset"]
PRESETS = {
    "read": "reading in the worktree, apart from credentials",
    "edit": "edits, and other changes in the worktree that can be undone",
    "agent": "ace-hitl's own commands for agents",
    "temp": "reading and writing in the temp folder",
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


class RuleSet(NamedTuple):
    """With any `faults`, nothing is allowed.

    `ignored` files can only deny, as one in a linked worktree; or they are the caller's, where the
    rules are a server's. `untrusted` has the project's allow rules that the user has not agreed
    to, and the deny rules that were removed without that. `untrusted_max_risk` likewise waits.
    """

    rules: tuple[Rule, ...] = ()
    max_risk: str = "low"
    files: tuple[str, ...] = ()
    faults: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    untrusted: tuple[Rule, ...] = ()
    untrusted_max_risk: str | None = None

    def of(self, decision: str, *kinds: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.decision == decision and rule.kind in kinds]


class Skipped(NamedTuple):
    """A setting that an import left behind."""

    setting: str
    reason: str


class PolicyChange(NamedTuple):
    """What `save` or an import did to `file`. `present` rules were there before.

    `max_risk` is set only if it was written.
    """

    file: str
    added: tuple[Rule, ...]
    present: tuple[Rule, ...] = ()
    skipped: tuple[Skipped, ...] = ()
    max_risk: str | None = None


def names(rules: Iterable[Rule]) -> str:
    return ", ".join(rule.name for rule in rules)


def extent(rule: Rule) -> str:
    """For a rule that comes from an approval: how much more than that one action it allows."""
    extents = {
        "tool": " (every call, with any arguments)",
        "read": " (and all below it)",
        "write": " (any new content, by any tool or proposal)",
    }
    return extents.get(rule.kind, "")
