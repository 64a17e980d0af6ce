"""Launchers whose arguments the table cannot describe."""

from ace_hitl.policy.programs.run import Run


def npm_exec(run: Run) -> None:
    """Unlike `npx`, it takes options for itself up to a `--`, such as `--call`."""
    if run.dashes != 0 and any(operand.text.startswith("-") for operand in run.operands):
        run.worsen("unknown", "has options that npm may take for its own")


def nix_shell(run: Run) -> None:
    if run.script is None:
        run.worsen("runs_code", "runs the code that it is given")
        run.needs_exact_rule()
    else:  # The rule is for the environment, as the script is judged by itself.
        run.rule.append("--run")
        run.is_offered = True
