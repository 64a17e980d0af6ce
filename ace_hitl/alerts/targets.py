"""Where alerts go. The main checkout's targets, once trusted, add to the user's own."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ace_hitl.model.alerts import masked
from ace_hitl.model.ids import hex_of
from ace_hitl.model.schedule import Plan
from ace_hitl.model.team import DEFAULT_PROJECT
from ace_hitl.settings import structured
from ace_hitl.settings.loading import TARGET_KEYS, Entry, Loaded, Settings
from ace_hitl.workspace.workspace import Workspace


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
    settings: Settings
    all: tuple[Target, ...]
    plan: Plan


def read_targets(workspace: Workspace) -> Targets:
    """Read anew, since a face and a sender outlive an edit."""
    main = workspace.checkout.governing()
    loaded = Loaded(main.top, main)
    found = tuple(t for key in TARGET_KEYS for t in _targets(reversed(loaded.entries(key)), key))
    # Turning alerts on is an edit of such a file, so what is older than that is no news.
    edits = (_changed_at(entry.file) for key in _SWITCHES for entry in loaded.entries(key))
    return Targets(loaded.settings, found, _plan(loaded.settings, found, max(edits, default=0)))


def project_targets(workspace: Workspace, project: str) -> Targets:
    """On a team's server. Nothing is too old: a file's age says only when it was deployed."""
    top = read_targets(workspace)
    own = structured.projects(workspace.load_settings()).get(project, {})
    shared = (t for t in top.all if project == DEFAULT_PROJECT and t.key not in own)
    found = (*shared, *own_targets(own))
    return top._replace(all=found, plan=_plan(top.settings, found, 0))


def own_targets(own: dict[str, Entry]) -> Iterator[Target]:
    for key, entry in own.items():
        if key in TARGET_KEYS:
            yield from (target._replace(key=key) for target in _targets([entry], entry.key))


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


def _targets(entries: Iterable[Entry], key: str) -> list[Target]:
    urls = {url: entry.file for entry in entries for url in entry.value}
    return [
        Target(url, key, f"{key} {number} ({masked(url)})", path)
        for number, (url, path) in enumerate(urls.items(), 1)
    ]
