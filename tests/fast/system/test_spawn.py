"""Every module's path that stands in a string leads somewhere."""

import ast
import pkgutil
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import ace_hitl
from ace_hitl.system import spawn
from ace_hitl.system.process_tree.child import Child, Program

from support.commands import eventually


@pytest.mark.parametrize("entry", spawn.ENTRY_POINTS)
def test_an_entry_point_can_be_called(entry):
    assert all(callable(pkgutil.resolve_name(target)) for target in spawn.ENTRY_POINTS[entry])


def test_what_root_leaves_unloaded_exists():
    assert all(find_spec(f"ace_hitl.{name}") for name in spawn.NOT_PRELOADED)


def test_no_other_module_starts_a_part_of_the_program():
    boot = re.compile(r"""["' ]from ace_hitl\.[\w.]+ import \w+;|"ace_hitl\.[\w.]+:\w+\"""")
    files = Path(ace_hitl.__file__).parent.rglob("*.py")
    assert [path.name for path in files if boot.search(path.read_text())] == ["spawn.py"]


def test_only_these_load_a_module_of_ours_by_its_name():
    """Other tests load each public name, command and reader. Root loads what it finds."""
    root = Path(ace_hitl.__file__).parent
    texts = {str(path.relative_to(root)): path.read_text() for path in root.rglob("*.py")}
    loads = re.compile(r'(import_module|__import__)\(f?"(ace_hitl|\.|\{__package__)')
    names = {name for name, text in texts.items() if loads.search(text)}
    tables = {"__init__.py", "cli/app.py", "policy/programs/table.py"}
    assert names - tables == {"system/privileges.py"}


def imported_in_functions(path):
    functions = (n for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.FunctionDef))
    for node in (node for function in functions for node in ast.walk(function)):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module


def test_root_loads_all_that_the_core_imports_later():
    """Once it has another user's rights, it may be unable to read its own Python."""
    code = "import sys, ace_hitl.system.privileges as p; p._prepare(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    root = Path(ace_hitl.__file__).parent
    interfaces = ("cli", "people", "agents", "drills")
    core = (p for p in root.rglob("*.py") if p.relative_to(root).parts[0] not in interfaces)
    assert {name for path in core for name in imported_in_functions(path)} - {*loaded} == set()


def test_a_keeper_imports_nothing_from_its_starters_path(tmp_path, monkeypatch):
    """With `python -m`, that begins with a worktree, where an agent writes."""
    for name in ("ctypes", "signal"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    program = Program((sys.executable, "-I", "-c", "print('ran')"), str(tmp_path))
    with (tmp_path / "output").open("w") as output:
        child = Child(program, stdout=output.fileno(), stderr=output.fileno())
        try:
            eventually(lambda: (tmp_path / "output").read_text() == "ran\n")
        finally:
            child.stop()
