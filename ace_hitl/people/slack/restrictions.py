"""What in a channel's details keeps the bridge from working there."""

from typing import Any

DIRECT_MESSAGE = "It is a direct message. Use a channel, which may be private."
_FLAGS = {
    "is_archived": "It is archived.",
    "is_frozen": "It is frozen.",
    "is_mpim": DIRECT_MESSAGE,
    "is_read_only": "It is read-only.",
    "is_thread_only": "It takes only replies in threads.",
    "is_non_threadable": "It takes no replies in threads, where mentions answer.",
}
_LISTS = {"posting_restricted_to": "post", "threads_restricted_to": "reply in threads"}
_PRIVILEGED = {"admin", "owner", "org_admin"}


def found_in(channel: dict[str, Any], bot: str) -> list[str]:
    found = [words for flag, words in _FLAGS.items() if channel.get(flag)]
    for name, act in _LISTS.items():
        allowed = (channel.get("properties") or {}).get(name) or {}
        kinds, members = allowed.get("type") or (), allowed.get("user") or ()
        if (kinds or members) and _PRIVILEGED.issuperset(kinds) and bot not in members:
            found.append(f"Only some may {act}. Add the app under its posting permissions.")
    return found
