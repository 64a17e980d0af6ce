"""An open request for permission, judged again for the person who reads it."""

from contextlib import suppress

from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.rules import rule_from
from ace_hitl.model.values import Action, Concern, Event, Explanation, Reach
from ace_hitl.model.verdicts import Ruling, Verdict
from ace_hitl.policy import files
from ace_hitl.policy.allowing import Target, written
from ace_hitl.policy.explaining import explanation_of, where_asked
from ace_hitl.policy.judge.actions import judge
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Workspace

_ADMINS_ONLY = "Only an admin can add rules to this project's policy."


def reviewed(handle: StoreHandle, event: Event) -> Event:
    """`event` is as `show` gives it. One that cannot be judged keeps what was said at the ask."""
    if event.open and not event.worktree_gone:
        with suppress(HitlError, OSError):
            return judged_again(handle, event)
    return event


def judged_again(handle: StoreHandle, event: Event) -> Event:
    if not (action := _whole_action(event)):
        return event
    workspace, (policy, place) = handle.workspace, where_asked(handle, event)
    verdict = judge(policy, place, action)
    parts = verdict.parts
    if settled := _settled_since(event, verdict):
        unruled = judge(policy._replace(rules=(), untrusted=()), place, action).parts
        parts = _with_stakes(parts, [part for part in unruled if _key(part) in settled])
    explanation = explanation_of(action, verdict._replace(parts=parts))
    # Only the asker's machine sees its files, and no client can write a server's records.
    if event.explanation and not workspace.is_here(event.worktree):
        explanation = event.explanation._replace(no_offer=explanation.no_offer)
    may_approve = not (event.obstacle or event.problem or files.is_agent(workspace))
    if verdict.decision == "ask" and verdict.offers and may_approve:
        explanation = _with_offers(handle, event, explanation, verdict.offers)
    return event._replace(explanation=explanation)


def _key(part: Ruling | Concern) -> object:
    return part.span or part.subject


def _settled_since(event: Event, verdict: Verdict) -> set[object]:
    """The parts that it was asked for, and that a rule now allows or denies."""
    settled = {_key(part) for part in verdict.parts if part.decision != "ask"}
    concerns = event.explanation.concerns if event.explanation else ()
    asked = settled & {_key(each) for each in concerns}
    return asked or (settled if verdict.decision == "allow" else set())


def _with_stakes(parts: tuple[Ruling, ...], unruled: list[Ruling]) -> tuple[Ruling, ...]:
    """A new rule does not answer what is open, so its person must still see what is at stake."""
    at_stake = {_key(part): part for part in unruled if part.stake}
    return tuple(
        before._replace(reason=part.reason if part.decision == "deny" else "")
        if (before := at_stake.get(_key(part)))
        else part
        for part in parts
    )


def _whole_action(event: Event) -> Action | None:
    """An older client does not say what its diff deletes."""
    lost = (file.path for file in event.changed_files if file.change not in ("added", "modified"))
    return event.action and event.action._replace(deletes=event.action.deletes or tuple(lost))


def _with_offers(
    handle: StoreHandle, event: Event, explanation: Explanation, texts: tuple[str, ...]
) -> Explanation:
    """Each as it would be saved."""
    if handle.workspace.caller.role not in (None, "admin"):
        return explanation._replace(no_offer=_ADMINS_ONLY)
    target = Target(handle, event.worktree or "")
    try:
        offers = tuple(dict.fromkeys(target.fitted(written(text)).as_text for text in texts))
    except InvalidInputError as error:
        why = str(error).rstrip(".")
        return explanation._replace(no_offer=f"{why[:1].upper()}{why[1:]}.")
    return explanation._replace(offers=offers, reaches=_reaches(handle.workspace, event))


def _reaches(workspace: Workspace, event: Event) -> tuple[Reach, ...]:
    """Narrowest first. Only a person at the asker's machine has a file that holds everywhere."""
    possible: dict[Reach, object] = {
        "session": event.session and workspace.home.has_files,
        "repository": True,
        "everywhere": workspace.is_here(workspace.place) and workspace.is_here(event.worktree),
    }
    return tuple(reach for reach, is_possible in possible.items() if is_possible)


def file_with(handle: StoreHandle, event: Event, texts: tuple[str, ...]) -> str | None:
    """Where they are, if they all hold for its asker."""
    held = {rule.bare: rule.file for rule in where_asked(handle, event)[0].rules}
    found = [held.get(rule_from(text)) for text in texts]
    return found[0] if found and all(found) else None
