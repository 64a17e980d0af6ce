"""Our entries among a host's hooks: `hooks` > event > groups, each a matcher and its handlers."""

import math
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ace_hitl.install.document import Document
from ace_hitl.install.hosts import PROGRAM, Host, Keys, Trigger
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.times import APPROVAL_WAIT_S, read_duration, spell_duration
from ace_hitl.model.upkeep import HookState

_DELIVERY_S, _WAKE_S = 5, 86400
# The hook gives up by itself this long before the host would end it.
_GRACE_S = 60
_OR_NOTHING = "|| true"
_LAUNCHERS = re.compile(r"python[\d.]*|uvx?|pipx|poetry")


class Approvals(NamedTuple):
    timeout: float | None = None


class _Entry(NamedTuple):
    keys: Keys
    trigger: Trigger
    handler: dict[str, Any]
    """Without its `env`, to which the user may have added."""
    options: list[str]


def approvals_in(document: Document, host: Host) -> Approvals | None:
    for entry in _ours(document, host):
        if "--approvals" in entry.options:
            given = re.search(r"--timeout[ =](\S+)", " ".join(entry.options))
            with suppress(InvalidInputError):
                seconds = read_duration(given[1]) if given else 0
                return Approvals(seconds if seconds > 0 else None)
            return Approvals()
    return None


def state_of(document: Document, host: Host) -> HookState:
    found = [(entry.trigger, entry.handler) for entry in _ours(document, host)]
    wanted = _wanted(host, approvals_in(document, host))
    if not found:
        return "not-installed"
    same = len(found) == len(wanted) and all(each in found for each in wanted)
    passes_all = all(
        name in document.get((*entry.keys, "env"), dict)
        for entry in _ours(document, host)
        for name in host.hook_variables
    )
    return "installed" if same and passes_all else "outdated"


def install(document: Document, host: Host, approvals: Approvals | None, spare: list[Keys]) -> None:
    """An entry is fixed where it stands, as Codex trusts a hook by its position."""
    missing, stale = _wanted(host, approvals), []
    for entry in _ours(document, host):
        if (entry.trigger, entry.handler) in missing:
            missing.remove((entry.trigger, entry.handler))
        else:
            stale.append(entry)
    for trigger, bare in missing:
        handler = bare | _variables_of(document, host, stale, trigger.event)
        if old := next((entry for entry in stale if entry.trigger == trigger), None):
            stale.remove(old)
            document.set(old.keys, handler)
        else:
            groups = ("hooks", trigger.event)
            matcher = {"matcher": trigger.matcher} if trigger.matcher else {}
            document.set((*groups, len(document.get(groups, list))), matcher | {"hooks": [handler]})
    _remove(document, stale, spare)
    for entry in [*_ours(document, host)] if host.hook_variables else ():
        document.supply((*entry.keys, "env"), host.hook_variables)


def _variables_of(
    document: Document, host: Host, stale: list[_Entry], event: str
) -> dict[str, Any]:
    """The user's own outlast the entry that is replaced."""
    same = (document.get(entry.keys, dict) for entry in stale if entry.trigger.event == event)
    return next(({"env": old["env"]} for old in same if host.hook_variables and "env" in old), {})


def uninstall(document: Document, host: Host, spare: list[Keys]) -> None:
    _remove(document, list(_ours(document, host)), spare)


def _remove(document: Document, entries: list[_Entry], spare: list[Keys]) -> None:
    for entry in reversed(entries):
        last_in_group = len(document.get(entry.keys[:-1], list)) == 1
        document.discard(entry.keys[:-2] if last_in_group else entry.keys, spare)


def _wanted(host: Host, approvals: Approvals | None) -> list[tuple[Trigger, dict[str, Any]]]:
    def handler(seconds: int, *options: str) -> dict[str, Any]:
        line = " ".join([PROGRAM, "hook", host.name, *options])
        return {"type": "command", "command": line, "timeout": seconds * host.ticks_per_second}

    opening = [_OR_NOTHING] * host.fails_closed
    wanted = [(on, handler(host.caps.get(on.event, _DELIVERY_S), *opening)) for on in host.delivery]
    wanted += [(on, {**handler(_WAKE_S, "--wake"), **host.wake_options}) for on in host.wake]
    if approvals is not None:
        limit = math.ceil(approvals.timeout or APPROVAL_WAIT_S) + _GRACE_S
        timeout = ["--timeout", spell_duration(approvals.timeout)] if approvals.timeout else []
        wanted += [(on, handler(limit, "--approvals", *timeout)) for on in host.approvals]
    return wanted


def _ours(document: Document, host: Host) -> Iterator[_Entry]:
    used = {trigger.event for trigger in (*host.delivery, *host.wake, *host.approvals)}
    for event, groups in document.get(("hooks",), dict).items():
        if event in used:
            _check_shape(document, event)
        for group_index, group in _mappings(groups):
            matcher = group.get("matcher")
            trigger = Trigger(event, None if matcher in ("", "*") else matcher)
            for index, handler in _mappings(group.get("hooks")):
                if (options := _options(handler, host)) is not None:
                    keys = ("hooks", event, group_index, "hooks", index)
                    bare = {
                        k: v for k, v in handler.items() if k != "env" or not host.hook_variables
                    }
                    yield _Entry(keys, trigger, bare, options)


def _check_shape(document: Document, event: str) -> None:
    for group in range(len(document.get(("hooks", event), list))):
        for index in range(len(document.get(("hooks", event, group, "hooks"), list))):
            document.get(("hooks", event, group, "hooks", index), dict)


def _mappings(items: object) -> list[tuple[int, dict[str, Any]]]:
    """Under `hooks`, a host may also keep settings that are no event."""
    numbered = enumerate(items if isinstance(items, list) else ())
    return [(index, item) for index, item in numbered if isinstance(item, dict)]


def _options(handler: dict[str, Any], host: Host) -> list[str] | None:
    """What follows `ace-hitl hook HOST`. A line that does anything more is somebody else's."""
    line, arguments = handler.get("command"), handler.get("args")
    line = line.removesuffix(_OR_NOTHING) if isinstance(line, str) else None
    if line is None or re.search(r"[;&|<>`(\n]", line):
        return None
    try:
        words = [line, *map(str, arguments)] if isinstance(arguments, list) else shlex.split(line)
        at = words.index("hook")
    except ValueError:
        return None
    start = [os.path.basename(word) for word in words[:at]]
    is_ours = start == [PROGRAM] or (
        start[-1:] in ([PROGRAM], ["ace_hitl"]) and _LAUNCHERS.fullmatch(start[0])
    )
    return words[at + 2 :] if is_ours and words[at + 1 : at + 2] == [host.name] else None
