"""Users' text: its limits, and how it is made safe to show."""

import re
from collections.abc import Callable

from ace_hitl.model.errors import InvalidInputError

MIB = 1024 * 1024
MAX_TEXT_BYTES = MIB
MAX_FILE_BYTES = 4 * MIB
MAX_ATTACHMENT_BYTES = 50 * MIB
MAX_ATTACHED_BYTES, MAX_ATTACHMENTS = 100 * MIB, 500
"""Of one event."""
MAX_JSON_LINE_BYTES = 64 * MIB
"""Of what an agent or its host sends as one message, which may hold a whole diff."""
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# Controls, line separators and direction overrides: all can make a display lie.
_DECEPTIVE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069"
    r"\ufeff\ufffe\uffff\ud800-\udfff]"
)


def with_indent(text: str) -> str:
    """Without the blanks around it, but for its first line's indent."""
    indent = text[: len(text) - len(text.lstrip())].rpartition("\n")[2]
    return (indent + text.lstrip()).rstrip()


def trimmed(text: str) -> str:
    """Of several lines the first keeps its indent, or pasted code would come out crooked."""
    return kept if "\n" in (kept := with_indent(text)) else kept.lstrip()


def split_word(text: str) -> tuple[str, str]:
    """The first word, and the rest. Blanks on the word's own line are no indent of that."""
    word, *_ = text.split(None, 1) or [""]
    line, end, below = text.lstrip()[len(word) :].partition("\n")
    return word, trimmed(line.lstrip() + end + below)


def clean_text(
    text: str, what: str, limit: int = MAX_TEXT_BYTES, trim: Callable[[str], str] = str.strip
) -> str:
    """Trim `text` and give it LF line ends, or say why it cannot be stored."""
    text = trim(re.sub(r"(?<!\r)\r+\n", "\n", text) if "\r" in text else text)
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInputError(f"The {what} is not UTF-8. Convert it and try again.") from None
    if size > limit:
        raise too_large(what, limit)
    if "\0" in text:
        raise InvalidInputError(f"The {what} holds a NUL character. Give it as UTF-8 text.")
    return text


def storable(text: str) -> str:
    """For a model's text, which nobody can be asked to fix."""
    return text.encode(errors="replace").decode().replace("\0", "")


def among(words: tuple[str, ...], allowed: tuple[str, ...], what: str) -> tuple[str, ...]:
    known = tuple(word.strip().lower().replace("-", "_") for word in words)
    for word, typed in zip(known, words, strict=True):
        if word not in allowed:
            raise InvalidInputError(f"Invalid {what} '{typed}'. Allowed: {', '.join(allowed)}")
    return known


def too_large(what: str, limit: int) -> InvalidInputError:
    return InvalidInputError(
        f"The {what} is over the limit of {limit // MIB} MiB. "
        "Put the bulk in a file of its own and name that file.",
        code="too_large",
    )


def visible(text: str) -> str:
    """Escape what a terminal would obey. Newlines and tabs stay; JSON and YAML stay valid."""
    if text.isprintable() or text.replace("\n", "").isprintable():
        return text
    return re.sub(_DECEPTIVE, lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def as_written(text: str) -> str | bool | int | float:
    """A boolean or a number, where nothing of its spelling is lost: `012` and `1.10` stay text."""
    if text in ("true", "false"):
        return text == "true"
    whole, _, fraction = text.removeprefix("-").partition(".")
    if len(text) < 20 and whole.isdecimal() and (fraction.isdecimal() or "." not in text):
        number = float(text) if fraction else int(text)
        if str(number) == text:
            return number
    return str(text)
