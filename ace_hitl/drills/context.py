"""What the steps of a running drill share."""

from collections.abc import Callable
from typing import NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.drills.app import App
from ace_hitl.drills.interrupts import Interrupts
from ace_hitl.drills.progress import Line, ProgressPrinter
from ace_hitl.drills.redaction import Secrets
from ace_hitl.drills.results import Ending, Result
from ace_hitl.drills.script import Options, Watch
from ace_hitl.drills.watches import Poller, Watcher
from ace_hitl.model.values import Event


class Terminal(NamedTuple):
    """The drill's own terminal.

    `write` shows a line, and `live` says that a person sees it. `prompt_for(event, choice
    for Enter)` prompts until the event is settled; it is None where nobody can type.
    """

    write: Callable[[Line], None]
    live: bool
    prompt_for: Callable[[Event, str | None], None] | None
    copy: Callable[[str], bool]


class DrillContext(NamedTuple):
    hitl: Hitl
    options: Options
    terminal: Terminal
    app: App
    watcher: Watcher
    secrets: Secrets
    printer: ProgressPrinter
    interrupts: Interrupts

    def interruption(self) -> Result | None:
        name = self.interrupts.first
        return Result(Ending.INTERRUPTED, f"The drill was interrupted ({name}).") if name else None

    def app_lost(self, *, thorough: bool) -> Result | None:
        loss = self.app.loss(thorough=thorough)
        return Result(Ending.APP_LOST, loss) if loss else None

    def wait_result(self, watch: Watch | None, poller: Poller | None) -> Result | None:
        """How a wait ends now, if it does. What was seen counts only if it was the app's doing."""
        if interruption := self.interruption():
            return interruption
        met = bool(poller and poller.poll())
        lost = self.app_lost(thorough=met)
        if lost and poller and watch and watch.source in ("output", "file"):
            # A command may write its last line and exit before we look.
            met = self.app.has_finished and poller.poll()
            lost = None if met else lost
        return lost or (Result(Ending.PASSED, "") if met else None)
