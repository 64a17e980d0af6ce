"""The terminal of a drill or a self-test, which may be absent or go away."""

import os
import sys
import termios
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TextIO

from ace_hitl.cli.console import Console
from ace_hitl.model.values import Event

if TYPE_CHECKING:
    from ace_hitl.api.hitl import Hitl
    from ace_hitl.drills.narrator import Line
    from ace_hitl.drills.stage import Desk


def desk_for(console: Console, hitl: "Hitl") -> "Desk":
    from ace_hitl.drills.stage import Desk
    from ace_hitl.people.shared.clipboard import copy

    at_prompt = False

    def write(line: "Line") -> None:
        nonlocal at_prompt
        shown = "\n" * at_prompt + "| " * (line.kind == "output") + line.text
        at_prompt = False
        about = {"id": line.event_id} if line.event_id else {}
        tolerantly(partial(console.aside, line.kind, {"message": line.text, **about}, shown))

    def prompt(event: Event, default: str | None) -> None:
        from ace_hitl.people.prompts import attend

        nonlocal at_prompt
        at_prompt = True
        try:
            attend(hitl, event, default=default)
        except (OSError, termios.error):  # The terminal has gone, and other faces may answer.
            discard(sys.stderr)
        finally:
            at_prompt = False

    return Desk(write, os.isatty(2), prompt if _owns_terminal() else None, copy)


def _owns_terminal() -> bool:
    """A background job that read from its terminal would be stopped, deadlines and all."""
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return os.isatty(0)


def tolerantly(write: Callable[[], None]) -> None:
    """The clean-up must go on when the terminal or the reader has gone."""
    try:
        write()
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Or Python would fail again, flushing at exit, and change the exit code."""
    with suppress(OSError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
