"""Scripts of `sed`, which can also read and write other files, and run commands."""

import re
from collections.abc import Iterator

from ace_hitl.policy.programs.run import Run, is_literal, listed, shown

# A delimiter in brackets does not end a pattern.
_BRACKETS = r"\[\^?+\]?+(?>\[:\w+:\]|\[(?![:.=])|[^]\[\n])*+\]"
_ADDRESS = rf"(?:\d+(?:~\d+)?|[+~]\d+|\$|/(?>\\[^\n]|{_BRACKETS}|[^/\\\[\n])*+/[IM]*)"
_END = r"(?=[ ]*(?:[;}\n]|\Z))"
_COMMAND = rf"""(?xs) [\s;]* (?:{_ADDRESS} (?:[ ]*,[ ]*{_ADDRESS})?)? [ ]* (?:![ ]*)? (?P<command>
      [{{}}] | [=dDgGhHnNpPxz]{_END} | [lqQ][ ]*\d*{_END} | y/(?:[^/\\\n\[]*/){{2}}{_END}
    | [:btT][ ]*\w*(?=[;\n]|\Z) | [\#rRwWe][^\n]*
    | [aic] (?:\\\n | [ ]+ | \\) [^\\\n] (?>\\.|[^\\\n])*+
    | s (?P<by>[/|\#,:@!%~;=_+]) (?>\\[^\n]|{_BRACKETS}|(?!(?P=by))[^\\\[\n])*+ (?P=by)
        (?>\\.|(?!(?P=by))[^\\\n])*+ (?P=by) [gpiImM\d]*+ (?:{_END}|(?=[ ]*[we]))
)"""


def read(run: Run) -> None:
    scripts, files = run.values("-e --expression"), list(run.operands)
    in_place = run.given("-i --in-place")
    if in_place and files and files[0] == ("", in_place[0].end + 1):
        del files[0]  # BSD's way to say that there is no backup.
    elif in_place and not scripts and not in_place[0].values and len(files) > 1:
        # BSD takes the script for the backup's suffix, and the first file for the script.
        for command in _commands(files[1].text):
            if command[:1] == "w":
                run.use("overwrites", command[1:].strip())
    if not scripts and not run.given("-f --file"):
        scripts, files = files[:1], files[1:]
    script = "\n".join(text for text, _ in scripts)
    letters = _read_script(run, script, max((end for _, end in scripts), default=1))
    for path, _ in files:
        run.use("overwrites" if in_place else "reads", path)
    if in_place:
        _edit_in_place(run, [path for path, _ in files], letters)


def _commands(script: str) -> Iterator[str]:
    """Each from its letter on. An empty one stands for the rest, if that is not understood."""
    script, at = script.rstrip("; \n"), 0
    while at < len(script):
        found = re.compile(_COMMAND).match(script, at)
        yield found["command"] if found else ""
        at = found.end() if found else len(script)


def _read_script(run: Run, script: str, end: int) -> set[str]:
    if re.fullmatch(r"(\d+(,(\+?\d+|\$))?p;? ?)+", script):  # The usual one, spared the compiling.
        return {"p"}
    if not is_literal(script):
        run.not_literal("a script")
    commands = list(_commands(script))
    for command in commands:
        letter, path = command[:1], command[1:].lstrip()
        if not letter:
            run.worsen("unknown", "has a sed script that is not understood", end)
        elif letter == "e":
            run.worsen("runs_code", "runs text as a command", end)
        elif letter in "wW":
            run.use("overwrites", path)
            run.worsen("unknown", f"writes {shown(path)}", end)
        elif letter in "rR":
            run.use("reads", path)
    return {command[:1] for command in commands}


def _edit_in_place(run: Run, paths: list[str], letters: set[str]) -> None:
    end = run.given("-i --in-place")[-1].end
    run.is_offered = False
    run.worsen("changes", f"edits {listed(paths)}", end)
    if run.given("-n --quiet --silent") or letters & set("dDqQcz"):
        run.worsen("destroys", f"removes lines from {listed(paths)}")
    for path in paths:
        run.use("reads", path)
    for suffix, _ in run.values("-i --in-place"):
        if not re.fullmatch(r"[\w.~-]*", suffix):
            run.worsen("unknown", f"writes a backup to {shown(suffix)}", end)
        for path in paths:
            run.use("overwrites", path + suffix)
