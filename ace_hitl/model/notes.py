"""A note in an answer that is one text: it follows `note:`, and its later lines may be indented."""

import re

_MARK = r"(?i)(?:^|(?<=[\s,.;]))note[ \t]*:"


def split_note(text: str) -> tuple[str, str]:
    """The text before the first mark, and the note."""
    if not (found := re.search(_MARK, text)):
        return text, ""
    return text[: found.start()].rstrip().rstrip(",.;"), dedented(text[found.end() :]).strip()


def with_note(text: str, note: str | None) -> str:
    """As the Markdown has it. The indent keeps a line of the note from posing as an input."""
    return f"{text}\n\nnote: " + re.sub(r"\n(?=.)", "\n  ", note) if note else text


def dedented(text: str) -> str:
    """Of the lines after the first, if all are indented."""
    return text if re.search(r"\n(?!  |\t).*\S", text) else re.sub(r"\n(?:  |\t)", "\n", text)
