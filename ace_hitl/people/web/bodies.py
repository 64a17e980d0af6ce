"""Reads a request's body, and refuses JSON that no route should have to meet."""

import json
import math
import re

from starlette.requests import Request

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import MIB

MOST_BYTES = 8 * MIB
"""Escapes can make a text of 1 MiB six times as long."""
MOST_BYTES_OF_CLIENTS = 256 * MIB
"""Our own clients send attachments."""
MOST_BYTES_UNSIGNED = 16 * 1024
_DEEPEST = 20
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


async def read(request: Request, limit: int) -> bytes:
    promised, body = int(request.headers.get("content-length", 0)), bytearray()
    if promised <= limit:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                break
    if max(promised, len(body)) > limit:
        raise InvalidInputError(f"The body is over the limit of {limit:,} bytes.", code="too_large")
    return bytes(body)


def check_json(body: bytes) -> None:
    """No message quotes the body, which may hold a secret."""
    try:
        _check(json.loads(body.decode("utf-8-sig"), object_pairs_hook=_distinct), _DEEPEST)
    except json.JSONDecodeError as error:
        raise _refused(f"is not JSON: {error.msg}, at character {error.pos + 1}") from None
    except UnicodeDecodeError:
        raise _refused("is not UTF-8") from None
    except RecursionError:
        raise _refused(f"is nested more than {_DEEPEST} deep") from None
    except (ValueError, OverflowError):
        raise _refused("holds a number that is out of range") from None


def _distinct(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise _refused("has a key twice in one object")
    return mapping


def _check(value: object, depth: int) -> None:
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise _refused("holds a NUL, or half of a surrogate pair")
    if isinstance(value, int | float) and not math.isfinite(value):
        raise OverflowError
    if isinstance(value, list | dict):
        if not depth:
            raise RecursionError
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            _check(item, depth - 1)


def _refused(fault: str) -> InvalidInputError:
    return InvalidInputError(f"The body {fault}.")
