"""The settings that begin `slack_`, with the workspaces that have a channel."""

import os
import re

from ace_hitl.model.sessions import NamedWorkspace
from ace_hitl.model.slack import SlackSettings
from ace_hitl.model.team import DEFAULT_PROJECT
from ace_hitl.model.text import one_line
from ace_hitl.settings import projects, workspaces
from ace_hitl.settings.loading import Entry, anew, entries
from ace_hitl.workspace.workspace import Workspace

_MEMBER = r"[UW][A-Z0-9]{2,}"
_USERS_RULE = (
    "a list of member ids, such as [U0123ABCD], or a map from each id to a name. "
    "Slack has 'Copy member ID' in a profile's menu."
)


def read(workspace: Workspace) -> SlackSettings:
    listed = entries(workspace, "slack_users")
    mapped = [each for each in workspaces.every(workspace) if each.channel]
    main = workspace.checkout.main().top
    for entry in entries(workspace, "slack_channel")[:1]:
        channel = workspaces.channel_in(entry, entry.value)
        if all(each.path != main for each in mapped):
            mapped.append(NamedWorkspace(os.path.basename(main), main, channel, here=True))
    for_all = _threads_for_all(workspace)
    return SlackSettings(_users(listed[0]) if listed else {}, tuple(mapped), for_all)


def by_project(workspace: Workspace) -> dict[str, SlackSettings]:
    """On a team's server: of each project that has a channel. None shares one, as a command in it
    would not say whose it is."""
    found, owners, for_all = {}, dict[str, str](), _threads_for_all(workspace)
    for project, own in projects.every(workspace).items():
        for key in ("slack_channel", "slack_users") if project == DEFAULT_PROJECT else ():
            for entry in entries(workspace, key):
                own.setdefault(key, entry)
        if written := own.get("slack_channel"):
            channel = workspaces.channel_in(written, written.value)
            if (owner := owners.setdefault(channel, project)) != project:
                raise written.refusal(f"a channel of its own, and project '{owner}' has {channel}.")
            users = _users(own["slack_users"]) if "slack_users" in own else {}
            found[project] = SlackSettings(users, (NamedWorkspace(project, "", channel),), for_all)
    return found


def _threads_for_all(workspace: Workspace) -> bool:
    return bool(anew(workspace, "slack_threads").value("slack_threads") == "all")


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
