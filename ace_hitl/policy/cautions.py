"""What a broad or dangerous allow rule permits, for the person who adds it."""

from collections.abc import Iterable

from ace_hitl.model.rules import Rule, is_outside
from ace_hitl.policy.matching import words_of
from ace_hitl.policy.programs.behaviour import Behaviour, Kind
from ace_hitl.policy.programs.table import behaviour_of

_DANGERS: dict[Kind, str] = {
    "destroys": "can destroy what git cannot bring back",
    "outward": "can send your work elsewhere",
    "credentials": "can show or change credentials",
    "runs_code": "runs any code that it is given",
    "unknown": "may do anything, for all that ace-hitl knows",
}


def cautions(rules: Iterable[Rule]) -> tuple[str, ...]:
    allowing = (rule for rule in rules if rule.decision == "allow" and not rule.exact_in)
    return tuple(f"`{rule.as_text}` {said}." for rule in allowing if (said := _caution(rule)))


def _caution(rule: Rule) -> str | None:
    if rule.kind == "command":
        return _of_prefix(rule)
    if rule.kind == "tool":
        return "covers every tool whose name fits, also those added later" * ("*" in rule.text)
    if rule.kind == "write" and is_outside(rule):
        return "permits reading and changing all that is there, which git here cannot undo"
    if rule.kind == "write" and rule.text in ("**", ".", "./**"):
        return "permits writes to every file of the worktree, even those that run by themselves"
    return None


def runs_what_follows(rule: Rule) -> bool:
    """Then its prefix rule allows those words alone, or what another rule allows behind them."""
    alone, does = _behaviours(rule)
    is_too_short = does.named > len(words_of(rule))
    return bool(does.inner or does.script) or (is_too_short and alone.kind == "runs_code")


def is_unknown(rule: Rule) -> bool:
    does = _behaviours(rule)[1] if rule.kind == "command" and not rule.exact_in else None
    return bool(does and does.kind == "unknown" and does.named <= len(words_of(rule)))


def _of_prefix(rule: Rule) -> str | None:
    alone, does = _behaviours(rule)
    if runs_what_follows(rule):
        return "runs whatever follows it, so that still needs a rule of its own"
    if does.named > len(words_of(rule)):
        said = "does too many things for one rule, so a line with more words may still ask"
        is_reader = alone.kind == "reads" and len(words_of(rule)) == 1  # As `sed` is.
        is_task = alone.kind == "runs_project" and len(words_of(rule)) > 1  # As `make test` is.
        return None if is_reader or is_task else said
    danger = _DANGERS.get(does.kind)
    return danger and f"now runs unasked, with arguments that the agent chooses. It {danger}"


def _behaviours(rule: Rule) -> tuple[Behaviour, Behaviour]:
    """Of its words alone, and with an argument."""
    return behaviour_of(words_of(rule)), behaviour_of((*words_of(rule), "more"))
