"""`init`: a worktree's settings, and the skills that teach agents to ask and to share work."""

import os
import re
import stat
from functools import cache
from itertools import chain

from ace_hitl.model.upkeep import SetupStep
from ace_hitl.settings import loading
from ace_hitl.store.files import disk
from ace_hitl.store.yaml.edit import with_entry
from ace_hitl.system.privileges import acting_as, owner_to_become

_NEW_SETTINGS = """\
# How the answer finds the asker: auto picks by the terminal that the agent runs in.
provider: auto
"""
# Marks the line that undoing `init --agent` takes away again.
_FOR_AGENTS = "provider: auto  # set by ace-hitl init --agent"
_SKILL_FOLDERS = (".claude/skills", ".agents/skills")
_WORKFLOW = "hitl.wf.md"
TEST_SKILL = "as-hitl-test/SKILL.md"
# Where the ace tools look up wfi://hitl. Only `init --skills` writes it.
SHARED_WORKFLOW = f".ace-handbook/workflow-instructions/{_WORKFLOW}"


def set_up(top: str, *, skills: bool, force: bool) -> list[SetupStep]:
    files = _all_skill_files() if skills else {}
    with acting_as(owner_to_become(top, top)), disk.explained(top):
        path = loading.file_in(top)
        text = with_provider(path)
        steps = [_write(path, text) if text else SetupStep(path, "unchanged")]
        return steps + [_install(f"{top}/{name}", text, force) for name, text in files.items()]


def with_provider(path: str, *, for_agents: bool = False) -> str | None:
    """The text that the settings need, or None if they name a provider."""
    text, fields = loading.read_yaml(path)
    if any(key.lower() == "provider" and value for key, value in fields.items()):
        return None
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    new = with_entry(text.removeprefix(bom), ["provider"], "auto", newline) if text else None
    if for_agents:
        return bom + re.sub(r"(?m)^provider: auto(?=\r?$)", _FOR_AGENTS, new or _NEW_SETTINGS)
    return bom + (new or _NEW_SETTINGS)


def without_provider(text: str) -> str:
    comment = re.escape(_NEW_SETTINGS.splitlines()[0])
    return re.sub(rf"({comment}\r?\n)?{_FOR_AGENTS}(\r?\n|\Z)", "", text)


def skill_files(folder: str) -> dict[str, str]:
    """The texts that go in a host's folder of skills, by path."""
    return {
        f"{folder}/as-hitl/SKILL.md": _shipped("skills/as-hitl/SKILL.md"),
        f"{folder}/as-hitl-threads/SKILL.md": _shipped("skills/as-hitl-threads/SKILL.md"),
        f"{folder}/as-hitl/{_WORKFLOW}": _shipped(_WORKFLOW),
        f"{folder}/{TEST_SKILL}": _shipped(f"skills/{TEST_SKILL}"),
    }


def _all_skill_files() -> dict[str, str]:
    each_kind = zip(*(skill_files(folder).items() for folder in _SKILL_FOLDERS), strict=True)
    return dict(chain(*each_kind)) | {SHARED_WORKFLOW: _shipped(_WORKFLOW)}


@cache
def _shipped(name: str) -> str:
    package = os.path.dirname(os.path.dirname(__file__))
    # A wheel has the folder inside the package; a checkout has it beside the package.
    shipped = f"{package}/workflows"
    source = shipped if os.path.isdir(shipped) else f"{os.path.dirname(package)}/workflows"
    return _text(f"{source}/{name}")


def is_same(found: str, shipped: str) -> bool:
    """An editor's BOM, line ends and spacing are no edit."""
    return found.removeprefix("\ufeff").split() == shipped.split()


def _text(path: str) -> str:
    return disk.read_text(os.path.realpath(path))[0]


def _install(path: str, text: str, force: bool) -> SetupStep:
    if os.path.exists(path) and is_same(_text(path), text):
        return SetupStep(path, "unchanged")
    return _write(path, text) if force or not os.path.exists(path) else SetupStep(path, "kept")


def _write(path: str, text: str) -> SetupStep:
    target, existed = os.path.realpath(path), os.path.exists(path)
    disk.make_path(os.path.dirname(target), private=False)
    disk.write(target, text, stat.S_IMODE(os.stat(target).st_mode) if existed else disk.USUAL)
    return SetupStep(path, "updated" if existed else "created")
