"""`.ace/hitl/config.yml`: nearest first, then the main checkout's, then the user's."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ace_hitl.host.privileges import acting_as, owner_to_become
from ace_hitl.host.worktrees import Checkout, ancestors
from ace_hitl.model.errors import BrokenFileError, InvalidInputError
from ace_hitl.model.times import read_duration
from ace_hitl.model.values import DETAIL_LEVELS, MODES
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import DEFAULT_ROOT
from ace_hitl.store.yaml_read import load_mapping
from ace_hitl.store.yaml_values import truth

TARGET_KEYS = ("notify", "escalate_to")
ALERT_KEYS = (*TARGET_KEYS, "public_url", "notify_after", "remind_after", "escalate_after")
"""Only `alerts.targets` says which of these count. Here they are no more than checked."""
# An agent can write its linked worktree, so what guards against it is never read from there.
_GUARDS = ("allow_self_answer", "mode", *ALERT_KEYS)
_ORIGIN = r"(?i)https?://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?"
_BETWEEN_URLS = r",?\s+(?=\w+://)"
_WORDS = {"detail_level": DETAIL_LEVELS, "mode": MODES}


class Settings(NamedTuple):
    root_dir: str = DEFAULT_ROOT
    default_kind: str = "clarification"
    provider: str | None = None
    answer_on_save: bool = False
    allow_self_answer: bool = False
    stall_after: float = 300.0
    nudge_every: float = 120.0
    max_nudges: int = 3
    detail_level: str = "standard"
    mode: str = "hybrid"
    public_url: str | None = None
    notify: tuple[str, ...] = ()
    notify_after: float = 3.0
    remind_after: float = 900.0
    escalate_to: tuple[str, ...] = ()
    escalate_after: float = 3600.0


def file_in(folder: str) -> str:
    """The settings file of a folder, or the one to make there."""
    path = f"{folder}/.ace/hitl/config"
    only_long = os.path.exists(f"{path}.yaml") and not os.path.exists(f"{path}.yml")
    return f"{path}.yaml" if only_long else f"{path}.yml"


def load(directory: str, checkout: Checkout, warn: Callable[[str], None]) -> tuple[Settings, str]:
    """The settings in `directory`, and the `root_dir` that holds for the whole repository."""
    main = checkout.governing().top
    is_linked = main != checkout.top
    shared = users = read_folder(os.path.expanduser("~"), warn)
    with acting_as(owner_to_become(main, main)):
        shared = users | read_folder(main, warn)
    # A project can add targets, and cannot take the user's away.
    shared["notify"] = shared.get("notify") or users.get("notify", ())
    values = dict(shared)
    with acting_as(owner_to_become(checkout.top, checkout.top)):
        for folder in reversed(ancestors(directory)):
            if folder != main and f"{folder}/".startswith(f"{checkout.top}/"):
                values |= read_folder(folder, warn)
    for key in _GUARDS if is_linked else ALERT_KEYS:
        trusted = shared.get(key, Settings._field_defaults[key])
        if values.get(key, trusted) != trusted:
            where = "a linked worktree" if is_linked else "a subfolder"
            warn(f"{key} is ignored in {where}. Set it in {file_in(main)}")
            values[key] = trusted
    return Settings(**values), Settings(**shared).root_dir


def read_yaml(path: str) -> tuple[str, dict[str, Any]]:
    """The text and the keys of a file that may be missing, or a link."""
    try:
        with disk.explained(os.path.dirname(path)):
            text = disk.read_if_there(os.path.realpath(path)) if os.path.exists(path) else None
        return text or "", load_mapping(text.removeprefix("\ufeff")) if text else {}
    except BrokenFileError as error:
        raise InvalidInputError(str(error.at(path)), code="invalid_settings") from None


def read_folder(folder: str, warn: Callable[[str], None]) -> dict[str, Any]:
    path = file_in(folder)
    fields = {key.lower(): value for key, value in read_yaml(path)[1].items()}
    values = _values(fields, path)
    wrapped = fields.get("hitl")
    if isinstance(wrapped, dict) and Settings(**_values(wrapped, path) | values) != Settings(
        **values
    ):
        warn(f"{path}: keys under `hitl:` are ignored. Move them to the top level.")
    return values


def _values(fields: dict[str, Any], path: str) -> dict[str, Any]:
    values = {}
    for key, default in Settings._field_defaults.items():
        if (written := fields.get(key)) is None:
            continue
        text = str(written).strip() if isinstance(written, str) and "\0" not in written else ""
        read, expected = _READERS.get(
            type(default), (lambda text: text or None, "one piece of text")
        )
        values[key] = read(text)
        if key in _WORDS:
            expected = f"one of {', '.join(_WORDS[key])}"
            values[key] = text.lower() if text.lower() in _WORDS[key] else None
        elif key in TARGET_KEYS:
            expected, values[key] = "a URL or a list of URLs", urls_in(written)
        elif key == "public_url":
            expected = "an address with no path or password, such as https://desk.example.org"
            values[key] = _origin(text)
        if values[key] is None:
            raise InvalidInputError(f"{path}: {key} must be {expected}", code="invalid_settings")
    return values


def urls_in(written: object) -> tuple[str, ...] | None:
    """Whether a service takes one is found out in sending, so that a bad one fails no ask."""
    items = written if isinstance(written, list) else [written]
    if not all(item is None or isinstance(item, str) for item in items):
        return None
    urls = (url for item in items for url in re.split(_BETWEEN_URLS, str(item or "").strip()))
    return tuple(url for url in urls if url and truth(url) is not False)


def _origin(text: str) -> str | None:
    found = re.fullmatch(_ORIGIN, text, re.ASCII)
    return text.rstrip("/").lower() if found and 0 < int(found[2] or 1) < 65536 else None


def _seconds(text: str) -> float | None:
    with suppress(InvalidInputError):
        return 0.0 if truth(text) is False else read_duration(text)
    return None


_READERS: dict[type, tuple[Callable[[str], object], str]] = {
    bool: (truth, "true or false"),
    float: (_seconds, "a time such as 90s or 5m"),
    int: (
        lambda text: int(text) if text.isdecimal() and len(text) < 10 else None,
        "a whole number",
    ),
}
