"""`init`: a worktree's settings, and the skills that teach agents to ask and to share work."""

import os
import stat

from ace_hitl.host import settings
from ace_hitl.host.privileges import acting_as, owner_to_become
from ace_hitl.model.values import SetupStep
from ace_hitl.store.files import disk
from ace_hitl.store.yaml_edit import with_entry

_NEW_SETTINGS = """\
# How the answer finds the asker: auto picks by the terminal that the agent runs in.
provider: auto
"""
_SKILL, _WORKFLOW = "skills/as-hitl/SKILL.md", "hitl.wf.md"
_THREADS_SKILL = "skills/as-hitl-threads/SKILL.md"
_SKILL_FOLDERS = (".claude/skills/as-hitl", ".agents/skills/as-hitl")
# Where the ace tools look up wfi://hitl.
_WORKFLOW_FOLDER = ".ace-handbook/workflow-instructions"


def set_up(top: str, *, skills: bool, force: bool) -> list[SetupStep]:
    files = _skill_files() if skills else {}
    with acting_as(owner_to_become(top, top)), disk.explained(top):
        steps = [_set_provider(settings.file_in(top))]
        return steps + [_install(f"{top}/{name}", text, force) for name, text in files.items()]


def _set_provider(path: str) -> SetupStep:
    text, fields = settings.read_yaml(path)
    if any(key.lower() == "provider" and value for key, value in fields.items()):
        return SetupStep(path, "unchanged")
    if not text:
        return _write(path, _NEW_SETTINGS)
    bom = "\ufeff" if text.startswith("\ufeff") else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    return _write(path, bom + with_entry(text.removeprefix(bom), ["provider"], "auto", newline))


def _skill_files() -> dict[str, str]:
    package = os.path.dirname(os.path.dirname(__file__))
    # A wheel has the folder inside the package; a checkout has it beside the package.
    shipped = f"{package}/workflows"
    source = shipped if os.path.isdir(shipped) else f"{os.path.dirname(package)}/workflows"
    skill, threads, workflow = (
        _text(f"{source}/{name}") for name in (_SKILL, _THREADS_SKILL, _WORKFLOW)
    )
    return {
        **{f"{folder}/SKILL.md": skill for folder in _SKILL_FOLDERS},
        **{f"{folder}-threads/SKILL.md": threads for folder in _SKILL_FOLDERS},
        **{f"{folder}/{_WORKFLOW}": workflow for folder in (*_SKILL_FOLDERS, _WORKFLOW_FOLDER)},
    }


def _text(path: str) -> str:
    return disk.read_text(os.path.realpath(path))[0]


def _install(path: str, text: str, force: bool) -> SetupStep:
    if os.path.exists(path) and _text(path).split() == text.split():
        return SetupStep(path, "unchanged")
    return _write(path, text) if force or not os.path.exists(path) else SetupStep(path, "kept")


def _write(path: str, text: str) -> SetupStep:
    target, existed = os.path.realpath(path), os.path.exists(path)
    disk.make_path(os.path.dirname(target))
    disk.write(target, text, stat.S_IMODE(os.stat(target).st_mode) if existed else None)
    return SetupStep(path, "updated" if existed else "created")
