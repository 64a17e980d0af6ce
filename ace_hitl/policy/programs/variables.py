"""Which variables can be set without changing what a command runs or reaches."""

import os
import re
from fnmatch import fnmatchcase

from ace_hitl.policy.programs.entries import entry_of


def is_harmless(name: str, value: str, *, exported: bool, runs_code: bool = False) -> bool:
    """`runs_code` if it is set for one command, which runs the project's code in any case."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        return False
    known = entry_of("_variables")
    for names, pattern in (known["harmless"] | (known["for_code"] if runs_code else {})).items():
        if _is_among(name, names):
            return re.fullmatch(pattern, value, re.ASCII) is not None
    # To set one that is in the environment already is to export it.
    return not (exported or name in os.environ or _is_among(name, known["meaningful"]))


def _is_among(name: str, globs: str) -> bool:
    # Most are ruled out before `fnmatch` compiles them.
    return any(
        glob == name or ("*" in glob and glob.strip("*") in name and fnmatchcase(name, glob))
        for glob in globs.split()
    )
