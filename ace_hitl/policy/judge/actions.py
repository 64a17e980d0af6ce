"""From the findings on an action's command, tool and paths to one verdict. Nothing is logged."""

from collections.abc import Iterable, Iterator

from ace_hitl.model.rules import Rule, RuleKind, RuleSet
from ace_hitl.model.text import one_line
from ace_hitl.model.values import RISKS, Action
from ace_hitl.model.verdicts import ADVISES, Ruling, Verdict
from ace_hitl.policy.judge.findings import Finding, Judged, decided_by, must_ask
from ace_hitl.policy.judge.paths import Paths
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.matching import matches_name
from ace_hitl.policy.programs.behaviour import Use

_SUBJECT_LENGTH = 100
_LISTING_TOOLS = ("Glob", "list_directory")
_NO_RULE_HELPS = "No rule can change that."
_NO_TOOL_RULE = "A rule for a tool would allow every call of it, with any arguments."


def judge(policy: RuleSet, place: Place, action: Action) -> Verdict:
    verdict = _by_rules(policy, place, action)
    if verdict.decision == "deny":
        return verdict
    if policy.faults:
        return verdict._replace(notice=verdict.reason)
    removed = tuple(rule for rule in policy.untrusted if rule.decision == "deny")
    if removed and (verdict.decision == "allow" or verdict.offers):
        before = _by_rules(policy._replace(rules=(*policy.rules, *removed)), place, action)
        if before.decision != "allow" and not before.offers:
            rules = ", ".join({p.rule: 0 for p in before.parts if p.decision != "allow" and p.rule})
            said = f"The deny rule `{rules}` was removed, and that change is not trusted."
            return _for_want_of_trust(verdict, said)
    waiting = tuple(rule for rule in policy.untrusted if rule.decision == "allow")
    if verdict.decision == "allow" or not (waiting or policy.untrusted_max_risk):
        return verdict
    risk = policy.untrusted_max_risk or policy.max_risk
    trusting = policy._replace(rules=(*policy.rules, *waiting), max_risk=risk)
    if _by_rules(trusting, place, action).decision == "allow":
        parts = tuple(
            part._replace(reason="has a rule that is not trusted", offer=None)
            if part.decision == "ask"
            else part
            for part in verdict.parts
        )
        said = "The project's policy allows it, but is not trusted."
        wanting = _for_want_of_trust(verdict, said)
        return wanting._replace(parts=parts, no_offer="It needs no new rule.")
    said = f"{verdict.reason} The project's policy also has rules that are not trusted."
    return _for_want_of_trust(verdict, said)._replace(
        offers=verdict.offers, no_offer=verdict.no_offer
    )


def _for_want_of_trust(verdict: Verdict, reason: str) -> Verdict:
    from ace_hitl.model.trust import ADVICE

    notice = f"{reason} {ADVICE}"
    no_offer = "A deny rule may cover it."
    return Verdict("ask", notice, parts=verdict.parts, notice=notice, no_offer=no_offer)


def _by_rules(policy: RuleSet, place: Place, action: Action) -> Verdict:
    judged = list(_judged(policy, place, action))
    parts = tuple(each.ruling() for each in judged)
    findings = [finding for each in judged for finding in each.deciding]
    if denied := _rules(findings, "deny"):
        names = _names(denied)
        advice = dict.fromkeys(rule.advice for rule in denied if rule.advice)
        said = "".join(f" {ADVISES} {text}" for text in advice)
        return Verdict("deny", f"Denied by {names}.{said}", names, parts=parts)
    if reason := _against_all(policy, action):
        no_offer = "No rule counts until that is fixed." if policy.faults else _NO_RULE_HELPS
        return Verdict("ask", reason, parts=parts, no_offer=no_offer)
    asked = [finding for finding in findings if finding.decision == "ask"]
    if not asked:
        names = _names(_rules(findings, "allow"))
        return Verdict("allow", f"Allowed by {names}.", names, parts=parts)
    # What no rule can settle is what the person must look at.
    gravest = next((finding for finding in asked if not finding.offer), asked[0])
    reason = sentence_of(next(each for each in judged if gravest in each.deciding).ruling())
    if not gravest.offer:
        return Verdict("ask", reason, parts=parts, no_offer=gravest.no_offer)
    if action.risk != "low" and policy.max_risk == "low":
        return Verdict("ask", reason, parts=parts, no_offer="Its risk is above max_risk.")
    offers = dict.fromkeys(finding.offer.as_text for finding in asked if finding.offer)
    return Verdict("ask", reason, parts=parts, offers=tuple(offers))


def sentence_of(part: Ruling) -> str:
    subject = one_line(part.subject)
    subject = subject[:_SUBJECT_LENGTH] + "…" * (len(subject) > _SUBJECT_LENGTH)
    return f"`{subject}` {f'{part.stake}. It ' if part.stake else ''}{part.reason}."


def _rules(findings: Iterable[Finding], decision: str) -> list[Rule]:
    return [each.rule for each in findings if each.decision == decision and each.rule]


def _names(rules: Iterable[Rule]) -> str:
    return ", ".join(dict.fromkeys(rule.name for rule in rules))


def always_asks(action: Action) -> str | None:
    """Why no rule can allow it, in any policy."""
    if action.unsandboxed:
        return "A request to leave the sandbox always asks."
    if action.deletes:
        return "A change that deletes, renames or empties a file always asks."
    return "Critical risk always asks." if action.risk == "critical" else None


def _against_all(policy: RuleSet, action: Action) -> str | None:
    if policy.faults:
        fault = policy.faults[0]
        return f"A broken policy allows nothing. {fault}{'' if fault[-1] in '.?' else '.'}"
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


def _judged(policy: RuleSet, place: Place, action: Action) -> Iterator[Judged]:
    named, by_tool, paths = paths_of(place, action), None, Paths(policy, place)
    if (tool := action.tool) is not None:
        name = tool.strip().casefold()
        denying = [r for r in policy.of("deny", "tool") if matches_name(r.text.casefold(), name)]
        by_tool = next((r for r in policy.of("allow", "tool") if matches_name(r.text, tool)), None)
        if denying:
            yield Judged(tool, [decided_by(denying[0])])
        elif action.command is None and not named:
            unruled = must_ask("has no rule", no_offer=_NO_TOOL_RULE)
            yield Judged(tool, [decided_by(by_tool) if by_tool else unruled])
    if action.command is not None:
        from ace_hitl.policy.judge.commands import judge_line

        yield from judge_line(policy, place, action.command, action.cwd or place.top)
    proposed = {target.path for target in action.targets}
    for kind, path, leads in named:
        use: Use = "edits" if kind == "write" else "lists" if tool in _LISTING_TOOLS else "reads"
        found = paths.of_tool(kind, leads, by_tool, use)
        # Whoever proposes a change wants it read, so it takes a rule that names the file.
        if path in proposed and (rule := found.rule or found.offer) and rule.kind == "preset":
            found = must_ask("has no rule", no_offer="No preset covers a proposal.")
        yield Judged(f"{kind} {path}", [found])
