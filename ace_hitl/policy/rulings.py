"""The wording of what policy finds."""

from ace_hitl.model.rules import Rule
from ace_hitl.model.verdicts import Ruling


def ruled(subject: str, rule: Rule) -> Ruling:
    verb = "allowed" if rule.decision == "allow" else "denied"
    return Ruling(subject, rule.decision, f"is {verb} by {rule.name}", rule.name, rule.file)


def doubted(subject: str, rule: Rule) -> Ruling:
    return Ruling(subject, "ask", f"may come under the deny rule {rule.name}", rule.name, rule.file)


def unruled(subject: str, reason: str = "has no rule") -> Ruling:
    return Ruling(subject, "ask", reason)
