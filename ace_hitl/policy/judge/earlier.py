"""What the earlier commands of a line do to the files, which the disk does not show yet."""

import os
from collections.abc import Iterator
from itertools import accumulate

from ace_hitl.policy.judge.places import folded

_IGNORE_FILES = (".gitignore", ".ignore", ".rgignore", ".fdignore")


class Earlier:
    """All paths are real ones."""

    def __init__(self) -> None:
        self.arrived: list[str] = []
        self.changed_ignores = False
        self._arrived: set[str] = set()
        self._above_arrived: set[str] = set()
        self._gone: set[str] = set()
        self._restored: set[str] = set()

    def note_arrival(self, path: str) -> None:
        self.arrived.append(path)
        self._arrived.add(folded(path))
        self._above_arrived.update(_with_folders(path))

    def note_folder_gone(self, path: str) -> None:
        self._gone.add(folded(path))

    def note_restored(self, path: str) -> None:
        self._restored.add(folded(path))

    def note_write(self, path: str) -> None:
        self.changed_ignores |= folded(os.path.basename(path)) in _IGNORE_FILES

    def hides(self, path: str) -> bool:
        """Whether it lies below a folder that has come or gone."""
        above = os.path.dirname(path)
        return self.is_in_arrival(above) or not self._gone.isdisjoint(_with_folders(above))

    def has_put(self, path: str) -> bool:
        """Whether something has come to it, or into it."""
        return self.is_in_arrival(path) or folded(path) in self._above_arrived

    def is_in_arrival(self, path: str) -> bool:
        return not self._arrived.isdisjoint(_with_folders(path))

    def has_restored(self, path: str) -> bool:
        return not self._restored.isdisjoint(_with_folders(path))


def _with_folders(path: str) -> Iterator[str]:
    return accumulate(folded(path).split("/"), "{}/{}".format)
