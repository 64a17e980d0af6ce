"""Runs a drill's steps in order. However one ends, the app is stopped and teardown runs."""

import http.client
import os
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, nullcontext
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from ace_hitl.api.hitl import Hitl
from ace_hitl.drills import gates, report
from ace_hitl.drills.app import App
from ace_hitl.drills.browser import Browser
from ace_hitl.drills.context import DrillContext, Terminal
from ace_hitl.drills.interrupts import Interrupts
from ace_hitl.drills.programs import TICK_S, run_program
from ace_hitl.drills.progress import ProgressPrinter
from ace_hitl.drills.redaction import Secrets
from ace_hitl.drills.results import Ending, Phase, Result
from ace_hitl.drills.script import Check, Gate, Hook, Options, Script, Watch
from ace_hitl.drills.watches import Observation, Poller, Watcher, describe
from ace_hitl.model.errors import HitlError, NotPermittedError
from ace_hitl.model.times import spell_duration

_HELD_BACK = (
    "The app's output is held back until the last gate with a sensitive input has ended. "
    "An input is sensitive unless it has sensitive: false."
)
_REQUEST_LIMIT_S = 5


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
                elif (ending := self._run_step(step)).is_failure:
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
            self._run_step(_Step("cleanup", "processTree", "Stop the app", context.app.stop))
        context.printer.close()

    def _steps(self) -> Iterator[_Step]:
        context, script = self._context, self._script
        for number, hook in enumerate(script.setup, 1):
            run = partial(self._run_hook, hook, lambda: bool(context.interrupts.first))
            yield _Step(f"script-setup-{number}", "commandHook", hook.name, run, "setup")
        # This is a generator, so setup has run by now.
        context.watcher.begin(script.watches)
        if context.options.command:
            yield _Step("spawn", "process", "Start the app", self._start_app)
        if script.ready or context.options.url:
            run = partial(_await_readiness, context, script.ready)
            yield _Step("readiness", "readiness", "Wait until it is ready", run)
        for number, gate in enumerate(script.gates, 1):
            yield _Step(
                id=f"script-gate-{number}",
                kind="humanGate",
                name=gate.name,
                run=partial(self._run_gate, gate, f"Gate {number} of {len(script.gates)}"),
                section="gates",
                go_on_after_failure=gate.continue_on_failure,
                declared=gates.declared(gate),
            )
        for number, check in enumerate(script.checks, 1):
            run = partial(_run_check, context, check)
            yield _Step(f"script-check-{number}", "check", check.name, run, "checks", True)

    def _tear_down(self) -> None:
        interrupts, failed = self._context.interrupts, False
        for number, hook in enumerate(self._script.teardown, 1):
            # A first Ctrl-C asks for this very clean-up. Another ends the hook that is running.
            def is_interrupted_again(before: int = interrupts.repeats) -> bool:
                return interrupts.repeats > before

            run = partial(self._run_hook, hook, is_interrupted_again)
            step = _Step(f"script-teardown-{number}", "commandHook", hook.name, run, "teardown")
            if failed and not hook.always:
                self._skip(step, "An earlier teardown step failed.")
            else:
                failed |= self._run_step(step).is_failure

    def _run_step(self, step: _Step) -> Ending:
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

    def _run_gate(self, gate: Gate, heading: str) -> Result:
        self._context.printer.say(f"{heading}: {gate.name}")
        result = gates.GateRun(self._context, gate).run()
        self._secret_gates -= gate.takes_secret
        self._context.printer.holding_back = self._secret_gates > 0
        return result


def _await_readiness(context: DrillContext, ready: Watch | None) -> Result:
    """The script's `ready` comes first, since the server that is pinned must be the final one."""
    options, met = context.options, []
    deadline = time.monotonic() + options.timeout_seconds
    waits: list[tuple[str, Watch | None, Poller]] = []
    if ready:
        poller = context.watcher.poller(ready, only_new=True)
        waits.append((describe(ready, options.url), ready, poller))
    if url := options.url:
        poller = Poller(lambda _: _request(url), context.watcher.interval)
        waits.append((f"an answer from {url}", None, poller))
    for awaited, watch, poller in waits:
        result = _await(partial(context.wait_result, watch, poller), poller, deadline)
        if not result:
            return _not_seen(Ending.TOO_SLOW, awaited, options.timeout_seconds, poller.latest)
        if result.ending.is_failure:
            return result
        met.append(awaited)
    if options.url and (warning := context.app.pin_server()):
        context.printer.say(warning)
    return Result(Ending.PASSED, f"Waited for {' and for '.join(met)}.")


def _request(url: str) -> Observation:
    """Straight to the host: a proxy's answer would say nothing about the app."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=_REQUEST_LIMIT_S)
    if parts.scheme == "https":
        # Development servers sign their own certificates, and only the status is read.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(
            parts.netloc, timeout=_REQUEST_LIMIT_S, context=context
        )
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    try:
        with closing(connection):
            connection.request("GET", quote(target, safe="%/?=&:@+,;"))
            status = connection.getresponse().status
    except (http.client.HTTPException, UnicodeError) as error:
        return Observation(error=f"no HTTP answer ({type(error).__name__})")
    return Observation(True) if status < 500 else Observation(error=f"the HTTP status is {status}")


def _run_check(context: DrillContext, check: Check) -> Result:
    """A command runs once. Anything else has until the timeout to come true."""
    watch = check.watch

    def lost(thorough: bool) -> Result | None:
        result = context.app_lost(thorough=thorough)
        return None if context.app.has_finished else result

    def obstacle(thorough: bool = False) -> Result | None:
        return context.interruption() or lost(thorough)

    fields = {"selector": watch.selector, "file": watch.file, "expectText": watch.text}
    if watch.program:
        ran, output = run_program(
            watch.program, check.timeout_ms, lambda: bool(obstacle()), watch.text
        )
        if ran.ending.is_failure:
            context.printer.quote(output)
        return (obstacle(thorough=True) or ran)._replace(details={**fields, **ran.details})
    poller, seconds = context.watcher.poller(watch, only_new=False), check.timeout_ms / 1000
    awaited = describe(watch, context.options.url)
    passed = Result(Ending.PASSED, f"Found {awaited}.")
    result = _await(
        lambda: (obstacle(thorough=True) or passed) if poller.poll() else obstacle(),
        poller,
        time.monotonic() + seconds,
    ) or _not_seen(Ending.FAILED, awaited, seconds, poller.latest)
    seen = {"observedText": poller.latest.text, "observedError": poller.latest.error}
    return result._replace(details=fields | seen)


def _await(
    wait_result: Callable[[], Result | None], poller: Poller, deadline: float
) -> Result | None:
    with poller:
        while not (result := wait_result()) and time.monotonic() < deadline:
            time.sleep(TICK_S)
    return result


def _not_seen(ending: Ending, awaited: str, seconds: float, last: Observation) -> Result:
    why = f" At the last look: {last.error}" if last.error else ""
    return Result(ending, f"Waited {spell_duration(seconds)} in vain for {awaited}.{why}")
