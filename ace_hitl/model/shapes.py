"""Typed reads of a map that a user wrote in JSON or YAML. Each fault names its place."""

from collections.abc import Callable, Collection, Mapping

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.text import TRUTH

Place = tuple[str | int, ...]


def nearest(key: str, known: Collection[str]) -> str:
    """A sentence to add to the complaint of an unknown key, if a known one is like it."""
    from difflib import get_close_matches

    close = get_close_matches(key[:100].lower().replace("-", "_"), known, n=1, cutoff=0.5)
    return f" Did you mean '{close[0]}'?" if close else ""


class Shape:
    """A value at `place`. Scalars may all be text, as YAML's are here. A null counts as absent.

    `source` names the file, and the line of a place where it can.
    """

    def __init__(self, value: object, source: Callable[[Place], str], place: Place = ()):
        self.value, self._source, self._place = value, source, place

    def fault(self, cause: str, key: str | None = None) -> InvalidInputError:
        place = self._place if key is None else (*self._place, key)
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
        return InvalidInputError(": ".join(filter(None, (self._source(place), path[1:], cause))))

    def only(self, *keys: str) -> "Shape":
        """Require a map with no other keys."""
        if not isinstance(self.value, dict):
            raise self.fault(f"must be a map, with the keys {', '.join(keys)}")
        for key in self.value:
            if key not in keys:
                hint = nearest(key, keys)
                raise self.fault(f"is not a known key.{hint} Allowed: {', '.join(keys)}", key)
        return self

    def entries(self) -> dict[str, object]:
        return self.value if isinstance(self.value, dict) else {}

    def part(self, keys: Mapping[str, str]) -> "Shape":
        """The map with only these of its keys, each under a new name."""
        value = {name: self._get(key) for name, key in keys.items()}
        depth = len(self._place)

        def source(place: Place) -> str:
            written = (keys.get(str(step), step) for step in place[depth : depth + 1])
            return self._source((*self._place, *written, *place[depth + 1 :]))

        return Shape(value, source, self._place)

    def _get(self, key: str) -> object:
        return self.entries().get(key)

    def child(self, key: str) -> "Shape | None":
        value = self._get(key)
        return None if value is None else Shape(value, self._source, (*self._place, key))

    def items(self, key: str) -> list["Shape"]:
        value = self._get(key)
        if value is not None and not isinstance(value, list):
            raise self.fault("must be a list, such as [a, b]", key)
        numbered = enumerate(value or ())
        return [Shape(item, self._source, (*self._place, key, n)) for n, item in numbered]

    def as_text(self) -> str:
        if not isinstance(self.value, str):
            raise self.fault("must be text; put it in quotes")
        return str(self.value)

    def optional_text(self, key: str) -> str | None:
        child = self.child(key)
        return child.as_text() if child else None

    def text(self, key: str) -> str:
        text = self.optional_text(key)
        if text is None or not text.strip():
            raise self.fault("is required, and may not be blank", key)
        return text

    def one_of(self, key: str, allowed: Collection[str], default: str) -> str:
        """In any case."""
        text = self.optional_text(key)
        if text is None:
            return default
        for word in allowed:
            if word.lower() == text.strip().lower():
                return word
        raise self.fault(f"'{text}' is not one of {', '.join(allowed)}", key)

    def flag(self, key: str, default: bool) -> bool:
        value = self._get(key)
        meant = TRUTH.get(value.lower()) if isinstance(value, str) else value
        if value is not None and not isinstance(meant, bool):
            raise self.fault("must be true or false", key)
        return default if value is None else bool(meant)

    def positive_integer(self, key: str, default: int) -> int:
        value = self._get(key)
        digits = str(default if value is None else value)
        if not (digits.isascii() and digits.isdecimal() and len(digits) < 16 and int(digits)):
            raise self.fault("must be a whole number above 0, in plain digits", key)
        return int(digits)
