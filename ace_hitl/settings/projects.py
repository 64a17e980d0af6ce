"""The setting `projects`: where a team server sends each project's questions.

Projects do not see each other, so the same keys at the top level are for `default` alone.
"""

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.shapes import nearest
from ace_hitl.model.team import DEFAULT_PROJECT, checked_team_name
from ace_hitl.settings.loading import Entry, entries
from ace_hitl.workspace.workspace import Workspace

_KEYS = ("notify", "escalate_to", "slack_channel", "slack_users")
_RULE = f"a map with any of {', '.join(_KEYS)}"

Own = dict[str, Entry]


def every(workspace: Workspace) -> dict[str, Own]:
    """The keys that each project has under `projects`. `default` is always there."""
    found: dict[str, Own] = {DEFAULT_PROJECT: {}}
    for entry in reversed(entries(workspace, "projects")):
        for name, written in entry.value.items():
            found.setdefault(_checked(entry, name), {}).update(_own(entry, name, written or {}))
    return found


def _checked(entry: Entry, name: str) -> str:
    try:
        return checked_team_name(name, "project")
    except InvalidInputError:
        raise entry.refusal("a project's name, as `token list` shows it", name) from None


def _own(entry: Entry, name: str, written: object) -> Own:
    if not isinstance(written, dict):
        raise entry.refusal(_RULE, name)
    fields = {key.lower(): value for key, value in written.items()}
    if strange := [key for key in fields if key not in _KEYS]:
        raise entry.refusal(f"{_RULE}, and has {strange[0]}.{nearest(strange[0], _KEYS)}", name)
    given = {key: value for key, value in fields.items() if value is not None}
    return {key: Entry(f"projects.{name}.{key}", given[key], entry.folder) for key in given}
