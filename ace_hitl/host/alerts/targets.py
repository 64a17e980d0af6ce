"""Where alerts go, by the settings that the user alone can have written.

A clone brings its author's settings. Those could send questions, and the buttons that approve
them, to a stranger. So the main checkout's file counts only while git does not track it, and its
targets add to the user's own.
"""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ace_hitl.host import privileges, project_settings
from ace_hitl.host.own_settings import came_with, came_with_complaint
from ace_hitl.host.settings import ALERT_KEYS, TARGET_KEYS, Settings, file_in, read_folder, urls_in
from ace_hitl.host.workspace import Workspace
from ace_hitl.model.alerts import masked
from ace_hitl.model.ids import hex_of
from ace_hitl.model.schedule import Plan
from ace_hitl.model.team import DEFAULT_PROJECT


class Target(NamedTuple):
    """`key` is its setting, and `name` is safe to show."""

    url: str
    key: str
    name: str
    file: str

    @property
    def id(self) -> str:
        return hex_of(self.url)[:16]


class Targets(NamedTuple):
    """`ignored` has the keys of the main checkout's `file` that do not count."""

    settings: Settings
    all: tuple[Target, ...]
    plan: Plan
    file: str
    ignored: tuple[str, ...]

    @property
    def complaint(self) -> str:
        return came_with_complaint(self.ignored)


def read_targets(workspace: Workspace) -> Targets:
    """Read anew, since a face and a sender outlive an edit."""
    home, main = os.path.expanduser("~"), workspace.checkout.governing().top
    files = {file_in(home): read_folder(home, workspace.warn)}
    ignored: tuple[str, ...] = ()
    if main != os.path.realpath(home):
        with privileges.acting_as(privileges.owner_to_become(main, main)):
            values = read_folder(main, workspace.warn)
            if (claimed := tuple(key for key in ALERT_KEYS if key in values)) and came_with(main):
                ignored = claimed
        files[file_in(main)] = {key: item for key, item in values.items() if key not in ignored}
    settings = Settings(**{key: item for values in files.values() for key, item in values.items()})
    found = tuple(target for key in TARGET_KEYS for target in _targets(files, key))
    # Turning alerts on is an edit of such a file, so what is older than that is no news.
    edits = (_changed_at(path) for path, values in files.items() if {*values} & _SWITCHES)
    plan = _plan(settings, found, max(edits, default=0))
    return Targets(settings, found, plan, file_in(main), ignored)


def project_targets(workspace: Workspace, project: str) -> Targets:
    """On a team's server. Nothing is too old: a file's age says only when it was deployed."""
    top, own = read_targets(workspace), project_settings.every(workspace).get(project, {})
    shared = (t for t in top.all if project == DEFAULT_PROJECT and t.key not in own)
    found = (*shared, *own_targets(own))
    return top._replace(all=found, plan=_plan(top.settings, found, 0))


def own_targets(own: project_settings.Own) -> Iterator[Target]:
    for key, entry in own.items():
        if key in TARGET_KEYS:
            if (urls := urls_in(entry.value)) is None:
                raise entry.refusal("a URL or a list of URLs")
            for target in _targets({file_in(entry.folder): {entry.key: urls}}, entry.key):
                yield target._replace(key=key)


def _plan(settings: Settings, targets: tuple[Target, ...], since: float) -> Plan:
    first, second = (tuple(t.id for t in targets if t.key == key) for key in TARGET_KEYS)
    times = (settings.notify_after, settings.remind_after, settings.escalate_after)
    return Plan(first, second, since, *(max(0, time) for time in times))


_SWITCHES = {*TARGET_KEYS, "mode", "detail_level"}


def _changed_at(path: str) -> float:
    try:
        return max(os.stat(path).st_ctime, os.lstat(path).st_ctime)
    except OSError:
        return 0


def _targets(files: dict[str, dict[str, Any]], key: str) -> list[Target]:
    urls = {url: path for path, values in files.items() for url in values.get(key, ())}
    return [
        Target(url, key, f"{key} {number} ({masked(url)})", path)
        for number, (url, path) in enumerate(urls.items(), 1)
    ]
