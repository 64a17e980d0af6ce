"""TOML, edited in place: one `[table]` is added at the end, fixed or cut out.

`tomllib` reads the text after each edit. If anything but the intended value has changed, the file
spells the table in some other way, and is refused.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from ace_hitl.install.document import BadSettingsError, Document
from ace_hitl.install.hosts import Keys


class _Statement(NamedTuple):
    """A header or a `key = value`, in whole lines."""

    table: Keys
    key: str | None
    start: int
    end: int


class TomlDocument(Document):
    def _parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self._text)
        except (ValueError, RecursionError) as error:
            cause, _, place = str(error).partition(" (at ")
            line = re.match(r"line (\d+)", place)
            number = int(line[1]) if line else self._line_at(len(self._text.rstrip()))
            raise self._refusal(number, f"is not valid TOML ({cause})") from None

    def _statements(self) -> Iterator[_Statement]:
        table: Keys = ()
        start = 0
        for line in re.finditer(r".*\n|.+", self._text):
            text = self._text[start : line.end()]
            try:
                value = tomllib.loads(text)
            except tomllib.TOMLDecodeError:
                continue  # The value goes on in the next line.
            if text.lstrip().startswith("["):
                table = _only_keys(value)
                yield _Statement(table, None, start, line.end())
            elif value:
                yield _Statement(table, next(iter(value)), start, line.end())
            start = line.end()

    def _line_of(self, keys: Keys) -> int | None:
        for table, key, start, _ in self._statements():
            named = (*table, key) if key else table
            if named[: len(keys)] == keys or (key and keys[: len(named)] == named):
                return self._line_at(start)
        return None

    def set(self, keys: Keys, value: object) -> None:
        expected = deepcopy(self.value)
        _parent(expected, keys)[keys[-1]] = value
        if isinstance(value, dict):
            lines = [f"[{'.'.join(map(str, keys))}]", *map(_entry, value, value.values())]
            ended = self._text.endswith("\n")
            new = "\n".join(["", *lines, ""] if ended else ["", "", *lines])
            size = len(self._text)
            self._edit(keys, expected, (size, size, new if size else f"{new.lstrip()}\n"))
            return
        found = [each for each in self._statements() if each.table == keys[:-1]]
        if not found:
            raise self._unusual(keys[:-1])
        old = next((each for each in found if each.key == keys[-1]), None)
        end = len(self._text[: (old or found[-1]).end].rstrip("\r\n"))
        new = _entry(keys[-1], value)
        self._edit(keys[:-1], expected, (old.start, end, new) if old else (end, end, f"\n{new}"))

    def discard(self, keys: Keys, spare: list[Keys]) -> None:
        """A table that only a longer header implied goes by itself."""
        self.remove(keys)

    def remove(self, keys: Keys) -> None:
        expected = deepcopy(self.value)
        del _parent(expected, keys)[keys[-1]]
        statements = list(self._statements())
        if not _parent(expected, keys) and all(each.table != keys[:-1] for each in statements):
            del expected[str(keys[0])]
        spans = []
        for table, key, start, end in statements:
            if table[: len(keys)] == keys:
                blank = re.search(r"(?<=\n)\r?\n\Z", self._text[:start]) if key is None else None
                spans.append((blank.start() if blank else start, end, ""))
        ended = self._text.endswith("\n")
        self._edit(keys, expected, *spans)
        if not ended:
            self._text = self._text.removesuffix(self._newline)

    def _edit(self, table: Keys, expected: object, *edits: tuple[int, int, str]) -> None:
        refusal = self._unusual(table)
        try:
            self._splice(*edits)
        except BadSettingsError:
            raise refusal from None
        if self.value != expected:
            raise refusal

    def _unusual(self, table: Keys) -> BadSettingsError:
        line = self._line_of(table) or self._line_of(table[:1])
        return self._refusal(line, f"each server needs a table of its own, [{table[0]}.NAME]")


def _parent(value: Any, keys: Keys) -> Any:
    for key in keys[:-1]:
        value = value.setdefault(key, {})
    return value


def _only_keys(header: object) -> Keys:
    if not (header and isinstance(header, dict)):
        return ()
    [(key, rest)] = header.items()
    return (key, *_only_keys(rest))


def _entry(key: object, value: object) -> str:
    """TOML spells strings, and lists of them, as JSON does."""
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
