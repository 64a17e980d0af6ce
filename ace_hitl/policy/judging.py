"""From the rulings on an action's command, tool and paths to one verdict. Nothing is logged."""

from collections.abc import Iterable, Iterator

from ace_hitl.model.rules import Rule, RuleKind, RuleSet
from ace_hitl.model.text import one_line
from ace_hitl.model.trust import ADVICE
from ace_hitl.model.values import RISKS, Action
from ace_hitl.model.verdicts import Ruling, Verdict
from ace_hitl.policy.commands import judge_line
from ace_hitl.policy.matching import covers, decided_by, matches_name, may_be_denied_by, must_ask
from ace_hitl.policy.places import Place

_SUBJECT_LENGTH = 100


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
        yield from judge_line(policy, place, action.command, action.cwd or place.top)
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
