"""`init`: a worktree's settings, and the skills that teach agents to ask and to share work."""

import os
import re
import stat
from functools import cache
from itertools import chain

from ace_hitl.model.ids import hex_of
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
_OPTIONAL_SKILLS = ("as-hitl-threads", "as-hitl-test")
# Of the files as they were released, which may be replaced or removed. Add to it at each release.
_RELEASED = ("37c35c6dd9baefd8", "4c8e7ca57205da09", "2ea7378a078cc105", "669055240a23c318")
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
    bom = "\ufeff" if os.path.exists(path) and _text(path).startswith("\ufeff") else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    new = with_entry(text, ["provider"], "auto", newline) if text else None
    if for_agents:
        return bom + re.sub(r"(?m)^provider: auto(?=\r?$)", _FOR_AGENTS, new or _NEW_SETTINGS)
    return bom + (new or _NEW_SETTINGS)


def without_provider(text: str) -> str:
    comment = re.escape(_NEW_SETTINGS.splitlines()[0])
    return re.sub(rf"({comment}\r?\n)?{_FOR_AGENTS}(\r?\n|\Z)", "", text)


def skill_files(folder: str, *, optional: bool = True) -> dict[str, str]:
    """The texts that go in a host's folder of skills, by path. An agent that only asks needs no
    `optional` one."""
    names = ("as-hitl", *(_OPTIONAL_SKILLS if optional else ()))
    skills = {f"{folder}/{name}/SKILL.md": _shipped(f"skills/{name}/SKILL.md") for name in names}
    return skills | {f"{folder}/as-hitl/{_WORKFLOW}": _shipped(_WORKFLOW)}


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
    return _words(found) == _words(shipped)


def is_edited(found: str, shipped: str) -> bool:
    return not is_same(found, shipped) and hex_of(_words(found))[:16] not in _RELEASED


def _words(text: str) -> str:
    return " ".join(text.removeprefix("\ufeff").split())


def _text(path: str) -> str:
    return disk.read_text(os.path.realpath(path))[0]


def _install(path: str, text: str, force: bool) -> SetupStep:
    found = _text(path) if os.path.exists(path) else None
    if found is not None and is_same(found, text):
        return SetupStep(path, "unchanged")
    is_kept = found is not None and is_edited(found, text) and not force
    return SetupStep(path, "kept") if is_kept else _write(path, text)


def _write(path: str, text: str) -> SetupStep:
    target, existed = os.path.realpath(path), os.path.exists(path)
    disk.make_path(os.path.dirname(target), private=False)
    disk.write(target, text, stat.S_IMODE(os.stat(target).st_mode) if existed else disk.USUAL)
    return SetupStep(path, "updated" if existed else "created")
