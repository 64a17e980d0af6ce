"""Runs a drill's steps in order. However one ends, the app is stopped and teardown runs."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext
from functools import partial
from typing import NamedTuple

from ace_hitl.api.hitl import Hitl
from ace_hitl.drills import checks, gates, report
from ace_hitl.drills.app import App
from ace_hitl.drills.browser import Browser
from ace_hitl.drills.context import DrillContext, Terminal
from ace_hitl.drills.hooks import run_program
from ace_hitl.drills.interrupts import Interrupts
from ace_hitl.drills.progress import ProgressPrinter
from ace_hitl.drills.redaction import Secrets
from ace_hitl.drills.results import Ending, Phase, Result
from ace_hitl.drills.script import Gate, Hook, Options, Script
from ace_hitl.drills.watches import Watcher
from ace_hitl.model.errors import HitlError, NotPermittedError

_HELD_BACK = (
    "The app's output is held back until the last gate with a sensitive input has ended. "
    "An input is sensitive unless it has sensitive: false."
)


def needs_browser(script: Script, options: Options) -> bool:
    return bool(options.url) and any(watch.selector for watch in script.watches)


def run(
    hitl: Hitl, script: Script, options: Options, terminal: Terminal, interrupts: Interrupts
) -> report.Report:
    """Raises only before the first step."""
    if script.gates and os.geteuid() == 0 and os.stat(hitl.worktree).st_uid != 0:
        # The whole process becomes a store's owner while it waits, and programs start meanwhile.
        raise NotPermittedError(f"Run a drill in {hitl.worktree} as its owner, not as root.")
    secrets, app = Secrets(), App(options)
    for gate in script.gates:
        if gate.clipboard and gate.clipboard.sensitive:
            secrets.add(gate.clipboard.value)
    printer = ProgressPrinter(terminal.write, secrets, terminal=terminal.live)
    browser = Browser(options, interrupts) if needs_browser(script, options) else None
    with closing(browser) if browser else nullcontext():
        watcher = Watcher(options, app, browser)
        context = DrillContext(hitl, options, terminal, app, watcher, secrets, printer, interrupts)
        phases = _Drill(context, script).run()
    return report.build(context, script, phases)


class _Step(NamedTuple):
    id: str
    kind: str
    name: str
    run: Callable[[], Result]
    section: str | None = None
    go_on_after_failure: bool = False
    declared: Mapping[str, object] = {}


class _Drill:
    def __init__(self, context: DrillContext, script: Script):
        self._context, self._script = context, script
        self._phases: list[Phase] = []
        self._secret_gates = sum(gate.takes_secret for gate in script.gates)

    def run(self) -> list[Phase]:
        stopped = False
        try:
            for step in self._steps():
                if stopped or self._context.interrupts.first:
                    self._skip(step, "The drill had stopped.")
                elif (ending := self._take(step)).is_failure:
                    stopped = ending.stops_drill or not step.go_on_after_failure
            self._note_interruption()
        finally:
            self._stop_app()
            self._tear_down()
        self._note_interruption()
        return self._phases

    def _stop_app(self) -> None:
        context = self._context
        context.printer.holding_back = False
        if context.options.command:
            self._take(_Step("cleanup", "processTree", "Stop the app", context.app.stop))
        context.printer.close()

    def _steps(self) -> Iterator[_Step]:
        context, script = self._context, self._script
        for number, hook in enumerate(script.setup, 1):
            run = partial(self._run_hook, hook, lambda: bool(context.interrupts.first))
            yield _Step(f"script-setup-{number}", "commandHook", hook.name, run, "setup")
        # Steps are drawn one at a time, so setup has run by now.
        context.watcher.begin(script.watches)
        if context.options.command:
            yield _Step("spawn", "process", "Start the app", self._start_app)
        if script.ready or context.options.url:
            run = partial(checks.await_readiness, context, script.ready)
            yield _Step("readiness", "readiness", "Wait until it is ready", run)
        for number, gate in enumerate(script.gates, 1):
            yield _Step(
                id=f"script-gate-{number}",
                kind="humanGate",
                name=gate.name,
                run=partial(self._take_gate, gate, f"Gate {number} of {len(script.gates)}"),
                section="gates",
                go_on_after_failure=gate.continue_on_failure,
                declared=gates.declared(gate),
            )
        for number, check in enumerate(script.checks, 1):
            run = partial(checks.run_check, context, check)
            yield _Step(f"script-check-{number}", "check", check.name, run, "checks", True)

    def _tear_down(self) -> None:
        interrupts, failed = self._context.interrupts, False
        for number, hook in enumerate(self._script.teardown, 1):
            # A first Ctrl-C asks for this very clean-up. Another ends the hook that is running.
            def insisted(before: int = interrupts.repeats) -> bool:
                return interrupts.repeats > before

            run = partial(self._run_hook, hook, insisted)
            step = _Step(f"script-teardown-{number}", "commandHook", hook.name, run, "teardown")
            if failed and not hook.always:
                self._skip(step, "An earlier teardown step failed.")
            else:
                failed |= self._take(step).is_failure

    def _take(self, step: _Step) -> Ending:
        began = time.monotonic()
        try:
            result = step.run()
        except (HitlError, OSError) as error:
            result = Result(Ending.BROKE, str(error))
        except Exception as error:
            result = Result(Ending.BROKE, f"Unexpected {type(error).__name__}: {error}")
        self._record(step, result, round((time.monotonic() - began) * 1000))
        status = result.ending.step_status.capitalize()
        self._context.printer.say(f"{status}: {step.name}. {result.message}")
        return result.ending

    def _skip(self, step: _Step, why: str) -> None:
        self._record(step, Result(Ending.SKIPPED, why), 0)

    def _record(self, step: _Step, result: Result, duration_ms: int) -> None:
        result = result._replace(details={**step.declared, **result.details})
        self._phases.append(Phase(step.id, step.kind, step.name, step.section, duration_ms, result))

    def _note_interruption(self) -> None:
        """For a signal that fell between two steps."""
        result = self._context.interruption()
        if result and all(phase.result.ending is not result.ending for phase in self._phases):
            self._phases.append(Phase("interrupt", "signal", "Signal", None, 0, result))

    def _run_hook(self, hook: Hook, give_up: Callable[[], bool]) -> Result:
        result, output = run_program(hook.program, hook.timeout_ms, give_up)
        if result.ending.is_failure:
            self._context.printer.quote(output)
        return result._replace(details={**result.details, "always": hook.always})

    def _start_app(self) -> Result:
        context = self._context
        watches = self._script.watches
        result = context.app.start(str(watch.text) for watch in watches if watch.source == "output")
        if context.app.output:
            context.printer.holding_back = self._secret_gates > 0
            if self._secret_gates:
                context.printer.say(_HELD_BACK)
            context.printer.follow(context.app.output)
        return result

    def _take_gate(self, gate: Gate, heading: str) -> Result:
        self._context.printer.say(f"{heading}: {gate.name}")
        result = gates.GateRun(self._context, gate).take()
        self._secret_gates -= gate.takes_secret
        self._context.printer.holding_back = self._secret_gates > 0
        return result
