"""Takes words off the front of what was typed, and leaves the rest exactly as it is."""

import re
from collections.abc import Mapping

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import split_word, trimmed

# A phone or a Mac turns two hyphens into a dash.
_DASHES = "(?:--|[\u2013\u2014]-?)"
_WRAPPING = "`'\"\u2018\u2019\u201c\u201d"
_HYPHENS = re.compile("[_\u2010-\u2014]")


def bare(word: str) -> str:
    """Without the quotes or backticks that a name is often typed or pasted in."""
    return word.strip().rstrip(":,").strip(_WRAPPING)


def keyword(word: str) -> str:
    return _HYPHENS.sub("-", bare(word)).lower()


def option_in(word: str) -> str | None:
    """Its name, if the word is spelled as a long option."""
    found = re.match(rf"{_DASHES}([^\W\d_][^=]*)", word)
    return keyword(found[1]) if found else None


def options(text: str, takes_value: Mapping[str, bool]) -> tuple[dict[str, str], str]:
    """The options that `text` opens with, and what follows them or a lone `--`."""
    given: dict[str, str] = {}
    while True:
        word, rest = split_word(text)
        if re.fullmatch(_DASHES, word):
            return given, rest
        if not (name := option_in(word)):
            return given, text
        if name not in takes_value:
            known = ", ".join(f"--{each}" for each in takes_value)
            raise InvalidInputError(
                f"{word} is no option here. Known: {known}. "
                "Put -- before text that starts with a dash."
            )
        if name in given:
            raise InvalidInputError(f"--{name} is given twice.")
        given[name], text = _value(name, word, rest, takes_value[name])


def _value(name: str, word: str, rest: str, is_wanted: bool) -> tuple[str, str]:
    _, equals, value = word.partition("=")
    if equals and not is_wanted:
        raise InvalidInputError(f"--{name} takes no value.")
    if is_wanted and not equals:
        value, rest = split_word(rest)
    if is_wanted and (not bare(value) or re.match(_DASHES, value)):
        raise InvalidInputError(f"--{name} needs a name after it.")
    return bare(value), rest


def nothing_more(rest: str) -> None:
    if rest.strip():
        raise InvalidInputError(f"Nothing was done, as this was not expected: {rest.strip()}")


def unquoted(text: str) -> str:
    """Without quotes that enclose all of it."""
    inner = re.fullmatch(f"[{_WRAPPING}]([^{_WRAPPING}]*)[{_WRAPPING}]", text.strip())
    return inner[1] if inner else trimmed(text)
