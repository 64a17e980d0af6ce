"""Programs of awk, jq and yq. They are only scanned, so a harmless one may ask."""

import re

from ace_hitl.policy.programs.run import Run, is_literal

_MOST_PRINTS = 100


def awk(run: Run) -> None:
    operands = run.operands
    if operands and not run.given("-f --file"):
        (program, end), *operands = operands
        if not is_literal(program):
            run.not_literal("a program")
        elif "ENVIRON" in program:
            run.worsen("credentials", "reads the environment, with any credentials", end)
        elif re.search(r"system|getline|ARG[VC]|SYMTAB|extension|\\\r?\n|@\s*[a-zA-Z_/]", program):
            run.worsen("runs_code", "has an awk program that may run commands or open files", end)
        elif program.count("print") > _MOST_PRINTS or any(
            _redirects(program[found.end() :]) for found in re.finditer("print", program)
        ):
            run.worsen("runs_code", "has an awk program that may write files or run commands", end)
    for text, _ in operands:
        run.use("reads", text)
    for text, end in (*run.values("-v --assign"), *operands):
        if re.match(r"(awk::)?ARG[VC]", text):
            run.worsen("unknown", "changes which files awk opens", end)


def _redirects(rest: str) -> bool:
    """Whether the `print` statement with which this starts may have a `>` or `|`."""
    statement = re.match(r'(?>"(?>\\.|[^"\\])*+"|[^"/#;}>|])*+', rest)
    rest = rest[statement.end() if statement else 0 :]
    # After a `/`, which may start a pattern, it is not known where strings and statements end.
    return not rest.startswith((";", "}")) and (">" in rest or "|" in rest)


def jq(run: Run) -> None:
    _query(run, r'(?<![.\w"])(?:(env|ENV)|(?:import|include)(?! *[,:}])|modulemeta)\b', 0)


def yq(run: Run) -> None:
    skipped = bool(run.operands) and run.operands[0].text in ("e", "eval", "ea", "eval-all")
    _query(run, r"(?i)(?<![.\w])\w*?(?:(env)|load|eval|system|import|include|modulemeta)", skipped)
    for text, _ in (*run.operands[skipped : skipped + 1], *run.values("-o -p -I")):
        run.mention(text)  # One of the two takes it for a file.


def _query(run: Run, reaching: str, at: int) -> None:
    for text, end in run.operands[at : at + 1]:
        if not is_literal(text):
            run.not_literal("a filter")
        for found in re.finditer(reaching, text):
            if found[1]:
                run.worsen("credentials", "reads the environment, with any credentials", end)
            else:
                run.worsen("runs_code", "has a filter that loads other files", end)
        if run.given("-f --from-file"):
            run.use("reads", text)
    for text, _ in run.operands[at + 1 :]:
        run.use("reads", text)
