"""Completes what an asker said with what only its machine knows: settings, programs, pins."""

import os
from collections.abc import Iterable

from ace_hitl.host.pins import pin_all
from ace_hitl.host.workspace import Workspace
from ace_hitl.model.answers import CONFIRM
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.questions import checked
from ace_hitl.model.values import Question


def draft(
    workspace: Workspace, question: Question, *, confirm: bool, pins: Iterable[str]
) -> Question:
    """`question.kind` is empty if the asker named none."""
    if not "".join(question.questions).strip():
        raise InvalidInputError("Question required")
    if confirm and question.choices:
        raise InvalidInputError("--confirm brings its own choices. Drop it, or drop --choice.")
    kind = question.kind or workspace.settings.default_kind
    if not question.choices and (confirm or kind == "approval"):
        question = question._replace(choices=CONFIRM)
    question = checked(question)
    if not question.kind and question.choices:
        kind = "approval" if question.choices == CONFIRM else "decision"
    paths = [os.path.abspath(os.path.join(workspace.directory, path)) for path in pins]
    effect = question.effect
    if effect:
        from ace_hitl.host.declaring import resolve, scripts_of

        effect = resolve(effect, workspace.directory)
        paths = scripts_of(effect, workspace.checkout.top) + paths
    return question._replace(kind=kind, effect=effect, pins=pin_all(paths))
