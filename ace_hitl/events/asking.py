"""Asks a question.

What the asker said is completed with what only its machine knows: settings, programs and pins.
It then goes through its provider to `adding`.
"""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from ace_hitl.events.adding import add, withdraw
from ace_hitl.lifecycle.asking import Added
from ace_hitl.model.answers import PLACEHOLDER
from ace_hitl.model.choices import CONFIRM, declining_by_name, is_confirm, recommending
from ace_hitl.model.errors import HitlError, InvalidInputError, ProviderUnavailableError
from ace_hitl.model.plain import several
from ace_hitl.model.questions import check_count, check_kind, checked
from ace_hitl.model.text import clean_text
from ace_hitl.model.times import LONGEST_S
from ace_hitl.model.values import Action, Baseline, Effect, Event, Question, Request
from ace_hitl.providers import registry
from ace_hitl.providers.base import Provider
from ace_hitl.settings.loading import read_yaml
from ace_hitl.system.pins import pin_all
from ace_hitl.workspace import panes
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.model.verdicts import Verdict

Paths = Iterable[str | os.PathLike[str]]
_ASSIGN_KEYS = ("provider", "model", "session_id")


def create(
    workspace: Workspace,
    question: Question,
    folder: str,
    assignment: str | None,
    step: str | None,
    step_name: str | None,
) -> Event:
    given = {"assignment": assignment, "step": step, "step_name": step_name}
    labels = [(key, value) for key, value in given.items() if value]
    if assignment:
        with workspace.home.as_owner():
            name = clean_text(assignment, "assignment")
            labels += _requester_labels(workspace.checkout.top, name, step)
    kind = check_kind(question.kind) if question.kind else workspace.settings.default_kind
    question = checked(question._replace(kind=kind, labels=tuple(labels)))
    return add(workspace, question, folder=folder).event


def ask(
    workspace: Workspace, asked: Question, wanted: Request, attachments: Paths, needs_pane: bool
) -> Event:
    """`asked` is drafted. `wanted` is as the asker gave it, so its provider may be empty."""
    needs_pane = needs_pane and workspace.has_own_files  # No server can type into a pane here.
    name, provider, ref = registry.choose(wanted.provider, workspace.settings.provider, needs_pane)
    given = (wanted.work, wanted.attempt, wanted.project, wanted.harness, wanted.plan)
    labels = (clean_text(label or "", "label") or None for label in given)
    request = Request(name, ref, _checked_key(wanted.key), *labels)
    files: dict[str, bytes] = {}
    if paths := [os.path.join(workspace.directory, path) for path in several(attachments)]:
        from ace_hitl.events.attachments import described, read_all

        files = read_all(paths)
        asked = asked._replace(attachments=described(files))
    if asked.effect:
        asked = asked._replace(baseline=_baseline(workspace, asked.effect, paths))
    return _through_provider(workspace, provider, asked, request, files)


class Prompt(NamedTuple):
    """How a person is asked for permission, if policy does not decide."""

    title: str | None
    body: str | None
    key: str | None
    expires: float | None


def ask_permission(
    workspace: Workspace,
    action: Action,
    prompt: Prompt,
    files: dict[str, bytes],
    client_verdict: "Verdict | None",
) -> Event:
    """An event that policy has decided is answered from the start, so no person is alerted."""
    from ace_hitl.events.attachments import described
    from ace_hitl.model.verdicts import priority_of, title_of

    title = prompt.title or title_of(action)
    question = Question(
        title=title,
        kind="approval",
        questions=(title,),
        context=prompt.body,
        attachments=described(files),
        priority=priority_of(action),
        action=action,
    )
    question = drafted(workspace, question, True, None, (), prompt.expires)
    name, provider, ref = registry.choose(None, workspace.settings.provider, needs_pane=False)
    request = Request(name, ref, _checked_key(prompt.key))
    return _through_provider(workspace, provider, question, request, files, client_verdict)


def _deadline(seconds: float | None) -> datetime | None:
    """Zero means the default, which is none."""
    if seconds and not 0 < seconds <= LONGEST_S:
        raise InvalidInputError("--expires takes a time from now, such as 10m.")
    return datetime.now(UTC) + timedelta(seconds=seconds) if seconds else None


def _checked_key(key: str | None) -> str | None:
    if key is not None and not clean_text(key, "key"):
        raise InvalidInputError("The key is empty.")
    return key and clean_text(key, "key")


def drafted(
    workspace: Workspace,
    question: Question,
    confirm: bool,
    recommend: str | None,
    pins: Paths,
    expires: float | None,
) -> Question:
    """`question.kind` is empty if the asker named none."""
    kind = question.kind and check_kind(question.kind)
    question = question._replace(kind=kind, expires_at=_deadline(expires))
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
    paths = [os.path.abspath(os.path.join(workspace.directory, path)) for path in several(pins)]
    check_count(paths, "pins")
    effect = question.effect
    if effect:
        from ace_hitl.system.recipes import scripts_of

        effect = _resolved(effect, workspace.directory)
        paths = scripts_of(effect, workspace.checkout.top) + paths
    return question._replace(kind=kind, effect=effect, pins=pin_all(paths))


def _baseline(workspace: Workspace, effect: Effect, attached: Iterable[str]) -> Baseline | None:
    """`attached` are the originals of the question's attachments."""
    from ace_hitl.system.baselines import baseline_of

    sources = pin_all(filter(os.path.isfile, attached))
    try:
        return baseline_of(effect, workspace.checkout.top, sources)
    except (HitlError, OSError) as error:
        raise InvalidInputError(
            f"The effect cannot be bound to its worktree: {error}\nIf it does not depend on the "
            "worktree, add --effect-independent."
        ) from None


def _through_provider(
    workspace: Workspace,
    provider: Provider,
    question: Question,
    request: Request,
    attachments: Mapping[str, bytes],
    client_verdict: "Verdict | None" = None,
) -> Event:
    name, question = request.provider, question._replace(request=request)
    made: list[Added] = []
    refusals: list[HitlError] = []

    def submit() -> Event:
        try:
            if not made:
                made.append(add(workspace, question, attachments, client_verdict=client_verdict))
        except HitlError as error:
            refusals.append(error)
            raise
        return made[0].event

    panes.note(workspace.home, name, request.ref)
    try:
        provider.ask(question, submit)
        if not made:
            raise ProviderUnavailableError("it made no request")
    except Exception as error:
        if error in refusals:
            raise
        cause = f"Provider '{name}' is unavailable: {str(error).rstrip('.') or repr(error)}."
        if not made:
            raise ProviderUnavailableError(f"{cause} Nothing was written.") from error
        raise _cancelled_after_failure(workspace, made[0], cause) from error
    return made[0].event


def _cancelled_after_failure(
    workspace: Workspace, added: Added, cause: str
) -> ProviderUnavailableError:
    event = added.event
    if not added.new:
        return ProviderUnavailableError(f"{cause} The earlier request {event.id} stands.")
    try:
        event = withdraw(workspace, event.id, f"orphan. {cause}")
        fate = "It is cancelled and cannot be approved; ask again."
    except HitlError as error:
        fate = f"It could not be cancelled: {error}"
    return ProviderUnavailableError(
        f"{cause} HITL event {event.id} was left as an orphan. {fate}", event=event
    )


def _requester_labels(top: str, assignment: str, step: str | None) -> list[tuple[str, str]]:
    """The agent session behind an `ace-assign` step, so that a resume can reach it.

    Tries the step, its dotted ancestors, then the newest session file.
    """
    import glob

    folder = f"{top}/.ace-local/assign/{assignment.partition('@')[0].strip()}/sessions"
    parts = step.strip().split(".") if step else []
    steps = [f"{folder}/{'.'.join(parts[:n])}-session.yml" for n in range(len(parts), 0, -1)]
    others = filter(os.path.exists, glob.glob(f"{glob.escape(folder)}/*-session.yml"))
    for path in (*steps, *sorted(others, key=os.path.getmtime, reverse=True)):
        try:
            fields = read_yaml(path)[1]
        except HitlError:
            continue  # Another tool's file must not stop a question.
        texts = {key: text for key in _ASSIGN_KEYS if isinstance(text := fields.get(key), str)}
        if known := [(f"requester_{key}", str(v)) for key, v in texts.items() if v.strip()]:
            return known
    return []


def _resolved(effect: Effect, directory: str) -> Effect:
    """Its folder and its program are fixed at the ask."""
    import shutil

    cwd = os.path.abspath(os.path.join(directory, effect.cwd or ""))
    clean_text(cwd, "effect's folder")
    if not os.path.isdir(cwd):
        raise InvalidInputError(f"--effect-cwd must be a folder that exists, and {cwd} is not.")
    name, *arguments = effect.argv
    if PLACEHOLDER in name:
        raise InvalidInputError(f"The effect's program cannot come from {PLACEHOLDER}.")
    program = shutil.which(os.path.join(cwd, name) if "/" in name else name)
    if not program:
        hint = " Give each word its own --effect-arg: there is no shell." if " " in name else ""
        raise InvalidInputError(
            f"The effect's program '{name}' is not found, or is not executable.{hint}"
        )
    return effect._replace(argv=(os.path.abspath(program), *arguments), cwd=cwd)
