"""What was typed and not sent, by event. A secret never gets here."""

import os
from collections.abc import Iterable, Mapping

from ace_hitl.people.shared.forms import FREE_MESSAGE, MESSAGE, Field, Value

_WITHDRAWN = "withdrawn "


class Drafts:
    def __init__(self) -> None:
        self._values: dict[str, dict[str, Value]] = {}
        self._labels: dict[tuple[str, str], str] = {}
        self._operations: dict[str, tuple[object, str]] = {}

    def operation(self, event_id: str, call: object) -> str:
        """The same id for the same `call`, until its draft is sent, emptied or discarded. So what
        is sent again after a lost reply arrives once."""
        if self._operations.get(event_id, (None,))[0] != call:
            self._operations[event_id] = call, os.urandom(16).hex()
        return self._operations[event_id][1]

    def keep(self, event_id: str, fields: Iterable[Field], values: Mapping[str, Value]) -> None:
        draft = self._values.setdefault(event_id, {})
        for field in fields:
            value = values.get(field.key)
            if (value.strip() if isinstance(value, str) else value) and not field.sensitive:
                draft[field.key] = values[field.key]
                self._labels[event_id, field.key] = field.label
            else:
                draft.pop(field.key, None)
        if not draft:
            self._operations.pop(event_id, None)

    def keep_withdrawn(self, about: str, message_id: str, text: str) -> None:
        """Apart from what is typed, with which it would be sent again unawares."""
        self._values.setdefault(about, {})[_WITHDRAWN + message_id] = text
        self._labels[about, _WITHDRAWN + message_id] = "Withdrawn"

    def reuse_withdrawn(self, about: str) -> None:
        """The latest becomes the message, if there is none."""
        draft = self._values.get(about, {})
        if MESSAGE not in draft and (keys := [k for k in draft if k.startswith(_WITHDRAWN)]):
            self.keep(about, [FREE_MESSAGE], {MESSAGE: draft.pop(keys[-1])})

    def drop(self, event_id: str, keys: Iterable[str] | None = None) -> None:
        draft = self._values.get(event_id, {})
        self._operations.pop(event_id, None)
        for key in [*(draft if keys is None else keys)]:
            draft.pop(key, None)

    def values(self, event_id: str) -> Mapping[str, Value]:
        return self._values.get(event_id, {})

    def has_text(self, event_id: str) -> bool:
        return event_id in self._values and bool(self.text(event_id))

    def text(self, event_id: str) -> str:
        """One field's text as it is, or several with their labels."""
        typed = {
            key: value
            for key, value in self.values(event_id).items()
            if isinstance(value, str) and value.strip()
        }
        if len(typed) == 1:
            return next(iter(typed.values()))
        return "\n".join(f"{self._labels[event_id, key]}: {text}" for key, text in typed.items())

    def unsent(self) -> dict[str, str]:
        return {event_id: text for event_id in self._values if (text := self.text(event_id))}
