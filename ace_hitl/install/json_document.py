"""JSON, edited in place. The standard decoder reads it, and says where each value ends.

Comments are first replaced by as many spaces, so a position means the same in both texts.
Removing what was added gives back the text as it was.
"""

import json
import re
from typing import Any, NamedTuple

from ace_hitl.install.document import Document
from ace_hitl.install.hosts import Keys

_STRING_OR_COMMENT = re.compile(r'"(?>[^"\\\n]|\\.)*+"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_VISIBLE = re.compile(r"\S")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    key: str | int
    start: int
    value_start: int
    end: int


class JsonDocument(Document):
    def __init__(self, path: str, text: str, *, allows_comments: bool):
        self._allows_comments = allows_comments
        super().__init__(path, text)

    def _parse(self) -> dict[str, Any]:
        self._bare = _STRING_OR_COMMENT.sub(self._blanked, self._text)
        if not self._bare.strip():
            return {}
        repeats: list[bool] = []

        def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            repeats.append(len(found := dict(pairs)) != len(pairs))
            return found

        try:
            value = json.loads(self._bare, object_pairs_hook=mapping)
        except json.JSONDecodeError as error:
            stray = re.search(r",\s*[\]}]\Z", self._bare[: error.pos + 1])
            line = self._line_at(stray.start()) if stray else error.lineno
            cause = "trailing comma" if stray else error.msg
            raise self._refusal(line, f"is not valid JSON ({cause})") from None
        except (RecursionError, ValueError):
            raise self._refusal(None, "is nested too deeply, or has too long a number") from None
        if not isinstance(value, dict):
            raise self._refusal(self._line_at(self._next(0)), "must be one JSON object")
        if any(repeats):
            self._refuse_repeat(self._next(0))
        return value

    def _blanked(self, found: re.Match[str]) -> str:
        if found[1] and not self._allows_comments:
            raise self._refusal(self._line_at(found.start()), "has a comment, which JSON forbids")
        return re.sub(r"[^\r\n]", " ", found[1]) if found[1] else found[0]

    def _refuse_repeat(self, opening: int) -> None:
        seen = set()
        for member in self._members(opening)[0]:
            if member.key in seen:
                raise self._refusal(self._line_at(member.start), f"has the key {member.key} twice")
            seen.add(member.key)
            if self._bare[member.value_start] in "{[":
                self._refuse_repeat(member.value_start)

    def _next(self, position: int) -> int:
        found = _VISIBLE.search(self._bare, position)
        return found.start() if found else len(self._bare)

    def _members(self, opening: int) -> tuple[list[_Member], int]:
        """Those of the object or list that opens here, and where it closes."""
        members: list[_Member] = []
        at = self._next(opening + 1)
        while self._bare[at] not in "}]":
            start, key = at, len(members)
            if self._bare[opening] == "{":
                key, at = _decode(self._bare, at)
                at = self._next(self._next(at) + 1)
            members.append(_Member(key, start, at, _decode(self._bare, at)[1]))
            at = self._next(members[-1].end)
            at = self._next(at + 1) if self._bare[at] == "," else at
        return members, at

    def _follow(self, keys: Keys) -> list[_Member]:
        """The whole document, then a member for each key, as far as they exist."""
        top = self._next(0)
        trail = [_Member("", top, top, len(self._bare))]
        for key in keys:
            found = [m for m in self._members(trail[-1].value_start)[0] if m.key == key]
            if not found:
                break
            trail += found
        return trail

    def _line_of(self, keys: Keys) -> int:
        return self._line_at(self._follow(keys)[-1].start)

    def set(self, keys: Keys, value: object) -> None:
        if not self._bare.strip():
            gap = "\n" if self._text and not self._text.endswith("\n") else ""
            self._splice((len(self._text), len(self._text), f"{gap}{{}}\n"))
        trail = self._follow(keys)
        last, missing = trail[-1], keys[len(trail) - 1 :]
        if not missing:
            inline = "\n" not in self._bare[last.value_start : last.end]
            spelled = self._spelled(value, None if inline else self._margin(last.start))
            self._splice((last.value_start, last.end, spelled))
            return
        for key in reversed(missing[1:]):
            value = [value] if isinstance(key, int) else {key: value}
        self._append(last.value_start, missing[0], value)

    def _append(self, opening: int, key: str | int, value: object) -> None:
        members, closing = self._members(opening)
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        comma = [(members[-1].end, members[-1].end, ",")] if members else []
        at = len(self._text[:closing].rstrip())
        has_lines = "\n" in self._bare[opening : members[0].start if members else closing]
        if has_lines:
            margin = self._margin(members[0].start) if members else self._inner_margin(opening)
            new = f"\n{margin}{label}{self._spelled(value, margin)}"
        elif not members and (not self.value or "\n" in self._bare.strip()):
            margin = self._inner_margin(opening)
            new = f"\n{margin}{label}{self._spelled(value, margin)}\n{self._margin(opening)}"
        else:
            at = members[-1].end if members else at
            new = f"{' ' if members else ''}{label}{self._spelled(value, None)}"
        self._splice(*comma, (at, at, new))

    def remove(self, keys: Keys) -> None:
        *_, parent, member = self._follow(keys)
        members, closing = self._members(parent.value_start)
        index, opening = members.index(member), parent.value_start
        start = len(self._text[: member.start].rstrip())
        # Whatever follows on this line must not end up inside a `//` comment.
        line = self._text[self._text.rfind("\n", 0, start) + 1 : start]
        after_comment = "//" in line and self._bare[start - 1].isspace()
        if after_comment and "\n" not in self._bare[member.end : closing]:
            start = member.start
        if len(members) == 1:
            alone = start == opening + 1 and not self._text[member.end : closing].strip()
            self._splice((start, closing if alone else member.end, ""))
        elif member == members[-1]:
            comma = self._next(members[index - 1].end)
            self._splice((comma, comma + 1, ""), (start, member.end, ""))
        else:
            comma, after = self._next(member.end), members[index + 1].start
            if self._text[member.end : after].strip() == ",":
                self._splice((member.start, after, ""))
            else:
                self._splice((member.start, member.end, ""), (comma, comma + 1, ""))

    def move(self, keys: Keys, target: Keys, spare: list[Keys]) -> None:
        """The value stays as it was written, but for its indentation."""
        old = self._follow(keys)[-1]
        written = self._text[old.value_start : old.end].replace("\r\n", "\n")
        margin = self._margin(old.start)
        self.set(target, None)
        new = self._follow(target)[-1]
        written = written.replace(f"\n{margin}", f"\n{self._margin(new.start)}")
        self._splice((new.value_start, new.end, written))
        self.discard(keys, spare)

    def _margin(self, position: int) -> str:
        line = self._text[self._text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]

    def _inner_margin(self, opening: int) -> str:
        return self._margin(opening) + self._step()

    def _step(self) -> str:
        found = re.search(r'(?m)^([ \t]+)"', self._text)
        return found[1] if found else "  "

    def _spelled(self, value: object, margin: str | None) -> str:
        """On one line if there is no margin."""
        if margin is None:
            return json.dumps(value)
        return json.dumps(value, indent=self._step()).replace("\n", f"\n{margin}")
