"""Whether ntfy's push to a phone holds a message whole.

A server that pushes through Firebase, as ntfy.sh does, allows 4,000 bytes for the JSON of the whole
push. It takes any excess off the end of the text, and keeps the buttons. That JSON has every field
twice, for Android and for iOS. Nothing tells us whether a server pushes in this way.
"""

import json
import re
from urllib.parse import unquote

_MOST_BYTES = 4000
_PREVIEW_BYTES = 100
_FIXED_BYTES = 700
"""The fields' names, the ids and times, and what later servers add for an urgent alert on iOS."""
_ACTION_ID = "x" * 10
_OPTION_BYTES = 130
"""The names of the fields that an option can add."""


def is_whole(url: str, topic: str, title: str, text: str, link: str, actions: list[object]) -> bool:
    numbered = [_json(action) + _json({"id": _ACTION_ID}) for action in actions]
    options = re.findall(r"(?i)[?&;](?:x?tags|avatar_url|attach|filename)=([^&]*)", url)
    fields = [topic, title, text, link, *numbered, *map(unquote, options)]
    preview = text.encode()[:_PREVIEW_BYTES].decode(errors="ignore")
    size = len(_json([*fields, *fields, topic, title, preview]).encode())
    return size + _FIXED_BYTES + 2 * _OPTION_BYTES * bool(options) <= _MOST_BYTES


def _json(value: object) -> str:
    """As long as Go writes it."""
    written = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return re.sub("[<>&\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", written)
