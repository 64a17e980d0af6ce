"""Providers by name. Ours load without a scan of the entry points, which is slow."""

import os
from contextlib import suppress
from typing import cast

from ace_hitl.model.errors import (
    HitlError,
    InvalidRefError,
    ProviderUnavailableError,
    UnknownProviderError,
)
from ace_hitl.model.values import Ref
from ace_hitl.providers.base import Provider

ENTRY_POINT_GROUP = "ace_hitl.providers"
AUTO, DEFAULT = "auto", "lab"
# In the order in which `auto` tries them.
_OURS = ("lab", "tmux", "local")


def load(name: str) -> Provider:
    if name == "local":
        return Provider()
    if name == "lab":
        from ace_hitl.providers.lab import LabProvider

        return LabProvider()
    if name == "tmux":
        from ace_hitl.providers.tmux import TmuxProvider

        return TmuxProvider()
    from importlib.metadata import entry_points

    others = entry_points(group=ENTRY_POINT_GROUP)
    if name not in others.names:
        known = ", ".join([AUTO, *_OURS, *sorted(others.names - set(_OURS))])
        raise UnknownProviderError(f"Unknown provider '{name}'. Available: {known}")
    try:
        return cast(Provider, others[name].load()())
    except Exception as error:
        raise ProviderUnavailableError(f"Provider '{name}' cannot be loaded: {error}") from error


def choose(
    asked_for: str | None, from_settings: str | None, needs_pane: bool = True
) -> tuple[str, Provider, Ref]:
    names = (asked_for, os.environ.get("ACE_HITL_PROVIDER"), from_settings)
    name = next((name.strip() for name in names if name and name.strip()), DEFAULT)
    if name != AUTO:
        try:
            return _addressed(name)
        except InvalidRefError:
            if needs_pane:
                raise
    *with_panes, last = _OURS
    for candidate in with_panes:
        with suppress(InvalidRefError):
            return _addressed(candidate)
    return _addressed(last)


def own_pane(from_settings: str | None) -> tuple[str, Ref] | None:
    """For a session, which is no worse off with none."""
    with suppress(HitlError):
        name, _, ref = choose(None, from_settings or AUTO)
        return (name, ref) if ref.pane else None
    return None


def _addressed(name: str) -> tuple[str, Provider, Ref]:
    provider = load(name)
    try:
        return name, provider, provider.ref(os.environ)
    except HitlError:
        raise
    except Exception as error:
        raise ProviderUnavailableError(f"Provider '{name}' failed: {error}") from error
