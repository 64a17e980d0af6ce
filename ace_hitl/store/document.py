"""A Markdown file with a YAML header, read tolerantly and changed line by line."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.store.body import Body
from ace_hitl.store.records import FORMAT_VERSION
from ace_hitl.store.yaml.read import is_plain_line, load_mapping, read_entries

_OPENING = re.compile(r"\ufeff?\s*---[ \t]*\r?\n")
_CLOSING = re.compile(r"^---[ \t]*(?:\r?\n|\Z)", re.M)
# Valid YAML, but its reader would drop the line breaks that the Ruby tool left inside the quotes.
_OPEN_QUOTE = r'(?m)^[\w-]+: "(?>[^"\\\n]++|\\.)*+\n'
# A person who types `title: Fix #12` means no comment.
_CUT_TITLE = r"""(?im)^(title: ++)(?!["'])((?:[^#\r\n]*+(?<= ))#\w[^\r\n]*)"""
_COMMENT = r"""(?m)^[ \t]*+#.*\n|[ \t]#[^"'\r\n]*+(?=\r?$)"""


class Document:
    """Immutable. `fields` has the header's keys in lower case, `written_fields` as they stand."""

    def __init__(self, text: str, *, buried: bool = False):
        self.text = text
        self._newline = "\r\n" if text[: text.find("\n") + 1].endswith("\r\n") else "\n"
        self._opening, self._header, self._closing, body = self._split()
        self.written_fields = self._load_header(body)
        if "id" not in self.written_fields and not buried:
            self.written_fields = _with_buried_fields(self.written_fields, body)
        self.fields = {key.lower(): value for key, value in self.written_fields.items()}
        self.body = Body(body, self._newline, resumed="resumed_at" in self.fields)
        if self.string("format_version") not in (None, str(FORMAT_VERSION)):
            raise self.fault("format_version", "is not one that this ace-hitl knows; upgrade it")

    @classmethod
    def compose(cls, fields: Mapping[str, Any], body: str) -> "Document":
        from ace_hitl.store.yaml.write import dump_mapping  # A reader starts sooner without it.

        return cls(f"---\n{dump_mapping({**fields, 'format_version': FORMAT_VERSION})}---\n{body}")

    def _split(self) -> tuple[str, str, str, str]:
        text = self.text
        if opening := _OPENING.match(text):
            if closing := _closing_after(text, opening.end()):
                fence = closing[0] if closing[0].endswith("\n") else closing[0] + self._newline
                header = text[opening.end() : closing.start()]
                return opening[0], header, fence, text[closing.end() :]
            raise BrokenFileError("the header has no closing `---` line", opening[0].count("\n"))
        if not text.lstrip("\ufeff").strip():
            raise BrokenFileError("the file is empty; restore it or delete its folder", 1)
        if re.search(r"(?im)(?:^|\r)(?:id|status): ", text):
            raise BrokenFileError("the file must open with a `---` line, ended by LF or CRLF", 1)
        fence = f"---{self._newline}"
        return fence, "", fence + self._newline, text.lstrip("\ufeff")

    def _load_header(self, body: str) -> dict[str, Any]:
        if " #" in self._header:
            from ace_hitl.store.yaml.write import inline

            self._header = re.sub(_CUT_TITLE, lambda m: m[1] + inline(m[2].rstrip()), self._header)
        if (fields := read_entries(self._header)) is not None:
            return fields
        first_line = self._opening.count("\n") + 1
        if not re.search(_OPEN_QUOTE, self._header):
            with suppress(BrokenFileError):
                return load_mapping(self._header, first_line)
        from ace_hitl.store.ruby_header import repaired

        self._header = repaired(self._header, Body(body, self._newline))
        try:
            return load_mapping(self._header, first_line)
        except BrokenFileError as error:
            # A quote that is left open runs on to the next, and the parser blames that line.
            if found := re.search(_OPEN_QUOTE, self._header):
                line = first_line + self._header.count("\n", 0, found.start())
                if line < (error.line or 0) and not self._header[found.end() :].startswith(" "):
                    raise BrokenFileError("invalid YAML: a quote is not closed", line) from None
            raise

    def fault(self, key: str, cause: str) -> BrokenFileError:
        found = re.search(rf"(?im)^{key}:", self.text)
        line = self.text.count("\n", 0, found.start()) + 1 if found else 1
        return BrokenFileError(f"`{key}` {cause}", line)

    def string(self, key: str) -> str | None:
        value = self.fields.get(key)
        return str(value) if isinstance(value, str) and value else None

    def written_list(self, key: str) -> str:
        """What stands between the brackets of `key: [...]`."""
        opening = re.search(rf"(?im)^{key}: *\[", self._header)
        rest = self._header[opening.end() :] if opening else ""
        found = re.match(r"(?s)(.*?)\][ \t]*+\r?\n", rest)
        return found[1] if found else ""

    def with_field(self, path: list[str], value: Any) -> "Document":
        if len(path) == 1:
            return self.with_fields({path[0]: value})
        from ace_hitl.store.yaml.edit import with_entry

        return self._rebuilt(with_entry(self._header, path, value, self._newline), self.body.text)

    def with_fields(self, fields: Mapping[str, Any]) -> "Document":
        if not fields:
            return self
        return self._rebuilt(_with_entries(self._header, fields, self._newline), self.body.text)

    def without_comments(self) -> "Document":
        """Unless what looks like one is part of a value."""
        with suppress(BrokenFileError):
            bare = self._rebuilt(re.sub(_COMMENT, "", self._header), self.body.text)
            return bare if bare.fields == self.fields else self
        return self

    def with_body(self, body: str) -> "Document":
        return self._rebuilt(self._header, body)

    def _rebuilt(self, header: str, body: str) -> "Document":
        return document_of(self._opening + header + self._closing + body)


@lru_cache(maxsize=16)  # A verb reads again what it has just written.
def document_of(text: str) -> Document:
    return Document(text)


def _closing_after(text: str, start: int) -> re.Match[str] | None:
    """The first `---` line, unless the Ruby tool wrote that one inside a title or a question."""
    first = _CLOSING.search(text, start)
    if (
        first
        and text.startswith("id: ", start)
        and text.find("\nanswered: ", start, first.start()) < 0
    ):
        last_keys = text.find("\nanswered: false\ncreated_at: ", first.start())
        if last_keys > 0 and text.find("\n## Questions\n\n- ", last_keys) > 0:
            return _CLOSING.search(text, last_keys) or first
    return first


def _with_buried_fields(fields: dict[str, Any], body: str) -> dict[str, Any]:
    """The Ruby tool overlooks a header with CRLF or a BOM, and writes a second one above it."""
    with suppress(BrokenFileError):
        if _OPENING.match(below := body.lstrip()):
            return Document(below, buried=True).written_fields | fields
    return fields


def _with_entries(text: str, fields: Mapping[str, Any], newline: str) -> str:
    """Set top-level entries. Only one that is more than a plain line needs the parser's marks."""
    from ace_hitl.store.yaml.write import entry

    keys = read_entries(text)
    written = {key.lower(): key for key in keys or ()}
    for key, value in fields.items():
        old_key = written.get(key.lower())
        start = f"\n{text}".find(f"\n{old_key}:") if old_key else len(text)
        old, _, rest = text[start:].partition("\n")
        in_place = start >= 0 and is_plain_line(old.removesuffix("\r")) and rest[:1] != " "
        if keys is not None and (in_place if old_key else text[-1:] in "\n"):
            new = f"{entry(old_key or key, value)}\n".replace("\n", newline)
            text = text[:start] + new + rest
        else:
            from ace_hitl.store.yaml.edit import with_entry

            text = with_entry(text, [key], value, newline)
    return text
