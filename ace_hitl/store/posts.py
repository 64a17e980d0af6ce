"""A post as Markdown: a header of `key: JSON` lines, which is valid YAML, then its very body."""

import json
import re

from ace_hitl.model.errors import BrokenFileError
from ace_hitl.model.mail import Post
from ace_hitl.model.plain import from_plain, to_json, to_plain
from ace_hitl.store.records import FORMAT_VERSION

_HEADER = re.compile(r"---\r?\n((?:.+\n)*?)---\r?\n")


def encode(post: Post) -> str:
    fields = to_plain(post) | {"body": None, "format_version": FORMAT_VERSION}
    if post.thread:
        fields["thread"] = {key: item for key, item in fields["thread"].items() if item}
    lines = "".join(f"{key}: {to_json(value)}\n" for key, value in fields.items() if value)
    return f"---\n{lines}---\n{post.body}"


def decode(text: str) -> Post:
    if not (found := _HEADER.match(text)):
        raise BrokenFileError("a message opens with a header between two `---` lines", 1)
    fields = {}
    for number, line in enumerate(found[1].split("\n")[:-1], 2):
        key, _, value = line.partition(": ")
        try:
            fields[key] = json.loads(value)
        except (ValueError, RecursionError):
            raise BrokenFileError(
                "each line of a message's header is `key: JSON`", number
            ) from None
    if fields.get("format_version") != FORMAT_VERSION:
        raise BrokenFileError("`format_version` is not one that this ace-hitl knows; upgrade it", 1)
    try:
        return from_plain(Post, fields | {"body": text[found.end() :]})
    except (TypeError, ValueError) as error:
        raise BrokenFileError(f"the message's header is damaged ({error})", 1) from None
