"""Keeps sensitive values out of all that a drill shows or records."""

import json
import re
from urllib.parse import quote, quote_plus

from ace_hitl.model.values import REDACTED

_CUT = "[earlier output was cut]\n"
_SHORT = 4


class Secrets:
    def __init__(self) -> None:
        self._spellings: frozenset[str] = frozenset()
        self._pattern: re.Pattern[str] | None = None
        # A sensitive value in a declined answer never reaches the drill. What programs print
        # may still hold it, and so none of that can be shown.
        self.some_unknown = False

    def __bool__(self) -> bool:
        return bool(self._spellings) or self.some_unknown

    def add(self, value: str) -> None:
        """Also hides each of its lines, and its spellings in JSON and in a URL."""
        value = value.strip()
        self.some_unknown |= value == REDACTED
        if value in ("", REDACTED):
            return
        lines = {line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORT}
        escaped = {json.dumps(value, ensure_ascii=ascii)[1:-1] for ascii in (True, False)}
        self._spellings |= {value, quote(value, safe=""), quote_plus(value), *lines, *escaped}
        longest_first = sorted(self._spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(_pattern_for, longest_first)))

    def hide(self, text: str) -> str:
        return self._pattern.sub(REDACTED, text) if self._pattern else text

    def hide_in_tail(self, text: str, length: int) -> str:
        """The last `length` characters. The cut never leaves the end of a secret behind."""
        if len(text) <= length:
            return self.hide(text)
        cut = len(text) - length
        for found in self._pattern.finditer(text) if self._pattern else ():
            if found.end() > cut:
                cut = min(cut, found.start())
                break
        return _CUT + self.hide(text[cut:])

    def settled_length(self, text: str) -> int:
        """How much of an unfinished line can be shown: the rest may grow into a secret."""
        whole = self._pattern.finditer(text) if self._pattern else ()
        after = max((found.end() for found in whole), default=0)
        first = max(after, len(text) - max(map(len, self._spellings), default=0))
        for start in range(first, len(text)):
            if any(secret.startswith(text[start:]) for secret in self._spellings):
                return start
        return len(text)


def _pattern_for(secret: str) -> str:
    # Hiding the `ok` in `hook` would garble the text and give the value away.
    return re.escape(secret) if len(secret) >= _SHORT else rf"(?<!\w){re.escape(secret)}(?!\w)"
