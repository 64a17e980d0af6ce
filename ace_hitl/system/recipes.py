"""The files from which an effect's program would read what to do, tracked or not."""

import glob
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.model.text import MIB
from ace_hitl.model.values import Effect
from ace_hitl.system.worktrees import ancestors

_INTERPRETER = r"(?:(?:ba|da|k|z|fi)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|lua|pwsh)"
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php")
_INLINE_CODE = r"-[a-z]*c|-m|--eval"
_WORD_IN_CODE = r"""[^\s;&|()<>`"']+"""


class _Program(NamedTuple):
    """The patterns of its recipes, and its options that name a file or a folder in their place.
    One that searches `upwards` takes those of the nearest folder that has any."""

    recipes: str
    file_options: str = ""
    folder_options: str = ""
    upwards: bool = False


_NODE = _Program("package.json .npmrc", "", "--prefix -C --dir --cwd", upwards=True)
_PYTHON_PROJECT = _Program("pyproject.toml", "", "--directory --project -C", upwards=True)
_PROGRAMS = {
    "make gmake": _Program(
        "GNUmakefile makefile Makefile", "-f --file --makefile", "-C --directory"
    ),
    "npm npx pnpm yarn bun": _NODE,
    "deno": _Program("deno.json deno.jsonc package.json", "-c --config", upwards=True),
    "uv poetry pdm hatch poe": _PYTHON_PROJECT,
    "just": _Program("[Jj]ustfile .justfile", "-f --justfile", upwards=True),
    "task": _Program("[Tt]askfile*.y*ml", "-t --taskfile", "-d --dir", upwards=True),
    "mise": _Program("mise*.toml .mise*.toml", "", "-C --cd", upwards=True),
    "rake": _Program("[Rr]akefile [Rr]akefile.rb", "-f --rakefile", "-C", upwards=True),
    "cargo": _Program("Cargo.toml build.rs .cargo/config.toml", "--manifest-path", upwards=True),
    "tox": _Program("tox.ini tox.toml pyproject.toml", "-c --conf", upwards=True),
    "nox": _Program("noxfile.py", "-f --noxfile"),
    "invoke inv fab": _Program("tasks.py fabfile.py", upwards=True),
    "composer": _Program("composer.json", "", "-d --working-dir"),
    "gradle gradlew": _Program("*.gradle *.gradle.kts gradle.properties", "", "-p --project-dir"),
    "mvn mvnw": _Program("pom.xml", "-f --file"),
    "docker docker-compose podman": _Program(
        "Dockerfile Containerfile compose*.y*ml docker-compose*.y*ml", "-f --file"
    ),
    "terraform tofu": _Program("*.tf *.tf.json *.tfvars *.tfvars.json", "-var-file", "-chdir"),
    "kubectl": _Program("", "-f --filename"),
    "helm": _Program("", "-f --values"),
    "psql": _Program("", "-f --file"),
}
_BY_NAME = {name: program for names, program in _PROGRAMS.items() for name in names.split()}
_PLANS = {"ansible-playbook": r".*\.ya?ml", "terraform": r"[^-].*", "tofu": r"[^-].*"}
"""Programs that take a recipe as a plain argument, and how one is spelled."""
_INCLUDE = r"(?m)^ *(?:-|s)?include[ \t]+([^#\n]+)"
_DEEPEST = 4


def recipes_of(argv: Sequence[str], cwd: str) -> list[str]:
    """Any word may be a program, as after `env`, or in the code of `sh -c`."""
    return sorted(set(_among(words_in(argv), cwd, _DEEPEST)))


def words_in(argv: Sequence[str]) -> list[str]:
    return [
        word for each in argv for word in dict.fromkeys((each, *re.findall(_WORD_IN_CODE, each)))
    ]


def _among(words: Sequence[str], cwd: str, depth: int) -> Iterator[str]:
    for index, word in enumerate(words if depth else ()):
        name, rest = os.path.basename(word), words[index + 1 :]
        if word == "cd" and rest and os.path.isdir(below := os.path.join(cwd, rest[0])):
            cwd = os.path.normpath(below)
        elif re.fullmatch(r"python[\d.]*|pypy\d*", name):
            for module in _values(rest, "-m")[:1]:
                yield from _files(cwd, _module_patterns(module))
        elif program := _BY_NAME.get(name):
            for path in _read_by(program, rest, cwd):
                yield path
                yield from _read_in_turn(path, name, rest, depth - 1)
        if plan := _PLANS.get(name):
            yield from _files(cwd, [glob.escape(w) for w in rest if re.fullmatch(plan, w)])


def _read_by(program: _Program, arguments: Sequence[str], cwd: str) -> list[str]:
    folder = os.path.normpath(os.path.join(cwd, *_values(arguments, program.folder_options)))
    named = _files(folder, [*map(glob.escape, _values(arguments, program.file_options))])
    searched = ancestors(folder) if program.upwards else [folder]
    found = (_files(each, program.recipes.split()) for each in searched)
    return named + next(filter(None, found), [])


def _read_in_turn(path: str, program: str, arguments: Sequence[str], depth: int) -> Iterator[str]:
    """A makefile's includes and shell scripts, and what a package's script runs."""
    folder = os.path.dirname(path)
    if program.endswith("make") and depth:
        text = _text(path)
        scripts = {
            word.lstrip("@") for word in re.findall(_WORD_IN_CODE, text) if word.endswith(".sh")
        }
        yield from _files(folder, [*map(glob.escape, scripts)])
        names = " ".join(re.findall(_INCLUDE, text)).split()
        for included in _files(folder, names):
            yield included
            yield from _read_in_turn(included, program, (), depth - 1)
    elif os.path.basename(path) == "package.json":
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            named = json.loads(_text(path))["scripts"]
            names = [f"{when}{name}" for name in arguments for when in ("pre", "", "post")]
            words = re.findall(_WORD_IN_CODE, " ".join(named.get(name, "") for name in names))
            yield from _scripts_among(words, folder)
            yield from _among(words, folder, depth)


def _module_patterns(module: str) -> list[str]:
    """With the whole of a package, whose `__main__` rarely does the work itself."""
    top = glob.escape(module.partition(".")[0])
    return [f"{top}.py", f"{top}/**/*.py"] if top.isidentifier() else []


def _values(arguments: Sequence[str], options: str) -> list[str]:
    values = []
    for word, following in zip(arguments, [*arguments[1:], ""], strict=False):
        for option in options.split():
            is_short = len(option) == 2
            if word == option or (is_short and re.fullmatch(f"-[a-zA-Z]+{option[1]}", word)):
                values.append(following)
            elif word.startswith(joined := option if is_short else f"{option}="):
                values.append(word.removeprefix(joined))
    return values


def _files(folder: str, patterns: Sequence[str]) -> list[str]:
    found = (glob.glob(pattern, root_dir=folder, recursive=True) for pattern in patterns)
    paths = (os.path.normpath(os.path.join(folder, name)) for names in found for name in names)
    return sorted(filter(os.path.isfile, paths))


def _text(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read(MIB)
    return ""


def scripts_of(effect: Effect, worktree: str) -> list[str]:
    """Installed binaries are left out, and so are data files, which effects often change."""
    program = effect.argv[0]
    own = os.path.realpath(program).startswith(f"{worktree}/")
    scripts = [program] if own or _has_shebang(program) else []
    return scripts + _scripts_among(effect.argv, str(effect.cwd), start=1)


def _scripts_among(words: Sequence[str], cwd: str, start: int = 0) -> list[str]:
    scripts: list[str] = []
    awaits_script = inline = False
    for index, word in enumerate(words):
        path = os.path.abspath(os.path.join(cwd, word))
        if re.fullmatch(_INTERPRETER, os.path.basename(word)):
            awaits_script = not inline
        elif awaits_script and re.fullmatch(_INLINE_CODE, word):
            awaits_script, inline = False, True
            code = "".join(words[index + 1 : index + 2])
            scripts += _scripts_among(re.findall(_WORD_IN_CODE, code), cwd)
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
