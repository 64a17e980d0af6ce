"""Completes what an asker said with what only its machine knows: settings, programs, pins."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from ace_hitl.model.choices import CONFIRM, declining_by_name, is_confirm, recommending
from ace_hitl.model.errors import HitlError, InvalidInputError
from ace_hitl.model.questions import check_count, checked
from ace_hitl.model.text import clean_text
from ace_hitl.model.times import LONGEST_S
from ace_hitl.model.values import Question
from ace_hitl.system.pins import pin_all
from ace_hitl.workspace.workspace import Workspace


def deadline(seconds: float | None) -> datetime | None:
    """Zero means the default, which is none."""
    if seconds and not 0 < seconds <= LONGEST_S:
        raise InvalidInputError("--expires takes a time from now, such as 10m.")
    return datetime.now(UTC) + timedelta(seconds=seconds) if seconds else None


def checked_key(key: str | None) -> str | None:
    if key is not None and not clean_text(key, "key"):
        raise InvalidInputError("The key is empty.")
    return key and clean_text(key, "key")


def draft(
    workspace: Workspace,
    question: Question,
    *,
    confirm: bool,
    recommend: str | None,
    pins: Iterable[str],
) -> Question:
    """`question.kind` is empty if the asker named none."""
    if not "".join(question.questions).strip():
        raise InvalidInputError("Question required")
    if confirm and question.choices:
        raise InvalidInputError("--confirm brings its own choices. Drop it, or drop the others.")
    kind = question.kind or workspace.settings.default_kind
    if not question.choices and (confirm or (kind == "approval" and not question.secret)):
        question = question._replace(choices=CONFIRM)
    choices = declining_by_name(question.choices, question.effect)
    question = checked(question._replace(choices=choices))
    if recommend:
        question = checked(question._replace(choices=recommending(recommend, question.choices)))
    if not question.kind and question.choices:
        kind = "approval" if is_confirm(question.choices) else "decision"
    paths = [os.path.abspath(os.path.join(workspace.directory, path)) for path in pins]
    check_count(paths, "pins")
    effect = question.effect
    if effect:
        from ace_hitl.effects.declaring import resolve, scripts_of

        effect = resolve(effect, workspace.directory)
        paths = scripts_of(effect, workspace.checkout.top) + paths
    return question._replace(kind=kind, effect=effect, pins=pin_all(paths))


def bound(workspace: Workspace, question: Question, attached: Iterable[str]) -> Question:
    """With the baseline of its effect. `attached` are the originals of its attachments."""
    from ace_hitl.effects.binding import baseline_of

    assert question.effect
    sources = pin_all(filter(os.path.isfile, attached))
    try:
        baseline = baseline_of(question.effect, workspace.checkout.top, sources)
    except (HitlError, OSError) as error:
        raise InvalidInputError(
            f"The effect cannot be bound to its worktree: {error}\nIf it does not depend on the "
            "worktree, add --effect-independent."
        ) from None
    return question._replace(baseline=baseline)
