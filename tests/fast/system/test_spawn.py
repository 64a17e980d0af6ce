"""Every module's path that stands in a string leads somewhere."""

import pkgutil
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

import ace_hitl
from ace_hitl.system import spawn


@pytest.mark.parametrize("entry", spawn.ENTRY_POINTS)
def test_an_entry_point_can_be_called(entry):
    assert all(callable(pkgutil.resolve_name(target)) for target in spawn.ENTRY_POINTS[entry])


def test_what_root_leaves_unloaded_exists():
    assert all(find_spec(f"ace_hitl.{name}") for name in spawn.NOT_PRELOADED)


def test_no_other_module_starts_a_part_of_the_program():
    boot = re.compile(r"""["' ]from ace_hitl\.[\w.]+ import \w+;|"ace_hitl\.[\w.]+:\w+\"""")
    files = Path(ace_hitl.__file__).parent.rglob("*.py")
    assert [path.name for path in files if boot.search(path.read_text())] == ["spawn.py"]
