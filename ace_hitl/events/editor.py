"""Lets a person write an answer in their editor, on a copy that nothing else changes."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.lifecycle.hand_edits import CANCELLED, written_status
from ace_hitl.lifecycle.listing import show
from ace_hitl.lifecycle.secrets import right_way
from ace_hitl.model.choices import opens_with_rejection
from ace_hitl.model.digests import digest_of
from ace_hitl.model.errors import BrokenFileError, HitlError, InvalidInputError, NoAnswerError
from ace_hitl.model.questions import is_guarded
from ace_hitl.model.transitions import require
from ace_hitl.model.upkeep import Original
from ace_hitl.model.values import Event, Question
from ace_hitl.store.codec import decode
from ace_hitl.store.document import Document
from ace_hitl.store.files import disk
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

_JUMPING = ("vi", "vim", "nvim", "nano", "emacs")  # These take +LINE.


class _Text(NamedTuple):
    document: Document
    question: Question

    @property
    def digest(self) -> str:
        return digest_of(self.question, self.document.body.bullets)


@verb("edit", "operator")
def _original(workspace: Workspace, ref: str, amend: bool, scope: str | None) -> Original:
    with workspace.open_event(ref, scope) as (_, lifecycle, event_id):
        event = show(lifecycle, workspace.call(), event_id, with_changes=False)
        require(event, "amend" if amend else "answer")
        stored = lifecycle.store.read(event_id)

    if stored.question.sensitive or (stored.record and stored.record.sensitive):
        raise InvalidInputError(
            f"HITL event '{stored.id}' asks for a secret, which an editor would write to disk. "
            + right_way(stored.id),
            code="secret_exposed",
        )
    name = os.path.basename(stored.path or f"{stored.id}.md")
    return Original(stored.id, stored.question.title, name, stored.document.text)


def edit(
    workspace: Workspace,
    ref: str,
    amend: bool,
    scope: str | None,
    answer: Callable[..., Event],
    cancel: Callable[..., Event],
) -> Event:
    """`answer` and `cancel` are the API's verbs. The copy is deleted only when all that was typed
    in it has been stored."""
    original = _original(workspace, ref, amend, scope)
    stored = _parsed(original.text, original.title)
    folder = tempfile.mkdtemp(prefix="ace-hitl-")
    path = f"{folder}/{os.path.basename(original.name)}"
    disk.write(path, stored.document.text, sync=False)
    # Backdated, so that even a save within the same clock tick shows.
    os.utime(path, (0, os.stat(path).st_mtime - 2))
    untouched = disk.version_at(path)
    # An effect is shown at the top, and must not be scrolled out of sight.
    status = _run_editor(path, 1 if stored.question.effect else stored.document.text.count("\n"))
    if disk.version_at(path) in (untouched, None):
        shutil.rmtree(folder)
        raise _unsent(status, "The copy was not saved")
    try:
        if status:
            raise _unsent(status, "The editor was interrupted")
        copy = _read(stored, path)
        if written_status(copy.document) in CANCELLED:
            event = cancel(original.id, scope=scope)
        else:
            text = _answer_in(stored, copy)
            event = answer(original.id, text, expect=stored.digest, amend=amend, scope=scope)
    except HitlError as error:
        error.args = (f"{error}\nWhat you typed is kept in {path}",)
        raise
    unsent = copy.document.body.answer and not event.answer
    if unsent or _besides_answer(copy) != _besides_answer(stored):
        workspace.warn(f"Your other changes were not applied. They are kept in {path}")
    else:
        shutil.rmtree(folder)
    return event


def _answer_in(stored: _Text, copy: _Text) -> str:
    text, status = copy.document.body.answer, written_status(copy.document)
    if status not in (written_status(stored.document), "answered"):
        raise _unsent(0, f"The copy's status was set to {status}")
    if not text:
        raise _unsent(0, "The copy has no text under `## Answer`")
    reworded = is_guarded(stored.question) and copy.digest != stored.digest
    if reworded and not opens_with_rejection(text):
        raise InvalidInputError("You changed what it asks, so your answer was not sent.")
    return text


def _run_editor(path: str, line: int) -> int:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    jump = [f"+{line}"] if os.path.basename(editor.strip().partition(" ")[0]) in _JUMPING else []
    # The variable may hold arguments and quotes, as it does for git.
    with subprocess.Popen(["/bin/sh", "-c", f'{editor} "$@"', "ace-hitl", *jump, path]) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # Ctrl-C belongs to the editor.


def _unsent(status: int, otherwise: str) -> HitlError:
    if status == -signal.SIGINT or not status:
        return NoAnswerError(f"{otherwise}, so nothing was sent.")
    return HitlError(
        f"The editor ended with status {status}, so nothing was sent. "
        "$VISUAL or $EDITOR names the editor.",
        code="editor_failed",
    )


def _parsed(text: str, title: str) -> _Text:
    document = Document(text)
    return _Text(document, decode(document, title))


def _read(stored: _Text, path: str) -> _Text:
    try:
        return _parsed(disk.read_text(path)[0], stored.question.title)
    except BrokenFileError as error:
        raise error.at(path) from None


def _besides_answer(stored: _Text) -> object:
    document = stored.document
    fields = {k: v for k, v in document.fields.items() if k not in ("status", "answered")}
    return fields, document.body.with_answer(None).split()
