"""Builds large stores quickly, by copying a few events that the product made."""

import json
import os
import random
import re
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.rig import Rig, require

STORE = ".ace-local/hitl"
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_YEAR_S = 52 * 7 * 86400
_CONTEXT = "The change is on its branch and all tests pass.\n\nIt adds one table and one index."
_LOCAL = ("--provider", "local", "--tags", "release,db")
_ASK = ("ask", "Which region should hold the replica?", "--body", _CONTEXT, *_LOCAL)
_CONFIRM = ("ask", "Deploy the migration to staging?", "--confirm", "--body", _CONTEXT, *_LOCAL)
_CREATE = ("create", "Choose the session store", "--question", "Redis or Postgres?")
_RUBY = """\
---
id: {id}
title: Choose the session store
kind: decision
status: {status}
tags: [release, db]
questions: [Redis or Postgres?]
answered: {answered}
created_at: {day} {clock} UTC
---

# Choose the session store

## Questions

- Redis or Postgres?

## Answer

{answer}"""


class Template(NamedTuple):
    """Paths and texts are format strings. `files` lie below the store."""

    status: str
    files: dict[str, str]
    log: str = ""
    open_entry: str = ""


class Copy(NamedTuple):
    id: str
    top: Path
    status: str


def _ruby(status: str, answer: str) -> Template:
    text = _RUBY.replace("{status}", status).replace("{answer}", answer)
    name = "{id}-choose-the-session-store"
    text = text.replace("{answered}", "true" if answer else "false")
    return Template(status, {f"{name}/{name}.hitl.s.md": text})


RUBY = (_ruby("pending", ""), _ruby("answered", "Postgres\n"))


class Templates:
    """Events made by the installed product, so that copies follow its format as it changes."""

    def __init__(self, rig: Rig):
        self._rig, self._top = rig, rig.repository("templates")
        self.free_text = self._make(_ASK)
        self.open = (self.free_text, self._make(_CONFIRM))
        settled = ((_CREATE, "--answer", "Postgres"), (_CONFIRM, "--answer", "approve"))
        self.mixed = (*self.open, *(self._make(*steps) for steps in settled))
        self.archived = tuple(self._make(*steps, "--move-to", "archive") for steps in settled)

    def _make(self, command: tuple[str, ...], *update: str) -> Template:
        rig, top, store = self._rig, self._top, self._top / STORE
        event = json.loads(rig.run(top, rig.hitl, *command, "--json").output)
        if update:
            event = json.loads(
                rig.run(top, rig.hitl, "update", event["id"], *update, "--json").output
            )

        def blanked(text: str) -> str:
            text = text.replace("{", "{{").replace("}", "}}").replace(str(top), "{top}")
            text = text.replace(f"hitl-{int(event['id'], 36):08x}", "hitl-{number:08x}")
            text = re.sub(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d", r"{day}\1{clock}", text)
            return re.sub(r"_archive/\w\w/\w", "_archive/{week}", text).replace(event["id"], "{id}")

        paths = [Path(event["path"]), *(store / ".state" / event["id"]).iterdir()]
        files = {blanked(str(path.relative_to(store))): blanked(path.read_text()) for path in paths}
        lines = (top / ".git/ace-hitl/audit.jsonl").read_text().splitlines(keepends=True)
        log = "".join(line for line in lines if json.loads(line)["id"] == event["id"])
        entry = top / ".git/ace-hitl/open" / event["id"]
        open_entry = entry.read_text() if entry.exists() else ""
        return Template(event["status"], files, blanked(log), blanked(open_entry))


class Repository:
    """A real git repository, whose worktrees are filled with copies dated over the last year."""

    def __init__(self, rig: Rig, name: str, worktrees: int = 1):
        self._rig, self._random = rig, random.Random(name)
        self.top = rig.repository(name)
        self._tops = [self.top, *(rig.scratch / f"{name}-{n}" for n in range(1, worktrees))]
        for top in self._tops:
            if top != self.top:
                rig.run(self.top, "git", "worktree", "add", "-q", str(top))
            (top / STORE).mkdir(parents=True)
        self._audit = self.top / ".git/ace-hitl"
        self._unchecked: list[Copy] = []
        self.ids: set[str] = set()

    def add(self, templates: Sequence[Template], count: int) -> list[str]:
        copies, log = [], []
        now = datetime.now(UTC)
        for n in range(count):
            template = templates[n // len(self._tops) % len(templates)]
            copy = Copy(self._new_id(template), self._tops[n % len(self._tops)], template.status)
            at = now - timedelta(seconds=self._random.uniform(60, _YEAR_S))
            day, _, clock = at.isoformat(timespec="seconds")[:19].partition("T")
            fields = {"id": copy.id, "number": int(copy.id, 36), "top": str(copy.top)}
            fields |= {"day": day, "clock": clock, "week": _week_of(at)}
            made = ""
            for path, text in template.files.items():
                folder, _, name = f"{copy.top}/{STORE}/{path.format_map(fields)}".rpartition("/")
                if folder != made:
                    os.makedirs(made := folder)
                _write(f"{folder}/{name}", text.format_map(fields))
            if template.open_entry:
                (self._audit / "open").mkdir(parents=True, exist_ok=True)
                _write(f"{self._audit}/open/{copy.id}", template.open_entry.format_map(fields))
            log.append(template.log.format_map(fields))
            copies.append(copy)
        if any(log):
            self._audit.mkdir(exist_ok=True)
            with open(self._audit / "audit.jsonl", "a") as file:
                file.writelines(log)
            for top in self._tops:
                (top / STORE / ".gitignore").write_text("*\n")
        self._unchecked += copies[:: len(self._tops)][: len(templates)] + copies[-1:]
        return [copy.id for copy in copies]

    def settle(self) -> int:
        """Rest, warm the index and check a sample. Returns the rows that `list` shows."""
        rig = self._rig
        # Otherwise a timed command's fsync would pay for writing the whole store.
        os.sync()
        time.sleep(1)
        shown = rows_in(rig.run(self.top, rig.hitl, "list").output)
        for copy in set(self._unchecked):
            event = json.loads(rig.run(copy.top, rig.hitl, "show", copy.id, "--json").output)
            found = (event["id"], event["status"], event["worktree"], event["problem"])
            sound = found == (copy.id, copy.status, str(copy.top), None)
            require(sound and not event["refused"], f"A copied event is not valid: {event}")
        self._unchecked.clear()
        return shown

    def drop_cache(self) -> bool:
        """True if there was one."""
        paths = [path for top in self._tops for path in (top / STORE / ".state").glob(".index*")]
        for path in paths:
            path.unlink()
        return bool(paths)

    def _new_id(self, template: Template) -> str:
        # The Ruby tool's ids start with 8 or 9, and ours never do.
        first = "8" if template in RUBY else _DIGITS.replace("89", "")
        while True:
            found = self._random.choice(first) + "".join(self._random.choices(_DIGITS, k=5))
            # Ruby's YAML would read an id with no late letter as a number.
            if found not in self.ids and found.strip(_DIGITS[:16]):
                self.ids.add(found)
                return found


def rows_in(listing: str) -> int:
    return len(re.findall(r"(?m)^[○✓✗] ", listing))


def _write(path: str, text: str) -> None:
    with open(path, "xb", buffering=0) as file:
        file.write(text.encode())


def _week_of(moment: datetime) -> str:
    thursday = moment + timedelta(days=3 - moment.weekday())
    high, low = divmod((thursday.year - 2000) * 12 + thursday.month - 1, 36)
    return f"{_DIGITS[high]}{_DIGITS[low]}/{'vwxyz'[(thursday.day - 1) // 7]}"
