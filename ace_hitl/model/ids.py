"""Event, request and message ids.

Each is derived from the random id of the operation that makes it, so a repeated operation
arrives at the same id and finds its own first result.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import import_module
from itertools import count
from types import ModuleType

_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
ID_LENGTH = 6
_REQUEST_PREFIX = "hitl-"
# The Ruby tool's ids are clock readings, and begin with these from 2024 to 2029. Leaving them
# to it means that a new id needs no search through events that have no state folder.
_RUBY_FIRST_DIGITS = "89"
_SHORT_BYTES = 500_000


def hex_of(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    return str(_hashes(len(data) < _SHORT_BYTES).sha256(data).hexdigest())


@cache
def _hashes(is_short: bool) -> ModuleType:
    """`hashlib` takes milliseconds to load OpenSSL, which only a long text wins back. For a short
    one this takes CPython's own, as `random` does."""
    for name in ("_sha256", "_sha2") if is_short else ():  # Python 3.12 renamed it.
        with suppress(ImportError):
            return import_module(name)
    return import_module("hashlib")


def base36(number: int, width: int) -> str:
    return "".join(_DIGITS[number // 36**place % 36] for place in reversed(range(width)))


def is_event_id(text: str) -> bool:
    return len(text) == ID_LENGTH and not text.strip(_DIGITS)


def candidate_ids(operation: str) -> Iterator[str]:
    for attempt in count():
        candidate = base36(int(hex_of(f"{operation}/{attempt}")[:16], 16), ID_LENGTH)
        if candidate[0] not in _RUBY_FIRST_DIGITS:
            yield candidate


def request_id_for(event_id: str, operation: str) -> str:
    """The first half spells the event id, so finding a request needs no index."""
    return f"{_REQUEST_PREFIX}{int(event_id, 36):08x}{hex_of(operation)[:8]}"


def is_request_id(ref: str) -> bool:
    return ref.startswith(_REQUEST_PREFIX)


def event_id_in(ref: str) -> str | None:
    """The event that `ref` names in full, by its id or by a request id of ours."""
    if is_event_id(ref):
        return ref
    digits = ref.removeprefix(_REQUEST_PREFIX)
    if digits != ref and len(digits) == 16 and not digits.strip(_DIGITS[:16]):
        return base36(int(digits[:8], 16), ID_LENGTH)
    return None


def message_id_for(operation: str) -> str:
    return f"msg-{hex_of(operation)[:16]}"


def session_key(session_id: str) -> str:
    """A name for its folders. Hosts choose the id, so it may hold anything."""
    legible = "".join(letter for letter in session_id if letter.isascii() and letter.isalnum())
    return f"{legible[:24].lower()}-{hex_of(session_id)[:8]}"


def reader_key(reader: str) -> str:
    """A name for its cursor."""
    return hex_of(reader)[:16]


def is_message_id(text: str) -> bool:
    return len(text) == 20 and text.startswith("msg-") and not text[4:].strip(_DIGITS[:16])


def ruby_id_time(event_id: str) -> datetime | None:
    """When the Ruby tool made this id, for files whose header it wiped."""
    if event_id[0] not in _RUBY_FIRST_DIGITS:
        return None
    year, month = divmod(int(event_id[:2], 36), 12)
    seconds = int(event_id[3], 36) * 2400 + int(event_id[4:], 36) * 2400 // 1296
    first = datetime(2000 + year, month + 1, 1, tzinfo=UTC)
    return first + timedelta(days=int(event_id[2], 36), seconds=seconds)
