"""What comes before any scenario: the health check, and whether the operator is there."""

import os
from functools import partial

from ace_hitl.drills.narrator import Line
from ace_hitl.drills.selftest.bench import Bench, SilenceError, UnmetError, require
from ace_hitl.model.answers import whole_answer
from ace_hitl.model.errors import NotPermittedError
from ace_hitl.model.times import spell_duration
from ace_hitl.model.values import Effect

_DAMAGE = ("broken", "duplicate")


class NotReadyError(UnmetError):
    pass


def health(bench: Bench) -> str:
    """The loop itself, with nobody in it."""
    rig = bench.rig
    if damage := [each for each in rig.doctor(scope="current") if each.kind in _DAMAGE]:
        first = damage[0]
        raise UnmetError(f"{first.path}: {first.message} For all of it: ace-hitl doctor")
    rig.make_folder(bench.folder)
    mark = f"{bench.folder}/health"
    event = bench.ask("This one answers itself.", effect=Effect(("touch", mark)), expires=None)
    rig.sessionless().answer(event.id, "approve", expect=event.digest)  # No self-answer.
    rig.wait(event.id)
    require("The effect's file", os.path.exists(mark), True)
    return "A question was stored, answered and collected, and its effect ran."


def readiness(bench: Bench, outline: str) -> str:
    limit = spell_duration(bench.options.timeout)
    instruction = (
        f"Are you ready for the self-test in {bench.rig.worktree}?\n\n{outline}\n\n"
        f"Each step says where to answer and what to type, and waits {limit}. Cancel a step's "
        "question to skip it, or a face's first to skip that face. Approve this by any face, "
        "such as:\n\n    ace-hitl update {id} --answer approve"
    )
    try:
        return _ask_if_ready(bench, instruction)
    except (SilenceError, NotReadyError):
        bench.title += ", asked again"
        return _ask_if_ready(bench, instruction)


def _ask_if_ready(bench: Bench, instruction: str) -> str:
    event = bench.ask(instruction, confirm=True, expires=bench.options.ready_timeout)
    if bench.desk.attend:
        try:
            bench.interrupts.until_interrupted(partial(bench.desk.attend, event, None))
        except NotPermittedError as error:  # It is an agent's terminal, and others may answer.
            bench.desk.write(Line("progress", str(error)))
    if not bench.desk.attend or bench.rig.show(event.id).open:
        bench.require_uninterrupted()
        bench.instruct(event, instruction)
    event = bench.answered(event)
    if event.declined:
        raise NotReadyError(f"{event.answered_by} is not ready: {whole_answer(event)}")
    return f"By {event.answered_by} via {event.answered_via}."
