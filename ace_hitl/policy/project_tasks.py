"""The commands that test, build and lint a project, by what its files say. Nothing runs.

A file that cannot be read costs only its tasks: the inbox offers each when it is first asked.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.policy import files

_PURPOSES = ("test", "lint", "check", "typecheck", "type-check", "build", "format", "fmt")
_MOST_OF_A_FILE = 30
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_MISE_FILES = ("mise.toml", ".mise.toml", ".config/mise.toml", ".config/mise/config.toml")
_MISE_FOLDERS = ("mise-tasks", ".mise-tasks", ".mise/tasks", ".config/mise/tasks")
_PYTHON_TOOLS = {
    "pytest": ("pytest",),
    "ruff": ("ruff check", "ruff format"),
    "mypy": ("mypy",),
    "pyright": ("pyright",),
}
_ALWAYS = {
    "Cargo.toml": ("cargo test", "cargo build", "cargo check", "cargo clippy", "cargo fmt"),
    "go.mod": ("go test ./...", "go build ./...", "go vet ./..."),
    "flake.nix": ("nix flake check", "nix build"),
}


def tasks_in(top: str) -> list[str]:
    """A plain `test` comes before `test:unit`, so that a cut list has one of each kind."""
    readers: tuple[Callable[[str], Iterable[str]], ...] = (_mise, _just, _make, _node, _python)
    found: list[str] = []
    for reader in readers:
        with suppress(BrokenFileError, ValueError, RecursionError):
            found += reader(top)
    found += [line for name, lines in _ALWAYS.items() if _first(top, name) for line in lines]
    return sorted(dict.fromkeys(found), key=lambda line: bool(re.search(r"\w[:_-]\w+$", line)))


def _first(top: str, *names: str) -> str | None:
    return next((f"{top}/{name}" for name in names if os.path.isfile(f"{top}/{name}")), None)


def _text(top: str, *names: str) -> str:
    return files.read(path) if (path := _first(top, *names)) else ""


def _run(runner: str, names: Iterable[str]) -> list[str]:
    purpose = rf"(?:{'|'.join(_PURPOSES)})s?(?:[:_-][\w:-]+)?"
    fitting = [name for name in names if re.fullmatch(purpose, name, re.ASCII)]
    return [f"{runner} {name}" for name in fitting[:_MOST_OF_A_FILE]]


def _table(value: Any, key: str) -> dict[str, Any]:
    return value[key] if isinstance(value, dict) and isinstance(value.get(key), dict) else {}


def _mise(top: str) -> list[str]:
    folders = (f"{top}/{name}" for name in _MISE_FOLDERS)
    scripts = [name for f in folders if os.access(f, os.R_OK | os.X_OK) for name in _files_in(f)]
    return _run("mise run", [*_table(tomllib.loads(_text(top, *_MISE_FILES)), "tasks"), *scripts])


def _files_in(folder: str) -> list[str]:
    return sorted(next(os.walk(folder), ("", [], []))[2])


def _just(top: str) -> list[str]:
    text = _text(top, "justfile", "Justfile", ".justfile")
    return _run("just", re.findall(r"(?m)^@?([\w-]+)(?: [^:\n]*)?:(?!=)", text))


def _make(top: str) -> list[str]:
    rules = re.findall(
        r"(?m)^(\w[\w .-]*)::?(?![:=])", _text(top, "GNUmakefile", "makefile", "Makefile")
    )
    return _run("make", " ".join(rules).split())


def _node(top: str) -> list[str]:
    package = json.loads(_text(top, "package.json") or "{}")
    if not (scripts := _table(package, "scripts")):
        return []
    named = re.match(r"(npm|pnpm|yarn|bun)@", str(package.get("packageManager")))
    locked = (manager for name, manager in _LOCK_FILES.items() if _first(top, name))
    manager = named[1] if named else next(locked, "npm")
    # `bun test` is bun's own runner, and no script.
    lines = [f"{manager} test"] if "test" in scripts and manager != "bun" else []
    others = [name for name in scripts if name != "test" or not lines]
    return lines + _run(f"{manager} run", others)


def _python(top: str) -> Iterator[str]:
    text = _text(top, "pyproject.toml")
    tools = _table(tomllib.loads(text), "tool")
    managers = (name for name in ("uv", "poetry") if name in tools or _first(top, f"{name}.lock"))
    runner = next((f"{name} run " for name in managers), "")
    for tool, lines in _PYTHON_TOOLS.items():
        if tool in tools or re.search(rf"""(?m)(?:["']|^){tool}(?!\w)""", text):
            yield from (runner + line for line in lines)
