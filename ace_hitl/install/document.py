"""Somebody else's settings file. An edit changes only the characters that it must."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from ace_hitl.install.hosts import Keys
from ace_hitl.model.errors import InvalidInputError

_BOM = "\ufeff"
_SHAPES = {dict: "a set of keys and values", list: "a list"}


class BadSettingsError(InvalidInputError):
    code = "invalid_settings"

    def __init__(self, path: str, line: int | None, cause: str):
        place = f"{path}:{line}" if line else path
        super().__init__(f"{place}: {cause}. Nothing was changed. Fix it, then try again.")
        self.path, self.line, self.cause = path, line, cause


class Document(ABC):
    def __init__(self, path: str, text: str):
        self.path = path
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._text = text.removeprefix(_BOM)
        self.value: dict[str, Any] = self._parse()

    @property
    def text(self) -> str:
        return self._bom + self._text

    def get(self, keys: Keys, shape: type[dict[str, Any]] | type[list[Any]]) -> Any:
        """What is at `keys`, or an empty `shape` if nothing is. Any other shape is refused."""
        if not keys:
            return self.value
        last = keys[-1]
        parent = self.get(keys[:-1], list if isinstance(last, int) else dict)
        found = parent[last] if isinstance(last, int) else parent.get(last, shape())
        if not isinstance(found, shape):
            name = ".".join(map(str, keys))
            raise self._refusal(self._line_of(keys), f"{name} must be {_SHAPES[shape]}")
        return found

    def supply(self, keys: Keys, defaults: Mapping[str, object]) -> None:
        """Set those that the table at `keys` lacks."""
        for name, value in defaults.items():
            if name not in self.get(keys, dict):
                self.set((*keys, name), value)

    def empties(self) -> list[Keys]:
        """Where there is a container with nothing in it."""
        return list(_empties(self.value, ()))

    def discard(self, keys: Keys, spare: list[Keys]) -> None:
        """Remove a value, and with it each container that held nothing else."""
        while keys[:-1] and keys[:-1] not in spare and self._holds_one(keys[:-1]):
            keys = keys[:-1]
        self.remove(keys)

    def _holds_one(self, keys: Keys) -> bool:
        container: Any = self.value
        for key in keys:
            container = container[key]
        return len(container) == 1

    @property
    def is_blank(self) -> bool:
        """Not even a comment is left."""
        return "".join(self._text.split()) in ("", "{}")

    @abstractmethod
    def set(self, keys: Keys, value: object) -> None:
        """Makes what is missing on the way. The index after a list's last one appends."""

    @abstractmethod
    def remove(self, keys: Keys) -> None: ...

    @abstractmethod
    def _parse(self) -> dict[str, Any]: ...

    @abstractmethod
    def _line_of(self, keys: Keys) -> int | None: ...

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        """Replace spans, given from first to last."""
        for start, end, new in reversed(edits):
            self._text = self._text[:start] + new.replace("\n", self._newline) + self._text[end:]
        self.value = self._parse()

    def _line_at(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1

    def _refusal(self, line: int | None, cause: str) -> BadSettingsError:
        return BadSettingsError(self.path, line, cause)


def _empties(value: object, keys: Keys) -> Iterator[Keys]:
    if value in ({}, []):
        yield keys
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _empties(item, (*keys, key))
