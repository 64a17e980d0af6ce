"""Fixes an effect at the ask: its folder, its program, and the scripts that it names."""

import os
import re
import shutil
from collections.abc import Sequence

from ace_hitl.model.answers import PLACEHOLDER
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import clean_text
from ace_hitl.model.values import Effect

_INTERPRETER = r"(?:(?:ba|da|k|z|fi)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|lua|pwsh)"
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")
_INLINE_CODE = r"-[a-z]*c|-m|--eval"
WORD_IN_CODE = r"""[^\s;&|()<>`"']+"""


def resolve(effect: Effect, directory: str) -> Effect:
    cwd = os.path.abspath(os.path.join(directory, effect.cwd or ""))
    clean_text(cwd, "effect's folder")
    if not os.path.isdir(cwd):
        raise InvalidInputError(f"--effect-cwd must be a folder that exists, and {cwd} is not.")
    name, *arguments = effect.argv
    if PLACEHOLDER in name:
        raise InvalidInputError(f"The effect's program cannot come from {PLACEHOLDER}.")
    program = shutil.which(os.path.join(cwd, name) if "/" in name else name)
    if not program:
        hint = " Give each word its own --effect-arg: there is no shell." if " " in name else ""
        raise InvalidInputError(
            f"The effect's program '{name}' is not found, or is not executable.{hint}"
        )
    return effect._replace(argv=(os.path.abspath(program), *arguments), cwd=cwd)


def scripts_of(effect: Effect, worktree: str) -> list[str]:
    """Installed binaries are left out, and so are data files, which effects often change."""
    program = effect.argv[0]
    own = os.path.realpath(program).startswith(f"{worktree}/")
    scripts = [program] if own or _has_shebang(program) else []
    return scripts + scripts_among(effect.argv, str(effect.cwd), start=1)


def scripts_among(words: Sequence[str], cwd: str, start: int = 0) -> list[str]:
    scripts: list[str] = []
    awaits_script = inline = False
    for index, word in enumerate(words):
        path = os.path.abspath(os.path.join(cwd, word))
        if re.fullmatch(_INTERPRETER, os.path.basename(word)):
            awaits_script = not inline
        elif awaits_script and re.fullmatch(_INLINE_CODE, word):
            awaits_script, inline = False, True
            code = "".join(words[index + 1 : index + 2])
            scripts += scripts_among(re.findall(WORD_IN_CODE, code), cwd)
        elif index >= start and os.path.isfile(path):
            if awaits_script or path.endswith(_SCRIPT_SUFFIXES) or _has_shebang(path):
                scripts.append(path)
            awaits_script = False
    return scripts


def _has_shebang(path: str) -> bool:
    if not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(2) == b"#!"
