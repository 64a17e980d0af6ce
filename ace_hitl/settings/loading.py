"""`.ace/hitl/config.yml`: the table of settings, and their one loader.

A key comes from the nearest file that may set it: from the caller's folder up to the worktree's
top, then the main checkout's, then the user's. A clone brings its author's files, and an agent can
write those of its worktree. So outside the user's file, a value that grants counts only once the
user has trusted it.
"""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ace_hitl.model.errors import BrokenFileError, HitlError, InvalidInputError
from ace_hitl.model.times import read_duration
from ace_hitl.model.values import DETAIL_LEVELS, MODES
from ace_hitl.store.files import disk
from ace_hitl.store.files.names import DEFAULT_ROOT
from ace_hitl.store.yaml.read import load_mapping
from ace_hitl.store.yaml.values import CURLY_QUOTES, truth
from ace_hitl.system.privileges import acting_as, owner_to_become
from ace_hitl.system.worktrees import Checkout, ancestors

TARGET_KEYS = ("notify", "escalate_to")
_ORIGIN = r"(?i)https?://([a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::([0-9]{1,5}))?/?"
_BETWEEN_URLS = r",?\s+(?=\w+://)"


class Type(NamedTuple):
    """`read` gives None for a value that is not as `expected`."""

    expected: str
    read: Callable[[Any], Any]


def _text(written: object) -> str:
    is_text = isinstance(written, str) and "\0" not in written
    return str(written).strip() if is_text else ""


def _plain_text(written: object) -> str | None:
    return text if (text := _text(written)) and text[0] not in CURLY_QUOTES else None


def _seconds(written: object) -> float | None:
    with suppress(InvalidInputError):
        return 0.0 if truth(text := _text(written)) is False else read_duration(text)
    return None


def _number(written: object) -> int | None:
    return int(text) if (text := _text(written)).isdecimal() and len(text) < 10 else None


def _urls(written: object) -> tuple[str, ...] | None:
    """Whether a service takes one is found out in sending, so that a bad one fails no ask."""
    items = written if isinstance(written, list) else [written]
    if not all(item is None or isinstance(item, str) for item in items):
        return None
    urls = (url for item in items for url in re.split(_BETWEEN_URLS, str(item or "").strip()))
    return tuple(url for url in urls if url and truth(url) is not False)


def _origin(written: object) -> str | None:
    found = re.fullmatch(_ORIGIN, text := _text(written), re.ASCII)
    return text.rstrip("/").lower() if found and 0 < int(found[2] or 1) < 65536 else None


def _one_of(*words: str) -> Type:
    def read(written: object) -> str | None:
        return word if (word := _text(written).lower()) in words else None

    return Type(f"one of {', '.join(words)}", read)


def _map(of: str) -> Type:
    """Its entries are checked by the feature that uses them."""
    return Type(f"a map from {of}", lambda written: written if isinstance(written, dict) else None)


_TEXT = Type("one piece of text, in straight quotes or none", _plain_text)
_FLAG = Type("true or false", lambda written: truth(_text(written)))
_TIME = Type("a time such as 90s or 5m", _seconds)
_NUMBER = Type("a whole number", _number)
_URLS = Type("a URL or a list of URLs", _urls)
_ADDRESS = Type("an address with no path or password, such as https://desk.example.org", _origin)
_AGENTS = _map("names to argument lists, such as {gemini: [gemini, --acp]}")
_WORKSPACES = _map("names to folders, such as {shop: ~/code/shop}")
_PROJECTS = _map("projects to their settings, as {shop: {notify: URL}}")
_SLACK_IDS = Type("Slack's ids", lambda written: written)


class Key(NamedTuple):
    """Who may set it: the user, and `any` file of a project or only its `main` checkout's.

    With `grants`, which says what, a project's value needs trust unless it `tightens`.
    """

    type: Type
    default: Any
    where: Literal["any", "main"]
    grants: str | None = None
    tightens: Callable[[Any, Any], bool] = lambda value, otherwise: value == otherwise


def _to(*safe: object) -> Callable[[Any, Any], bool]:
    return lambda value, otherwise: value in (*safe, otherwise)


def _to_nothing(value: object, _: object) -> bool:
    """For values that add up, or whose paths start from their own file's folder."""
    return not value


TABLE = {
    "root_dir": Key(_TEXT, DEFAULT_ROOT, "any", "keeps events outside the worktree"),
    "default_kind": Key(_TEXT, "clarification", "any"),
    "provider": Key(_TEXT, None, "any"),
    "answer_on_save": Key(_FLAG, False, "any", "takes any saved text as an answer", _to(False)),
    "allow_self_answer": Key(_FLAG, False, "main", "lets an agent answer itself", _to(False)),
    "stall_after": Key(_TIME, 300.0, "any"),
    "nudge_every": Key(_TIME, 120.0, "any"),
    "max_nudges": Key(_NUMBER, 3, "any"),
    "detail_level": Key(_one_of(*DETAIL_LEVELS), "standard", "any"),
    "mode": Key(
        _one_of(*MODES), "hybrid", "main", "sends questions off this machine", _to("local")
    ),
    "public_url": Key(_ADDRESS, None, "main", "gets the clicks on links that approve"),
    "allow_http": Key(_FLAG, False, "main", "sends tokens unencrypted", _to(False)),
    "notify": Key(_URLS, (), "main", "gets your questions, and links that approve", _to_nothing),
    "notify_after": Key(_TIME, 3.0, "main", "says when you are told"),
    "remind_after": Key(_TIME, 900.0, "main", "says when you are reminded"),
    "escalate_to": Key(_URLS, (), "main", "gets the questions that you leave open", _to_nothing),
    "escalate_after": Key(_TIME, 3600.0, "main", "says when the second target is told"),
    "agents": Key(_AGENTS, {}, "main", "names programs that `session start` runs", _to_nothing),
    "workspaces": Key(_WORKSPACES, {}, "main", "names folders to start agents in", _to_nothing),
    "max_sessions": Key(_NUMBER, 5, "main", "lets more agents run at once", int.__le__),
    "startup_timeout": Key(_TIME, 30.0, "main"),
    "agent_tools": Key(
        _one_of("default", "intercom", "none"), "default", "main", "gives agents tools", _to("none")
    ),
    "slack_users": Key(_SLACK_IDS, None, "main", "says who may approve from Slack"),
    "slack_channel": Key(_SLACK_IDS, None, "main", "gets your questions in Slack"),
    "slack_threads": Key(
        _one_of("managed", "all"), "managed", "main", "posts every session to Slack", _to("managed")
    ),
    "projects": Key(_PROJECTS, {}, "main", "says where a team's questions go", _to_nothing),
}


class Settings(NamedTuple):
    """What every command reads. Other keys are read at each use, so their faults fail no ask."""

    root_dir: str
    default_kind: str
    provider: str | None
    answer_on_save: bool
    allow_self_answer: bool
    stall_after: float
    nudge_every: float
    max_nudges: int
    detail_level: str
    mode: str
    public_url: str | None
    allow_http: bool
    notify: tuple[str, ...]
    notify_after: float
    remind_after: float
    escalate_to: tuple[str, ...]
    escalate_after: float


class Entry(NamedTuple):
    """A key as one file has it. Paths in it start from `folder`."""

    key: str
    written: Any
    folder: str

    @property
    def file(self) -> str:
        return file_in(self.folder)

    @property
    def line(self) -> int:
        return _line_of(read_yaml(self.file)[0], self.key)

    @property
    def value(self) -> Any:
        kind = TABLE[self.key.rpartition(".")[2]].type
        if (value := kind.read(self.written)) is None:
            raise self.refusal(kind.expected)
        return value

    def refusal(self, expected: str, part: str | None = None) -> InvalidInputError:
        key = f"{self.key}.{part}" if part else self.key
        return InvalidInputError(f"{self.file}: {key} must be {expected}", code="invalid_settings")


class Remark(NamedTuple):
    """Why something in a file does not count."""

    key: str | None
    file: str
    line: int
    text: str
    untrusted: bool = False

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.text}"


class Loaded:
    """The files that hold in a folder. `grants` has their entries that need trust, had or not.

    `warn` is told once of each ignored entry whose key is asked for.
    """

    def __init__(
        self, directory: str, checkout: Checkout, warn: Callable[[str], None] = lambda _: None
    ):
        self.checkout, self._warn = checkout, warn
        self._unsaid: list[Remark] = []
        self._top, self.main = checkout.top, checkout.governing().top
        self._home = os.path.realpath(os.path.expanduser("~"))
        inside = (f for f in reversed(ancestors(directory)) if _within(f, self._top))
        self.folders = list(dict.fromkeys((self._home, self.main, *inside)))
        self.grants: list[Entry] = []
        self.remarks: list[Remark] = []
        self._counting: dict[str, list[Entry]] = {}
        self._in_main: dict[str, Any] = {}
        for folder in self.folders:
            top = self.main if folder == self.main else self._top
            with acting_as(None if folder == self._home else owner_to_become(top, top)):
                self._read(folder, top)
        self._unsaid = [*self.remarks]

    def entries(self, key: str) -> list[Entry]:
        """Those that count, the nearest first."""
        for remark in [each for each in self._unsaid if each.key == key]:
            self._unsaid.remove(remark)
            self._warn(str(remark))
        return self._counting.get(key, [])

    def value(self, key: str) -> Any:
        return next((entry.value for entry in self.entries(key)), TABLE[key].default)

    @property
    def settings(self) -> Settings:
        values = {key: self.value(key) for key in Settings._fields}
        # A project can add targets, and cannot take the user's away.
        for key in TARGET_KEYS:
            values[key] = tuple(url for entry in self.entries(key) for url in entry.value)
        said = os.environ.get("ACE_HITL_ALLOW_HTTP", "").strip()
        values["allow_http"] |= said == "1" or bool(truth(said))
        return Settings(**values)

    @property
    def shared_root_dir(self) -> str:
        """The one that holds for the whole repository."""
        shared = (e for e in self.entries("root_dir") if e.folder in (self.main, self._home))
        return next((str(entry.value) for entry in shared), DEFAULT_ROOT)

    @property
    def everyday_remarks(self) -> list[Remark]:
        return [remark for remark in self.remarks if remark.key in (None, *Settings._fields)]

    def is_trusted(self, entry: Entry) -> bool:
        from ace_hitl.settings.trust_store import item

        return item("setting", entry.key, entry.written) in self._trusted

    @cached_property
    def _trusted(self) -> dict[str, str]:
        from ace_hitl.settings import trust_store

        return trust_store.read(self.main)

    def _read(self, folder: str, top: str) -> None:
        text, fields = read_yaml(path := file_in(folder))
        for key, said in _mistakes(text, fields):
            self.remarks.append(Remark(None, path, _line_of(text, key), said))
        for name, written in fields.items():
            if (key := name.lower()) not in TABLE or written is None:
                continue
            entry = Entry(key, written, folder)
            if key in Settings._fields:
                _ = entry.value  # A fault is named even where a nearer file has the key.
            if folder == self.main:
                self._in_main[key] = written
            if folder == self._home or self._admits(entry, top):
                self._counting.setdefault(key, []).insert(0, entry)

    def _admits(self, entry: Entry, top: str) -> bool:
        key, is_nearer = entry.key, entry.folder != self.main
        # A committed file lies in every worktree, and has been judged in the main checkout.
        is_copy = is_nearer and self._in_main.get(key) == entry.written
        if is_nearer and TABLE[key].where == "main":
            if not is_copy:
                where = "a subfolder" if top == self.main else "a linked worktree or submodule"
                self._remark(entry, f"{key} is ignored in {where}. Set it in {file_in(self.main)}")
            return False
        if not self._needs_trust(entry, top):
            return True
        if not (is_copy and any(grant.key == key for grant in self.grants)):
            self.grants.append(entry)
            if not self.is_trusted(entry):
                self._remark(entry, self._lacking_trust(entry), untrusted=True)
        return self.is_trusted(entry)

    def _needs_trust(self, entry: Entry, top: str) -> bool:
        key = TABLE[entry.key]
        if not key.grants:
            return False
        try:
            value, otherwise = entry.value, self.value(entry.key)
        except InvalidInputError:
            return True
        if entry.key == "root_dir":
            # Nor may it lead into git's folder, or back in by the worktree's own name.
            real = os.path.realpath(os.path.join(top, os.path.expanduser(value)))
            steps = {*value.split("/"), *os.path.relpath(real, top).casefold().split("/")}
            if value[0] not in "/~" and steps.isdisjoint(("..", ".git")):
                return False
        return not key.tightens(value, otherwise)

    def _lacking_trust(self, entry: Entry) -> str:
        from ace_hitl.model.trust import ADVICE

        said = f"{entry.key} is not trusted, and is ignored."
        if entry.key == "root_dir":
            said += f" Events in {entry.value} are not shown, and new ones go to"
            said += f" {self.value('root_dir')}."
        return f"{said} {ADVICE}"

    def _remark(self, entry: Entry, text: str, *, untrusted: bool = False) -> None:
        self.remarks.append(Remark(entry.key, entry.file, entry.line, text, untrusted))


def load(directory: str, checkout: Checkout, warn: Callable[[str], None]) -> tuple[Settings, str]:
    """The settings in `directory`, and the `root_dir` that holds for the whole repository."""
    loaded = Loaded(directory, checkout)
    for remark in loaded.everyday_remarks:
        warn(str(remark))
    return loaded.settings, loaded.shared_root_dir


def defaults() -> tuple[Settings, str]:
    return Settings(*(TABLE[key].default for key in Settings._fields)), DEFAULT_ROOT


def has_dropped(path: str, trusted: str) -> bool:
    """Whether the file no longer has a trusted setting. To distrust a `root_dir` hides events."""
    from ace_hitl.settings.trust_store import item

    if not trusted.startswith('["setting"') or trusted.startswith('["setting", "root_dir"'):
        return False
    with suppress(HitlError):
        fields = read_yaml(path)[1]
        return all(item("setting", key.lower(), fields[key]) != trusted for key in fields)
    return False


def file_in(folder: str) -> str:
    """The settings file of a folder, or the one to make there."""
    path = f"{folder}/.ace/hitl/config"
    only_long = os.path.exists(f"{path}.yaml") and not os.path.exists(f"{path}.yml")
    return f"{path}.yaml" if only_long else f"{path}.yml"


def read_yaml(path: str) -> tuple[str, dict[str, Any]]:
    """The text and the keys of a file that may be missing, or a link."""
    try:
        with disk.explained(os.path.dirname(path)):
            real = os.path.exists(path) and os.path.realpath(path)
            text = disk.read_if_there(real, encoding="utf-8-sig") if real else None
        return text or "", load_mapping(text) if text else {}
    except BrokenFileError as error:
        raise InvalidInputError(str(error.at(path)), code="invalid_settings") from None


def _mistakes(text: str, fields: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Keys that were surely meant otherwise. None is an error: a newer version may know one."""
    for name, written in fields.items():
        if (key := name.lower()) == "hitl" and isinstance(written, dict):
            if any(_would_count(*pair) for pair in written.items() if pair[0] not in fields):
                yield name, "keys under `hitl:` are ignored. Move them to the top level."
        elif key not in TABLE:
            from ace_hitl.model.shapes import nearest

            yield name, f"unknown key '{name}' is ignored.{nearest(name, TABLE)}"
        elif " #" in text and not isinstance(written, list | dict):
            cut = r"#\w" if written is None else rf"{re.escape(written)}[ \t]+#\d"
            if re.search(rf"(?m)^{name}:[ \t]+{cut}", text):
                yield name, f"{name} ends at the #, which starts a comment. Put it in quotes."


def _would_count(key: str, written: object) -> bool:
    return key in TABLE and TABLE[key].type.read(written) != TABLE[key].default


def _line_of(text: str, key: str) -> int:
    name = rf"""["']?{re.escape(key)}["']?[ \t]*:"""
    found = re.search(rf"(?im)^{name}", text) or re.search(rf"(?im)^[^#\n]*?{name}", text)
    return text.count("\n", 0, found.start()) + 1 if found else 1


def _within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")
