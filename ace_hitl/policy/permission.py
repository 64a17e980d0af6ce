"""Policy's verdict on a question that asks permission for an action, as the question is stored."""

import os
from collections.abc import Mapping

from ace_hitl.model import patches
from ace_hitl.model.choices import CONFIRM
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.proposals import DIFF, invalid_diff
from ace_hitl.model.values import Action, Question
from ace_hitl.model.verdicts import Ruled, Verdict
from ace_hitl.policy.deciding import logged_verdict
from ace_hitl.policy.explaining import explanation_of
from ace_hitl.workspace.workspace import Workspace

_ASKED = Verdict("ask", "Its asker wants a person's answer.")
_DOUBTED = Verdict("ask", "The rules would allow it, but for what the asker's machine has found.")


def ruling_on(
    workspace: Workspace,
    question: Question,
    action: Action,
    files: Mapping[str, bytes],
    doubt: Verdict | None,
) -> Ruled:
    verdict = _verdict_on(workspace, question, action, files, doubt)
    if verdict.decision != "ask":
        return Ruled(verdict, None)
    if not (origin := workspace.caller.origin):
        return Ruled(verdict, explanation_of(action, verdict))
    if doubt and (verdict.reason == _ASKED.reason or verdict.parts is doubt.parts):
        verdict = _DOUBTED
    return Ruled(verdict, explanation_of(action, verdict, doubt)._replace(home=origin.home))


def _verdict_on(
    workspace: Workspace,
    question: Question,
    action: Action,
    files: Mapping[str, bytes],
    doubt: Verdict | None,
) -> Verdict:
    """Policy judges only the action, so its answer must not stand for anything else."""
    extras = (question.effect, question.resume_instructions, question.inputs, question.secret)
    if any(extras) or question.clipboard or question.approvers or question.choices != CONFIRM:
        raise InvalidInputError(
            "A question that asks permission for an action takes approve or reject, and has no "
            "effect, form or approvers of its own."
        )
    if not action.targets:
        # An allow needs no event, so this can only keep what is denied from a person.
        return logged_verdict(workspace, action, _ASKED)
    patch = files.get(DIFF, b"")
    named = {os.fsdecode(name) for name in patches.names_in_gits(patch) or ()}
    if workspace.caller.origin and named != {target.path for target in action.targets}:
        raise invalid_diff("A proposal's diff must be as git writes it, and for just its targets.")
    # An older client does not say what its diff deletes.
    return logged_verdict(workspace, action._replace(deletes=patches.deletions(patch)), doubt)
