"""Programs that run a command with other variables or more arguments."""

from ace_hitl.policy.programs.behaviour import FOUND, Inner
from ace_hitl.policy.programs.run import Run, is_literal
from ace_hitl.policy.shell.syntax import UNKNOWN


def env(run: Run) -> None:
    variables: list[tuple[str, str]] = []
    for text, end in run.operands:
        name, equals, value = text.partition("=")
        if not equals or not is_literal(name):
            if any(option.effect is None for option in run.options):
                run.worsen("unknown")
            run.runs(Inner(run.words[end - 1 :], end - 1, tuple(variables)))
            return
        variables.append((name, value))
    run.worsen("credentials", "shows the environment, with any credentials")


def xargs(run: Run) -> None:
    if any(option.effect is None for option in run.options):
        run.worsen("unknown")
    if not run.operands:
        return
    start = run.operands[0].end - 1
    words = run.words[start:]
    marks = [value.text for value in run.values("-I")]
    if not marks:
        # Two, as the second operand of some programs is written to.
        run.runs(Inner((*words, FOUND, FOUND), start, found="stdin"))
        if not run.given("-r --no-run-if-empty"):
            run.runs(Inner(words, start))
    elif len(run.options) > 1 and run.given("-n --max-args -L"):  # These undo `-I`.
        run.worsen("unknown", "has options that contradict each other")
    elif len(marks) == 1 and marks[0] and is_literal("".join((*marks, *words))):
        run.runs(Inner(with_found(words, marks[0]), start, found="stdin"))
    else:
        run.not_literal("an argument")


def with_found(words: tuple[str, ...], mark: str) -> tuple[str, ...]:
    """Within a longer word, a name could lead anywhere, or be taken as code."""
    return tuple(FOUND if word == mark else word.replace(mark, UNKNOWN) for word in words)


def shell(run: Run) -> None:
    if run.given("-c") and run.script is None:
        run.not_literal("a script")
    elif run.operands and run.operands[0].text.startswith(("+", "-")):
        run.worsen("runs_code", "has an option that is not known")
    elif run.kind != "reads" and (run.given("-c") or any(o.effect is None for o in run.options)):
        run.worsen("unknown")
