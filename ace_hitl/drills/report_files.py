"""Where reports are written. A name that ends in `.md` gets the table, any other the JSON."""

import json
import os
from contextlib import suppress
from functools import partial

from ace_hitl.drills.report import Report
from ace_hitl.drills.report_markdown import render
from ace_hitl.model.errors import InvalidInputError, StorageError
from ace_hitl.model.text import visible


class ReportFile:
    def __init__(self, name: str, script: str | None):
        """Refuses now what would otherwise fail after a person's work."""
        self._name = name
        self._is_stream = os.path.exists(name) and not os.path.isfile(name)
        self._path = name if self._is_stream else os.path.realpath(name)
        if name.endswith("/") or os.path.isdir(name):
            raise InvalidInputError(f"--report {name} is a folder. Name a file.")
        if script and self._path == os.path.realpath(script):
            raise InvalidInputError(f"--report {name} would overwrite the script.")
        nearest = self._path if self._is_stream else os.path.dirname(self._path)
        while not os.path.exists(nearest):
            nearest = os.path.dirname(nearest)
        if not (os.access(nearest, os.W_OK) and (self._is_stream or os.path.isdir(nearest))):
            raise InvalidInputError(f"--report {name} cannot be written in {nearest}.")

    def clear(self) -> None:
        """If this drill is killed, an earlier one's report must not pass for its own."""
        if not self._is_stream:
            with suppress(OSError):
                os.remove(self._path)

    def write(self, report: Report) -> None:
        is_table = self._name.lower().endswith((".md", ".markdown"))
        text = render(report) if is_table else json.dumps(report, indent=2, ensure_ascii=False)
        target = self._path if self._is_stream else f"{self._path}.{os.getpid()}.tmp"
        try:
            os.makedirs(os.path.dirname(target) or ".", exist_ok=True)
            mode, private = "a" if self._is_stream else "x", partial(os.open, mode=0o600)
            with open(target, mode, encoding="utf-8", opener=private) as file:
                file.write(f"{visible(text)}\n")
            if not self._is_stream:
                os.replace(target, self._path)
        except OSError as error:
            if not self._is_stream:
                with suppress(OSError):
                    os.remove(target)
            raise StorageError(f"--report {self._name} was not written: {error.strerror}") from None
