"""One thing that policy has to say of a command, a tool or a path."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ace_hitl.model.rules import Rule
from ace_hitl.model.verdicts import Decision, Ruling

_NAMES_SHOWN = 3
_NEVER = "No rule can allow that."


class Finding(NamedTuple):
    """`offer` is a general rule that would settle it. Where there is none, `no_offer` says why.

    What `is_absolute` holds even against an exact rule.
    """

    decision: Decision
    reason: str
    rule: Rule | None = None
    stake: str | None = None
    offer: Rule | None = None
    no_offer: str | None = None
    is_absolute: bool = False


class Judged(NamedTuple):
    """A command of a line, a tool or a path, with all that was found of it."""

    subject: str
    findings: Sequence[Finding]
    span: tuple[int, int] | None = None

    @property
    def deciding(self) -> list[Finding]:
        """Of the strictest decision. What no rule can settle comes first."""
        for decision in ("deny", "ask", "allow"):
            if found := [each for each in self.findings if each.decision == decision]:
                return sorted(found, key=lambda each: each.offer is not None)
        return []

    def ruling(self) -> Ruling:
        if not (found := self.deciding):
            return Ruling(self.subject, "allow", "needs no rule", span=self.span)
        first = found[0]
        stake = next((each.stake for each in found if each.stake), None)
        name, file = (first.rule.name, first.rule.file) if first.rule else (None, None)
        offer, said = first.offer and first.offer.as_text, (first.decision, first.reason)
        return Ruling(self.subject, *said, name, file, stake, self.span, offer)


def decided_by(rule: Rule) -> Finding:
    verb = "allowed" if rule.decision == "allow" else "denied"
    return Finding(rule.decision, f"is {verb} by {rule.name}", rule)


def may_be_denied_by(rule: Rule, stake: str | None = None) -> Finding:
    reason = f"may come under the deny rule {rule.name}"
    return Finding("ask", reason, rule, stake, no_offer=_NEVER)


def uses_denied(rule: Rule, stake: str | None) -> Finding:
    """Only a tool's path is refused outright, as a command's word may be no path at all."""
    return Finding("ask", f"names a path that {rule.name} denies", rule, stake, no_offer=_NEVER)


def lacks(rule: Rule, stake: str | None = None) -> Finding:
    return Finding("ask", "has no rule", stake=stake, offer=rule)


def must_ask(reason: str, stake: str | None = None, no_offer: str | None = None) -> Finding:
    return Finding("ask", reason, stake=stake, no_offer=no_offer or "No general rule covers that.")


def never(reason: str, stake: str | None = None) -> Finding:
    return Finding("ask", reason, stake=stake, no_offer=_NEVER, is_absolute=True)


def preset(name: str) -> Rule:
    return Rule("allow", "preset", name)


def by_preset(rules: Iterable[Rule], name: str) -> Rule | None:
    return next((rule for rule in rules if rule.kind == "preset" and rule.text == name), None)


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    *first, last = [*names[:_NAMES_SHOWN], f"{more} more"] if more > 0 else names or [""]
    return f"{', '.join(first)} and {last}" if first else last
