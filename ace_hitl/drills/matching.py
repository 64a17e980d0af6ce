"""Where an expected text counts: as whole words, and not negated by the words around it.

The same rule holds for output, files, commands and pages.
"""

import re
from collections.abc import Iterator
from typing import AnyStr

LOOK_AHEAD = 40
"""Text that comes this far after a match can still undo it."""
_LOOK_BACK = 200

# Scripts that put no spaces between words have no word ends to look for.
_LETTER = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\U0003ffff]"
_JOINED = re.compile(_LETTER * 2)
_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\(B|[78])")
_CLAUSE_END = re.compile(r"[\n\r,;|]|[.:!?]\s|\s[-\u2013\u2014]\s")
_NOT = r"(?<![\w/-])(?:not|never|cannot|\w+n['\u2019]t)"
_NO = r"(?<![\w/-])(?:no|none|nobody|nothing|neither|nor|without|unable to|failed to)"
_NEGATION = re.compile(rf"(?i)(?:{_NOT}|{_NO})(?![\w/]|-[a-z]+\])|\b(?:non|un|dis)-\Z")
_WRAPPED_NEGATION = re.compile(rf"(?i){_NOT}(?:\s+yet)?\s+\Z")
_NO_AFTER = re.compile(
    r"""(?i)[ \t:=?"']+(?:(?:no|false|never|not yet)["']?[ \t]*(?:[\n\r,;:.!|()}]|\Z)"""
    r"|failed\b(?![ :=]+0(?!\w)))"
)


def find(wanted: AnyStr, text: AnyStr, start: int = 0) -> int:
    """As `str.find`."""
    return next(find_all(wanted, text, start), -1)


def find_all(wanted: AnyStr, text: AnyStr, start: int = 0) -> Iterator[int]:
    while (at := text.find(wanted, start)) >= 0:
        start = at + 1
        if _counts(text, at, at + len(wanted)):
            start = at + len(wanted)
            yield at


def is_in_page(wanted: str, shown: str) -> bool:
    """A page decides for itself where its lines break."""
    words = r"\s+".join(map(re.escape, wanted.split()))
    return any(_counts(shown, *found.span(1)) for found in re.finditer(f"(?=({words}))", shown))


def near_miss(wanted: str) -> str:
    return f"'{wanted}' is there, but only inside a longer word or with a negation"


def _counts(text: AnyStr, start: int, end: int) -> bool:
    parts = text[max(0, start - _LOOK_BACK) : start], text[start:end], text[end : end + LOOK_AHEAD]
    before, found, after = map(_plain, parts)
    if _JOINED.match(before[-1:] + found[:1]) or _JOINED.match(found[-1:] + after[:1]):
        return False
    clause = _CLAUSE_END.split(before)[-1]
    return not (
        _NEGATION.search(clause) or _WRAPPED_NEGATION.search(before) or _NO_AFTER.match(after)
    )


def _plain(text: str | bytes) -> str:
    """A terminal's code and JSON's line break both end in a letter that is part of no word."""
    text = text if isinstance(text, str) else text.decode(errors="replace")
    return _TERMINAL_CODE.sub("", text).replace("\\n", "\n")
