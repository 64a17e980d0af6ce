"""Lets a person write an answer in their editor, on a copy that nothing else changes."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable

from ace_hitl.lifecycle.answering import Reply
from ace_hitl.lifecycle.judging import digest
from ace_hitl.model.errors import BrokenFileError, HitlError, NoAnswerError
from ace_hitl.model.values import Event
from ace_hitl.store.codec import decode
from ace_hitl.store.document import Document
from ace_hitl.store.files import disk
from ace_hitl.store.protocol import Stored


def edit(stored: Stored, send: Callable[[Reply], Event], warn: Callable[[str], None]) -> Event:
    """The copy is deleted only when all that was typed in it has been stored."""
    folder = tempfile.mkdtemp(prefix="ace-hitl-")
    path = f"{folder}/{os.path.basename(stored.path or stored.id)}"
    disk.write(path, stored.document.text, sync=False)
    # Backdated, so that even a save within the same clock tick shows.
    os.utime(path, (0, os.stat(path).st_mtime - 2))
    untouched = disk.version_at(path)
    status = _run_editor(path)
    if disk.version_at(path) in (untouched, None):
        shutil.rmtree(folder)
        raise _unsent(status, "The copy was not saved")
    try:
        copy = _read(stored, path)
        if status or not copy.document.body.answer:
            raise _unsent(status, "The copy has no text under `## Answer`")
        # A change to the question in the copy would mean approving something else.
        event = send(Reply(copy.document.body.answer, expect=digest(copy)))
    except HitlError as error:
        error.args = (f"{error}\nWhat you typed is kept in {path}",)
        raise
    if _besides_answer(copy) == _besides_answer(stored):
        shutil.rmtree(folder)
    else:
        warn(f"Only the answer was sent. Your other changes are kept in {path}")
    return event


def _run_editor(path: str) -> int:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # The variable may hold arguments and quotes, as it does for git.
    with subprocess.Popen(["/bin/sh", "-c", f'{editor} "$@"', "ace-hitl", path]) as process:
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


def _read(stored: Stored, path: str) -> Stored:
    try:
        document = Document(disk.read_text(path)[0])
        return stored._replace(document=document, question=decode(document, stored.question.title))
    except BrokenFileError as error:
        raise error.at(path) from None


def _besides_answer(stored: Stored) -> object:
    document = stored.document
    fields = {k: v for k, v in document.fields.items() if k not in ("status", "answered")}
    return fields, document.body.with_answer(None).split()
