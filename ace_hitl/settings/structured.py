"""Settings with parts, each checked as it is used: agents, workspaces, projects and Slack."""

import os
import re
import shutil
from typing import NamedTuple

from ace_hitl.model.errors import HitlError, InvalidInputError, NotFoundError
from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.model.shapes import nearest
from ace_hitl.model.slack import SlackSettings
from ace_hitl.model.team import DEFAULT_PROJECT, checked_team_name
from ace_hitl.model.text import one_line
from ace_hitl.settings.loading import TABLE, Entry, Loaded, file_in
from ace_hitl.system.worktrees import checkout_of

_AGENTS_EXAMPLE = "{gemini: [gemini, --acp]}"
_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}"
_NAME_RULE = "named with up to 32 letters, digits, dots, dashes and underscores"
_CHANNEL = r"[CGD][A-Z0-9]{2,}"
_CHANNEL_RULE = "a channel's id, such as C0123ABCD. Slack shows it at the foot of its details."
_NO_DIRECT_MESSAGE = (
    "a channel's id, not a direct message's, where Slack tells an app of no mention. "
    "Use a private channel."
)
_PLACE_RULE = "a folder, or {path: FOLDER, channel: ID}"
_PROJECT_KEYS = ("notify", "escalate_to", "slack_channel", "slack_users")
_PROJECT_RULE = f"a map with any of {', '.join(_PROJECT_KEYS)}"
_MEMBER = r"[UW][A-Z0-9]{2,}"
_USERS_RULE = (
    "a list of member ids, such as [U0123ABCD], or a map from each id to a name. "
    "Slack has 'Copy member ID' in a profile's menu."
)


class Agent(NamedTuple):
    """A program given as a path is found from `folder`, that of the settings."""

    name: str
    argv: tuple[str, ...]
    folder: str


class SessionLimits(NamedTuple):
    max_sessions: int
    startup_timeout: float
    agent_tools: str


def agents(loaded: Loaded) -> dict[str, Agent]:
    """The default comes first."""
    found: dict[str, Agent] = {}
    for entry in loaded.entries("agents"):
        for name, argv in entry.value.items():
            found.setdefault(name, _agent(entry, name, argv))
    return found


def _agent(entry: Entry, name: str, argv: object) -> Agent:
    if not re.fullmatch(_NAME, name):
        raise entry.refusal(_NAME_RULE, name)
    words = argv if isinstance(argv, list) else []
    if not (words and words[0] and all(isinstance(w, str) and "\0" not in w for w in words)):
        raise entry.refusal("a list, such as [gemini, --acp]. No shell reads it.", name)
    return Agent(name, tuple(map(str, words)), entry.folder)


def required_agents(loaded: Loaded) -> dict[str, Agent]:
    if not (known := agents(loaded)):
        raise NotFoundError(
            f"No agent is set up. Name one that speaks ACP in {file_in(os.path.expanduser('~'))}, "
            f"like this: agents: {_AGENTS_EXAMPLE}"
        )
    return known


def agent_named(known: dict[str, Agent], name: str | None) -> Agent:
    if not (agent := known.get(next(iter(known)) if name is None else name.strip())):
        raise NotFoundError(
            f"No agent is named '{name}'. The setting `agents` has: {', '.join(known) or 'none'}"
        )
    return agent


def runnable_agent(known: dict[str, Agent], name: str | None) -> Agent:
    """With its program as an absolute path."""
    agent = agent_named(known, name)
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


def session_limits(loaded: Loaded) -> SessionLimits:
    values = SessionLimits(*map(loaded.value, SessionLimits._fields))
    timeout = values.startup_timeout
    return values._replace(
        startup_timeout=timeout if timeout > 0 else TABLE["startup_timeout"].default
    )


def workspaces(loaded: Loaded) -> list[NamedWorkspace]:
    found: dict[str, NamedWorkspace] = {}
    for entry in loaded.entries("workspaces"):
        for name, value in entry.value.items():
            found.setdefault(name, _workspace(loaded, entry, name, value))
    return list(found.values())


def workspace_named(loaded: Loaded, name: str) -> NamedWorkspace:
    known = {each.name: each for each in workspaces(loaded)}
    if not (named := known.get(name.strip())):
        raise NotFoundError(
            f"No workspace is named '{name}'. The setting `workspaces` has: "
            f"{', '.join(known) or 'none'}"
        )
    if not os.path.isdir(named.path):
        raise NotFoundError(f"Workspace '{named.name}' is {named.path}, which is not a folder.")
    return named


def _channel_in(entry: Entry, value: object, part: str | None = None) -> str:
    if not (isinstance(value, str) and re.fullmatch(_CHANNEL, value.strip())):
        raise entry.refusal(_CHANNEL_RULE, part)
    if value.strip().startswith("D"):
        raise entry.refusal(_NO_DIRECT_MESSAGE, part)
    return value.strip()


def _workspace(loaded: Loaded, entry: Entry, name: str, value: object) -> NamedWorkspace:
    if not re.fullmatch(_NAME, name):
        raise entry.refusal(_NAME_RULE, name)
    fields = value if isinstance(value, dict) else {"path": value}
    written, channel = fields.get("path"), fields.get("channel")
    if {*fields} - {"path", "channel"} or not isinstance(written, str) or "\0" in written:
        raise entry.refusal(_PLACE_RULE, name)
    if not written.strip():
        raise entry.refusal(_PLACE_RULE, name)
    path = os.path.realpath(os.path.join(entry.folder, os.path.expanduser(written.strip())))
    return NamedWorkspace(
        name,
        path,
        _channel_in(entry, channel, f"{name}.channel") if channel else None,
        here=os.path.isdir(path) and checkout_of(path).main() == loaded.checkout.main(),
    )


def projects(loaded: Loaded) -> dict[str, dict[str, Entry]]:
    """The keys that each project has under `projects`. `default` is always there.

    Projects do not see each other, so the same keys at the top level are for `default` alone.
    """
    found: dict[str, dict[str, Entry]] = {DEFAULT_PROJECT: {}}
    for entry in reversed(loaded.entries("projects")):
        for name, written in entry.value.items():
            found.setdefault(_project_name(entry, name), {}).update(
                _project_keys(entry, name, written or {})
            )
    return found


def _project_name(entry: Entry, name: str) -> str:
    try:
        return checked_team_name(name, "project")
    except InvalidInputError:
        raise entry.refusal("a project's name, as `token list` shows it", name) from None


def _project_keys(entry: Entry, name: str, written: object) -> dict[str, Entry]:
    if not isinstance(written, dict):
        raise entry.refusal(_PROJECT_RULE, name)
    fields = {key.lower(): value for key, value in written.items()}
    if strange := [key for key in fields if key not in _PROJECT_KEYS]:
        raise entry.refusal(
            f"{_PROJECT_RULE}, and has {strange[0]}.{nearest(strange[0], _PROJECT_KEYS)}", name
        )
    given = {key: value for key, value in fields.items() if value is not None}
    return {key: Entry(f"projects.{name}.{key}", given[key], entry.folder) for key in given}


def slack(loaded: Loaded) -> SlackSettings:
    listed = loaded.entries("slack_users")
    mapped = [each for each in workspaces(loaded) if each.channel]
    main = loaded.checkout.main().top
    for entry in loaded.entries("slack_channel")[:1]:
        channel = _channel_in(entry, entry.value)
        if all(each.path != main for each in mapped):
            mapped.append(NamedWorkspace(os.path.basename(main), main, channel, here=True))
    for_all = loaded.value("slack_threads") == "all"
    return SlackSettings(_users(listed[0]) if listed else {}, tuple(mapped), for_all)


def slack_by_project(loaded: Loaded) -> dict[str, SlackSettings]:
    """On a team's server: of each project that has a channel. None shares one, as a command in it
    would not say whose it is."""
    found, owners = {}, dict[str, str]()
    for_all = loaded.value("slack_threads") == "all"
    for project, own in projects(loaded).items():
        for key in ("slack_channel", "slack_users") if project == DEFAULT_PROJECT else ():
            for entry in loaded.entries(key):
                own.setdefault(key, entry)
        if written := own.get("slack_channel"):
            channel = _channel_in(written, written.value)
            if (owner := owners.setdefault(channel, project)) != project:
                raise written.refusal(f"a channel of its own, and project '{owner}' has {channel}.")
            users = _users(own["slack_users"]) if "slack_users" in own else {}
            found[project] = SlackSettings(users, (NamedWorkspace(project, "", channel),), for_all)
    return found


def _users(entry: Entry) -> dict[str, str | None]:
    written = entry.value
    if isinstance(written, str):
        written = written.replace(",", " ").split()
    pairs = written.items() if isinstance(written, dict) else [(item, None) for item in written]
    for member, name in pairs:
        is_member = isinstance(member, str) and re.fullmatch(_MEMBER, member.strip())
        if not is_member or not isinstance(name, str | None):
            raise entry.refusal(_USERS_RULE)
    return {member.strip(): one_line(name or "") or None for member, name in pairs}
