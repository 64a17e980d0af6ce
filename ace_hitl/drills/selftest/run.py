"""One run: health, readiness, the scenarios, the clean-up, and then posting and saving."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from ace_hitl.drills.progress import Line
from ace_hitl.drills.results import Ending
from ace_hitl.drills.selftest import faces, services, table
from ace_hitl.drills.selftest.harness import (
    Harness,
    SilenceError,
    UnmetError,
    WithdrawnError,
    answerer,
    require,
)
from ace_hitl.drills.selftest.scenarios import SCENARIOS, approve
from ace_hitl.drills.selftest.services import Integrations
from ace_hitl.drills.selftest.table import Outcome, Row
from ace_hitl.model.answers import whole_answer
from ace_hitl.model.errors import HitlError, NotPermittedError
from ace_hitl.model.plain import to_plain
from ace_hitl.model.times import spell_duration
from ace_hitl.model.values import Effect

_ALL = "all"


class Case(NamedTuple):
    """`needs` is the scenario of its face that must have passed. One with no `run` has already
    ended, as `verdict` says: a status and its reason."""

    face: str
    scenario: str
    run: Callable[[], str] | None = None
    needs: str | None = None
    verdict: tuple[str, str] = ("skip", "")


def cases(harness: Harness, integrations: Integrations) -> list[Case]:
    found: list[Case] = []
    for name in dict.fromkeys(harness.options.faces):
        try:
            found += [*_cases_of(name, harness, integrations)]
        except HitlError as error:  # Its settings are there, and wrong.
            found.append(Case(name, _ALL, verdict=("fail", str(error))))
    return found


def outline(planned: list[Case]) -> str:
    runnable = [case for case in planned if case.run]
    names = list(dict.fromkeys(case.face for case in runnable))
    notes = {
        "web": "Have `ace-hitl serve` running, and its page open.",
        "slack": "Have `ace-hitl slack` running.",
        "agent": "It starts an agent for two short prompts, which its provider may charge for.",
    }
    count = f"It has {len(runnable)} step{'s' * (len(runnable) > 1)}, for: {', '.join(names)}."
    return " ".join([count, *(notes[name] for name in names if name in notes)])


def _cases_of(name: str, harness: Harness, integrations: Integrations) -> Iterator[Case]:
    face = next((face for face in faces.ANSWERING if face.name == name), None)
    if missing := face.missing(harness.hitl) if face else _missing(name, harness):
        yield _absent(name, _ALL, missing)
    elif face:
        if face is faces.SLACK:
            yield Case(name, "check", partial(services.slack_check, harness, integrations))
        for scenario, (run, needs) in SCENARIOS.items():
            if scenario in face.steps:
                yield Case(name, scenario, partial(run, harness, face), needs)
    elif name == "notifications":
        yield Case(name, "alert", partial(services.alert, harness, integrations))
        missing = faces.BUTTONS.missing(harness.hitl)
        press = Case(name, "approve", partial(approve, harness, faces.BUTTONS), "alert")
        yield _absent(name, "approve", missing) if missing else press
    elif name == "agent":
        agent = services.ManagedAgent(harness)
        yield Case(name, "start", agent.start)
        yield Case(name, "steer", agent.steer, "start")
        yield Case(name, "stop", agent.stop, "start")
    else:
        yield Case(name, "set-up", partial(services.plugged_in, harness))


def _missing(name: str, harness: Harness) -> str | None:
    hitl = harness.hitl
    if name == "notifications":
        return None if hitl.has_targets() else "The setting `notify` names no target."
    if name == "agent":
        return None if hitl.sessions.agents() else "The setting `agents` names none."
    return None if hitl.host_setups() else "No agent is plugged in. See: ace-hitl init --agent"


def _absent(face: str, scenario: str, missing: str) -> Case:
    return Case(face, scenario, verdict=("skip", f"Not set up. {missing}"))


_DAMAGE = ("broken", "duplicate")


class NotReadyError(UnmetError):
    pass


def health(harness: Harness) -> str:
    """Asks, answers and runs an effect, with no person involved."""
    hitl = harness.hitl
    if damage := [each for each in hitl.doctor(scope="current") if each.kind in _DAMAGE]:
        first = damage[0]
        raise UnmetError(f"{first.path}: {first.message} For all of it: ace-hitl doctor")
    hitl.make_folder(harness.folder)
    mark = f"{harness.folder}/health"
    event = harness.ask("This one answers itself.", effect=Effect(("touch", mark)), expires=None)
    hitl.sessionless().answer(event.id, "approve", expect=event.digest)  # No self-answer.
    hitl.wait(event.id)
    require("The effect's file", os.path.exists(mark), True)
    return "A question was stored, answered and collected, and its effect ran."


def readiness(harness: Harness, outline: str) -> str:
    limit = spell_duration(harness.options.timeout)
    instruction = (
        f"Are you ready for the self-test in {harness.hitl.worktree}?\n\n{outline}\n\n"
        f"Each step says where to answer and what to type, and waits {limit}. Cancel a step's "
        "question to skip it, or an interface's first to skip all of its. Approve this anywhere, "
        "such as:\n\n    ace-hitl update {id} --answer approve"
    )
    try:
        return _ask_if_ready(harness, instruction)
    except (SilenceError, NotReadyError):
        harness.title += ", asked again"
        return _ask_if_ready(harness, instruction)


def _ask_if_ready(harness: Harness, instruction: str) -> str:
    event = harness.ask(instruction, confirm=True, expires=harness.options.ready_timeout)
    if harness.terminal.prompt_for:
        try:
            harness.interrupts.until_interrupted(partial(harness.terminal.prompt_for, event, None))
        except NotPermittedError as error:  # It is an agent's terminal, and others may answer.
            harness.terminal.write(Line("progress", str(error)))
    if not harness.terminal.prompt_for or harness.hitl.show(event.id).open:
        harness.require_uninterrupted()
        harness.instruct(event, instruction)
    event = harness.answered(event)
    if event.declined:
        raise NotReadyError(f"{event.answered_by} is not ready: {whole_answer(event)}")
    return answerer(event)


_OWN = "selftest"
_POSTING_S = 3
_NOT_READY = {
    SilenceError: Ending.NO_ANSWER,
    WithdrawnError: Ending.CANCELLED,
    NotReadyError: Ending.DECLINED,
}


class Run:
    def __init__(self, harness: Harness, integrations: Integrations):
        self._harness, self._integrations = harness, integrations
        self._rows: list[Row] = []
        self._closed: dict[str, str] = {}

    def outcome(self) -> Outcome:
        started_at = datetime.now(UTC).replace(microsecond=0)
        try:
            early = self._run_cases()
        finally:
            self._attempt(_OWN, "clean-up", self._clean_up)
        status, exit_code = self._ending(early)
        counts, worktree = table.counts_of(self._rows), self._harness.hitl.worktree
        return Outcome(status, exit_code, worktree, started_at, counts, self._rows)

    def _run_cases(self) -> Ending | None:
        """How it ended, if that was because the operator is not ready."""
        harness, unready = self._harness, None
        harness.title = "Self-test: health"
        unhealthy = self._attempt(_OWN, "health", partial(health, harness))
        planned = cases(harness, self._integrations)
        runnable = [case for case in planned if case.run]
        halt = "The health check did not pass." if unhealthy else None
        if halt or not runnable:
            self._note(Row(_OWN, "readiness", "skip", halt or "There is nothing to test."))
        else:
            harness.title = "Self-test: are you ready"
            ask = partial(readiness, harness, outline(planned))
            unready = self._attempt(_OWN, "readiness", ask)
            halt = "The operator was not ready." if unready else None
        for case in planned:
            if not case.run:
                self._note(Row(case.face, case.scenario, *case.verdict))
            elif reason := self._interruption() or halt or self._obstacle(case):
                self._rows.append(Row(case.face, case.scenario, "skip", reason))
            else:
                step = f"{runnable.index(case) + 1} of {len(runnable)}"
                harness.title = f"Self-test {step}, {case.face}: {case.scenario}"
                # A session's questions may go to its thread, where they would have no buttons.
                harness.asker = (
                    harness.hitl.sessionless() if case.face == faces.SLACK.name else harness.hitl
                )
                self._attempt(case.face, case.scenario, case.run)
        return _NOT_READY.get(type(unready)) if unready else None

    def _interruption(self) -> str | None:
        name = self._harness.interrupts.first
        return name and f"Interrupted ({name})."

    def _obstacle(self, case: Case) -> str | None:
        passed = [r.scenario for r in self._rows if r.face == case.face and r.status == "pass"]
        needed = self._closed.get(case.face) or (case.needs not in passed and case.needs)
        return f"It depends on '{needed}', which did not pass." if needed else None

    def _attempt(self, face: str, scenario: str, run: Callable[[], str]) -> UnmetError | None:
        self._harness.event_id, unmet = None, None
        try:
            status, detail = "pass", run()
        except Exception as error:  # Whatever breaks one scenario, the others still run.
            said = str(error) if isinstance(error, HitlError) else repr(error)
            unmet = error if isinstance(error, UnmetError) else UnmetError(said)
            status, detail = unmet.status, str(unmet)
            if unmet.closes_face:
                self._closed[face] = scenario
        self._note(Row(face, scenario, status, detail, self._harness.event_id))
        return unmet

    def _note(self, row: Row) -> None:
        self._rows.append(row)
        self._harness.terminal.write(Line("progress", table.line(row)))

    def _clean_up(self) -> str:
        if faults := self._harness.clean_up():
            raise UnmetError(" ".join(dict.fromkeys(faults)))
        return "Its events are archived, its sessions cleared and its files removed."

    def _ending(self, early: Ending | None) -> tuple[str, int]:
        if self._harness.interrupts.first:
            return "interrupted", Ending.INTERRUPTED.exit_code
        if early:
            return "not_ready", early.exit_code
        if any(row.status == "fail" for row in self._rows):
            return "failed", Ending.FAILED.exit_code
        if any(row.status == "pass" and row.face != _OWN for row in self._rows):
            return "passed", Ending.PASSED.exit_code
        return "nothing_tested", Ending.FAILED.exit_code


def post(harness: Harness, outcome: Outcome, warn: Callable[[str], None]) -> Outcome:
    """Other processes carry a report to the faces. A store that hangs is left behind too."""
    level, faults = "error" if outcome.exit_code else "success", ["The store did not take it."]

    def send() -> None:
        try:
            harness.hitl.announce(table.lines(outcome), level)
            faults.clear()
        except HitlError as error:
            faults[0] = str(error)

    sender = threading.Thread(target=send, daemon=True)
    sender.start()
    sender.join(_POSTING_S)
    for fault in (left := faults[:]):
        warn(f"The result was not posted. {fault}")
    return outcome._replace(posted=not left)


def save(harness: Harness, outcome: Outcome, folder: str) -> Outcome:
    stem = f"{folder}/{outcome.started_at:%Y%m%d-%H%M%S}-{harness.name}"
    saved = outcome._replace(files=(f"{stem}.md", f"{stem}.json"))
    texts = (table.markdown(saved), json.dumps(to_plain(saved), indent=2, ensure_ascii=False))
    for path, text in zip(saved.files, texts, strict=True):
        harness.hitl.save(path, f"{text}\n")
    return saved
