"""Applies policy to an action, where the store is.

A server judges a client's paths by their names. Only the client can see where they lead, so it
judges too, by the server's rules, and sends its `doubt`. That counts only where it is stricter.
It also keeps an older server from allowing an action for want of a field that it does not know.
"""

import os
from contextlib import suppress

from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.plain import several
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import RISKS, Action
from ace_hitl.model.verdicts import POLICY, Verdict, checked_action, title_of
from ace_hitl.policy import files
from ace_hitl.policy.audit import record
from ace_hitl.policy.judge.actions import judge
from ace_hitl.policy.judge.places import SeenPlace, named_place
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_STRICTNESS = ("allow", "ask", "deny")


def decide(workspace: Workspace, action: Action) -> Verdict:
    """`action` is checked, and its `cwd` absolute."""
    return _decided(workspace, action, client_verdict_on(workspace, action))


def denial(workspace: Workspace, action: Action) -> Verdict | None:
    """For a caller that can neither allow nor ask. Only a deny is logged."""
    verdict = _judged_here(workspace, action)
    return _decided(workspace, action, verdict) if verdict.decision == "deny" else None


def client_verdict_on(workspace: Workspace, action: Action) -> Verdict | None:
    """What a client, or the worktree where the agent started, has against an allow."""
    if not (workspace.server or workspace.started_in):
        return None
    verdict = _judged_here(workspace, action)
    return None if verdict.decision == "allow" else verdict


def _judged_here(workspace: Workspace, action: Action) -> Verdict:
    policy, place = files.load(workspace), SeenPlace(workspace.home)
    if not (earlier := workspace.started_in):
        return judge(policy, place, action)
    before = policy if workspace.server else files.load(earlier)
    policy = policy._replace(
        rules=(*policy.rules, *(rule for rule in before.rules if rule.decision == "deny")),
        faults=policy.faults or before.faults,
        max_risk=min(policy.max_risk, before.max_risk, key=RISKS.index),
    )
    start = SeenPlace(earlier.home)

    def of_start(paths: tuple[str, ...]) -> tuple[str, ...]:
        """This worktree may lie in a denied folder of that one, such as `.claude`."""
        if not start.below_top(place.top):
            return paths
        cwd = action.cwd or place.top
        return tuple(p for p in paths if place.below_top(place.spellings(cwd, p)[0]) is None)

    left = Action(reads=of_start(action.reads), writes=of_start(action.writes), cwd=action.cwd)
    there = judge(before, start, left)
    return there if there.decision == "deny" else judge(policy, place, action)


@verb("policy.decide", "agent", writes=True)
def _decided(workspace: Workspace, action: Action, doubt: Verdict | None) -> Verdict:
    return logged_verdict(workspace, checked_action(action), doubt)


def logged_verdict(workspace: Workspace, action: Action, doubt: Verdict | None) -> Verdict:
    """An allow or a deny is logged with its rule."""
    if action.cwd and not action.cwd.startswith("/"):
        raise InvalidInputError("An action's folder must be an absolute path.")
    is_here = workspace.is_here(workspace.place)
    home = workspace.caller.origin and workspace.caller.origin.home
    place = SeenPlace(workspace.home) if is_here else named_place(workspace.place, home)
    verdict = _stricter(judge(files.load(workspace), place, action), doubt)
    if verdict.decision == "ask":
        return verdict
    deciding = (part.file or "" for part in verdict.parts if part.decision == verdict.decision)
    file = ", ".join(dict.fromkeys(deciding))
    step = "allowed" if verdict.decision == "allow" else "denied"
    is_logged = record(workspace, step, rule=verdict.rule, file=file, action=action)
    if is_logged or verdict.decision == "deny":
        if workspace.settings.detail_level == "verbose":
            _report(workspace, f"Policy {step}: {title_of(action)} ({verdict.rule})")
        return verdict
    reason = "A rule allows it, but the audit log cannot be written."
    return Verdict("ask", reason, parts=verdict.parts)


def _stricter(verdict: Verdict, doubt: Verdict | None) -> Verdict:
    if not doubt or _STRICTNESS.index(doubt.decision) <= _STRICTNESS.index(verdict.decision):
        return verdict
    reason, rule = (clean_text(text or "", "reason") for text in (doubt.reason, doubt.rule))
    return Verdict(doubt.decision, reason, rule or None, parts=doubt.parts)


def _report(workspace: Workspace, text: str) -> None:
    from ace_hitl.lifecycle import reports

    with suppress(HitlError), workspace.home.open() as lifecycle:
        reports.send(lifecycle, workspace.call(), "info", text, workspace.caller.session or POLICY)
    workspace.wake_sender()


def resolved_action(workspace: Workspace, action: Action) -> Action:
    """Checked, and with an absolute folder, as `decide` needs it."""
    given = (action.reads, action.writes, action.deletes)
    reads, writes, deletes = (tuple(map(os.fspath, several(paths))) for paths in given)
    cwd = None  # A team server's own folder is nothing to a caller of its REST routes.
    if workspace.home.has_files:
        cwd = os.path.realpath(os.path.join(workspace.directory, action.cwd or ""))
    return checked_action(action._replace(reads=reads, writes=writes, deletes=deletes, cwd=cwd))
