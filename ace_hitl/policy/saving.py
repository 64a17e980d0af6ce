"""Turns a person's approval into the narrowest rules that allow the same action again."""

import re
import shlex

from ace_hitl.lifecycle import proofs
from ace_hitl.lifecycle.proposals import patch_of
from ace_hitl.model.errors import ConflictError, HitlError, InvalidInputError, NotPermittedError
from ace_hitl.model.masking import masked
from ace_hitl.model.patches import deletions
from ace_hitl.model.rules import PolicyChange, Rule, RuleSet, extent, names
from ace_hitl.model.values import REDACTED, Action, Event
from ace_hitl.model.verdicts import POLICY
from ace_hitl.policy import editing, files
from ace_hitl.policy.allowing import Target
from ace_hitl.policy.audit import record
from ace_hitl.policy.explaining import where_asked
from ace_hitl.policy.judge.actions import always_asks, judge, paths_of
from ace_hitl.policy.judge.places import Place
from ace_hitl.policy.matching import WORKTREE, checked, starts, words_of
from ace_hitl.policy.shell.reading import read_line
from ace_hitl.policy.shell.syntax import NotUnderstoodError
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace


def offer(workspace: Workspace, ref: str, scope: str | None) -> str | None:
    if workspace.caller.role not in (None, "admin"):
        return None
    handle, event = _find(workspace, ref, scope)
    try:
        action, (policy, place) = _approved(handle, event), where_asked(handle, event)
        if judge(policy, place, action).decision == "allow":
            return None
        rules = _portable(handle, event, _rules_for(policy, place, action, None))
        return ", ".join(rule.name + extent(rule) for rule in rules)
    except HitlError:
        return None


def save(
    workspace: Workspace, ref: str, scope: str | None, prefix: str | None, *, user: bool
) -> PolicyChange:
    if not workspace.has_own_files:  # A server cannot see the variables of its client's host.
        files.require_person(workspace, "change a server's policy")
    return _saved(workspace, ref, prefix=prefix, user=user, scope=scope)


@verb("policy.save", "admin", writes=True)
def _saved(
    workspace: Workspace,
    ref: str,
    *,
    prefix: str | None = None,
    user: bool = False,
    scope: str | None = None,
) -> PolicyChange:
    handle, event = _find(workspace, ref, scope)
    action = _approved(handle, event)
    rules = _portable(handle, event, _rules_for(*where_asked(handle, event), action, prefix))
    change = editing.add(workspace, rules, user=user)
    if change.added:
        record(workspace, "saved", event.id, rule=names(change.added), file=change.file)
    return change


def _approved(handle: StoreHandle, event: Event) -> Action:
    refusal = f"No rule can be saved from {event.id}"
    if event.action is None:
        raise InvalidInputError(f"{refusal}: it asks for no command, tool or change.")
    if event.outcome != "approved":
        state = "still open. Approve it first" if event.open else event.outcome or "cancelled"
        raise ConflictError(f"{refusal}: it is {state}.", code="not_approved", event=event)
    if event.problem:
        raise ConflictError(f"{refusal}. {event.problem}", code="changed", event=event)
    if event.answered_via == POLICY:
        raise InvalidInputError(f"{refusal}: policy approved it, so it has its rule.")
    if event.self_answered:
        raise NotPermittedError(f"{refusal}: the asker's own session approved it.")
    if event.session and event.session == handle.workspace.caller.session:
        raise NotPermittedError(f"{refusal} by the session that asked. Use your own terminal.")
    action = event.action
    with handle.open() as lifecycle:
        if not proofs.holds_for(lifecycle, event):
            raise proofs.unproven(event)
        if action.targets:
            action = action._replace(deletes=deletions(patch_of(lifecycle, event)))
    if reason := always_asks(action):
        raise InvalidInputError(f"{refusal}. {reason}")
    return action


def _rules_for(policy: RuleSet, place: Place, action: Action, prefix: str | None) -> list[Rule]:
    """Only rules that would take effect: the action is judged again with them."""
    action = _without_credentials(action, prefix)
    paths = paths_of(place, action)
    if action.tool is not None and action.command is None and not paths:
        rules = [_tool_rule(action.tool, prefix)]
    else:
        rules = [] if prefix is None else [_prefix_rule(prefix, action)]
    if prefix is None and action.command is not None and _is_readable(action.command):
        folder = place.below_top(action.cwd or place.top) or "."
        rules.append(Rule("allow", "command", _with_any_worktree(action.command, place), folder))
    for kind, path, leads in paths:
        if (below := place.below_top(leads[0])) is None:
            continue
        if set(below) & set("*?"):
            raise InvalidInputError(f"No rule was saved: one for {path} would be a glob.")
        rules.append(Rule("allow", kind, f"./{below}" if below[0] in "~!" else below))
    rules = list(dict.fromkeys(map(_checked, rules)))
    extended = policy._replace(rules=(*policy.rules, *rules))
    verdict = judge(extended, place, action)
    if verdict.decision != "allow":
        raise InvalidInputError(f"No rule was saved, as it would not hold. {verdict.reason}")
    return rules


def _with_any_worktree(line: str, place: Place) -> str:
    if WORKTREE in line:
        raise InvalidInputError(
            f"No rule was saved: in a rule, {WORKTREE} means the worktree, and not that variable."
        )
    return re.sub(rf"(?<![\w./]){re.escape(place.top)}(?![\w.-])", lambda _: WORKTREE, line.strip())


def _portable(handle: StoreHandle, event: Event, rules: list[Rule]) -> list[Rule]:
    """Refuses a line that still names some worktree, as by `~`."""
    target = Target(handle, event.worktree or "")
    try:
        return [target.fitted(rule) if rule.kind == "command" else rule for rule in rules]
    except InvalidInputError as error:
        raise InvalidInputError(f"No rule was saved: {str(error).rstrip('.')}.") from None


def _without_credentials(action: Action, prefix: str | None) -> Action:
    """A policy file is tracked and shared. A plain word stands in for each, to judge the line."""
    if action.command is None:
        return action
    if REDACTED in masked(action.command if prefix is None else prefix, is_command=True):
        raise InvalidInputError(
            "No rule was saved: it would put a credential in a policy file. Give --prefix with "
            "the words before it, or have the agent pass it in a variable that is already set."
        )
    return action._replace(command=action.command.replace(REDACTED, "masked"))


def _checked(rule: Rule) -> Rule:
    try:
        return checked(rule)
    except InvalidInputError as error:
        raise InvalidInputError(f"No rule was saved: {error}.") from None


def _is_readable(line: str) -> bool:
    try:
        return bool(read_line(line, "/~"))
    except NotUnderstoodError:
        return False


def _tool_rule(tool: str, prefix: str | None) -> Rule:
    """No rule can name a call's arguments, so this one is saved only on purpose."""
    if "*" in tool:
        raise InvalidInputError(f"No rule was saved: one for {tool} would be a glob.")
    if prefix != tool:
        raise InvalidInputError(
            f"No rule was saved: one for {tool} would allow every call of it, with any "
            f"arguments. If you want that, add --prefix {shlex.quote(tool)}"
        )
    return Rule("allow", "tool", tool)


def _prefix_rule(prefix: str, action: Action) -> Rule:
    rule, line = _checked(Rule("allow", "command", prefix.strip())), action.command
    if line is None:
        raise InvalidInputError("A prefix goes with a command line, and this event has none.")
    commands = read_line(line, "/~") if _is_readable(line) else ()
    texts = [tuple(word.text for word in command.words) for command in commands]
    if texts and not any(starts(words, words_of(rule)) for words in texts):
        raise InvalidInputError(f"The prefix '{prefix}' starts no command of: {line}")
    return rule


def _find(workspace: Workspace, ref: str, scope: str | None) -> tuple[StoreHandle, Event]:
    with workspace.open_event(ref, scope) as (handle, lifecycle, event_id):
        return handle, lifecycle.get(workspace.call(), event_id)
