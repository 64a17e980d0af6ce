"""What `ps` and `date` print."""

import re

from ace_hitl.policy.programs.run import Run


def ps(run: Run) -> None:
    """BSD's `e` adds the environment, and Linux falls back to BSD's options if its own clash."""
    names = {option.name for option in run.options} - {"-w", "--sort", "--forest", "--no-headers"}
    is_usual = not run.operands and names in ({"-e"}, {"-e", "-f"}, {"-e", "-o"})
    if (
        "-E" in names
        or ("-e" in names and not is_usual)
        or any("e" in word for word, _ in run.operands)
    ):
        run.worsen("credentials", "may show the environments of processes, with any credentials")


def date(run: Run) -> None:
    forms = [operand.text for operand in run.operands]
    if len(forms) == 1 and re.fullmatch(r"\+%[YymdHMSsNF](%[YymdHMSsNF]|[-_TZ])*", forms[0]):
        run.prints = "digits"
