"""The settings `agents`, `max_sessions`, `startup_timeout` and `agent_tools`."""

import os
import re
import shutil
from typing import NamedTuple

from ace_hitl.model.errors import HitlError, NotFoundError
from ace_hitl.settings.loading import TABLE, Entry, anew, entries, file_in
from ace_hitl.settings.workspaces import NAME, NAME_RULE
from ace_hitl.workspace.workspace import Workspace

_EXAMPLE = "{gemini: [gemini, --acp]}"


class Agent(NamedTuple):
    """A program given as a path is found from `folder`, that of the settings."""

    name: str
    argv: tuple[str, ...]
    folder: str


class Terms(NamedTuple):
    max_sessions: int
    startup_timeout: float
    agent_tools: str


def agents(workspace: Workspace) -> dict[str, Agent]:
    """The default comes first."""
    found: dict[str, Agent] = {}
    for entry in entries(workspace, "agents"):
        for name, argv in entry.value.items():
            found.setdefault(name, _agent(entry, name, argv))
    return found


def _agent(entry: Entry, name: str, argv: object) -> Agent:
    if not re.fullmatch(NAME, name):
        raise entry.refusal(NAME_RULE, name)
    words = argv if isinstance(argv, list) else []
    if not (words and words[0] and all(isinstance(w, str) and "\0" not in w for w in words)):
        raise entry.refusal("a list, such as [gemini, --acp]. No shell reads it.", name)
    return Agent(name, tuple(map(str, words)), entry.folder)


def require_any(workspace: Workspace) -> dict[str, Agent]:
    if not (known := agents(workspace)):
        raise NotFoundError(
            f"No agent is set up. Name one that speaks ACP in {file_in(os.path.expanduser('~'))}, "
            f"like this: agents: {_EXAMPLE}"
        )
    return known


def named(known: dict[str, Agent], name: str | None) -> Agent:
    if not (agent := known.get(next(iter(known)) if name is None else name.strip())):
        raise NotFoundError(
            f"No agent is named '{name}'. The setting `agents` has: {', '.join(known) or 'none'}"
        )
    return agent


def choose(known: dict[str, Agent], name: str | None) -> Agent:
    """With its program as an absolute path."""
    agent = named(known, name)
    program, *arguments = agent.argv
    if "/" in program:
        program = os.path.join(agent.folder, os.path.expanduser(program))
    if not (path := shutil.which(program)):
        hint = "Each argument is an item of the list." if " " in program else "Install it."
        raise HitlError(
            f"Agent '{agent.name}' cannot start: no program '{program}' was found. {hint} "
            f"It is named in {file_in(agent.folder)}",
            code="start_failed",
        )
    return agent._replace(argv=(os.path.abspath(path), *arguments))


def terms(workspace: Workspace) -> Terms:
    values = Terms(*map(anew(workspace, *Terms._fields).value, Terms._fields))
    timeout = values.startup_timeout
    return values._replace(
        startup_timeout=timeout if timeout > 0 else TABLE["startup_timeout"].default
    )
