"""What a hook may ask before it imports `Hitl`, which costs more than all the rest of it."""

import os

from ace_hitl.store.files import disk, hook_cache


def passes(
    directory: str, session_id: str, *, idle: bool | None, starts: bool = False, stops: bool = False
) -> bool:
    """True if the session is known to have no news. Its sign of life is then recorded."""
    folder = _folder_of(directory, session_id)
    if not (folder and hook_cache.holds(folder, starts=starts, stops=stops)):
        return False
    hook_cache.touch(folder, idle)
    return True


def has_listener(directory: str, session_id: str) -> bool:
    folder = _folder_of(directory, session_id)
    return bool(folder) and disk.is_locked(f"{folder}/{hook_cache.LISTENER}")


def _folder_of(directory: str, session_id: str) -> str | None:
    """Only the server knows a remote session's news."""
    is_remote = os.environ.get("ACE_HITL_URL", "").strip()
    return None if is_remote else hook_cache.folder_of(directory, session_id)
