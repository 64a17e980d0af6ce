"""Carries Claude Code's `permissions` over.

There, a `deny` or an `ask` entry beats every `allow`. Policy has no rule that asks, and cannot
spell every deny, so such an entry holds back each allow rule that it may have narrowed.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from ace_hitl.model.rules import Rule, RuleKind
from ace_hitl.policy.imports.conversion import Conversion
from ace_hitl.policy.matching import WORKTREE, matches_name

_LISTS = ("allow", "deny", "ask", "additionalDirectories")
_FILE_TOOLS: dict[str, RuleKind] = {
    **dict.fromkeys(("read", "grep", "glob"), "read"),
    **dict.fromkeys(("edit", "write", "multiedit", "notebookedit"), "write"),
}
_OUR_SERVER = "mcp__ace-hitl"
_ASKS = "policy has no rules that ask; it asks unless a rule or a preset allows it"
_BY_HAND = "write a deny rule by hand"


class _Entry(NamedTuple):
    """`Tool`, or `Tool(specifier)`."""

    text: str
    tool: str
    specifier: str | None = None

    @classmethod
    def read(cls, text: str) -> "_Entry | None":
        if not (found := re.fullmatch(r"(?s)([\w*-]+)(?:\((.*)\))?", text.strip())):
            return None
        specifier = re.sub(r"\\([()\\])", r"\1", found[2] or "").strip()
        return cls(text, found[1], None if specifier in ("", "*") else specifier)


class _Limit(NamedTuple):
    """What an entry kept from being allowed: a pattern for command lines, paths or tools."""

    setting: str
    kind: RuleKind
    pattern: str = "*"


class ClaudePermissions(Conversion):
    """Of one file, whose relative paths start at `top`. Only in a project's file does `/path` too.

    `limits` come from another file, and gain this one's that no rule has. Those that a deny rule
    now has are `denied`.
    """

    def __init__(self, permissions: Any, top: str, in_project: bool, limits: Iterable[_Limit] = ()):
        super().__init__()
        self._top, self._in_project = top, in_project
        self.limits = [*limits]
        self.denied: list[_Limit] = []
        self._take(permissions)

    def _take(self, permissions: Any) -> None:
        for entry in self._entries(permissions, "deny"):
            kept_in = self.denied if self._deny(entry) else self.limits
            kept_in += self._limits_of(entry, "deny")
        for entry in self._entries(permissions, "ask"):
            self.skip(f"ask: {entry.text}", _ASKS)
            self.limits += self._limits_of(entry, "ask")
        for entry in self._entries(permissions, "allow"):
            self._allow(entry)
        for folder in self._texts(permissions, "additionalDirectories"):
            self._folder(folder)
        for key, value in permissions.items() if isinstance(permissions, dict) else ():
            if key not in _LISTS:
                way = "; for that, allow preset:edit" * (value == "acceptEdits")
                self.skip(key, f"it is no rule{way}")

    def _texts(self, permissions: Any, name: str) -> list[str]:
        value = permissions.get(name) if isinstance(permissions, dict) else permissions
        items = value if isinstance(value, list) and isinstance(permissions, dict) else []
        odd = [item for item in items if not isinstance(item, str)] if items is value else [value]
        for item in (item for item in odd if item is not None):
            self._unread(name, json.dumps(item), "expected a list of texts")
        return [item for item in items if isinstance(item, str)]

    def _entries(self, permissions: Any, name: str) -> Iterator[_Entry]:
        for text in self._texts(permissions, name):
            if entry := _Entry.read(text):
                yield entry
            else:
                self._unread(name, text, "it is not Tool or Tool(specifier)")

    def _unread(self, name: str, text: str, reason: str) -> None:
        self.skip(setting := f"{name}: {text}", reason)
        if name in ("deny", "ask"):
            self.limits += self._limits_of(_Entry(text, "*"), name, setting)

    def _limits_of(self, entry: _Entry, name: str, setting: str | None = None) -> list[_Limit]:
        setting, tool = setting or f"{name}: {entry.text}", entry.tool.lower()
        if entry.specifier and tool == "bash":
            return [_Limit(setting, "command", re.sub(r":\*$", " *", _spaced(entry.specifier)))]
        if entry.specifier and tool in _FILE_TOOLS:
            return [_Limit(setting, _FILE_TOOLS[tool], self._glob(entry.specifier, "deny"))]
        kinds = {kind for name, kind in _FILE_TOOLS.items() if matches_name(tool, name)}
        limits = [_Limit(setting, kind, "/**") for kind in kinds]
        limits += [_Limit(setting, "command")] * matches_name(tool, "bash")
        return [*limits, _Limit(setting, "tool", _tool_pattern(tool))]

    def _deny(self, entry: _Entry) -> bool:
        """Whether a rule now denies all that the entry did."""
        setting, tool, specifier = f"deny: {entry.text}", entry.tool.lower(), entry.specifier
        if specifier is None:
            # Other hosts run commands and touch files by tools of other names.
            is_whole = not any(matches_name(tool, name) for name in ("bash", *_FILE_TOOLS))
            return self.add(setting, Rule("deny", "tool", _tool_pattern(entry.tool))) and is_whole
        if tool in _FILE_TOOLS:
            if "[" not in specifier:
                rule = Rule("deny", _FILE_TOOLS[tool], self._glob(specifier))
                # There, what may not be read may not be edited either.
                rules = [rule, rule._replace(kind="write")] if tool == "read" else [rule]
                return all(self.add(setting, each) for each in rules)
            self.skip(setting, f"[…] is no wildcard here; {_BY_HAND}")
        elif tool != "bash":
            self.skip(setting, "a rule for a tool cannot name its arguments")
        elif "*" in (words := re.sub(r"[: ]?\*$", "", specifier)):
            self.skip(setting, f"a rule has no * between its words; {_BY_HAND}")
        else:
            is_whole = not re.search(r"[^: ]\*$", specifier)
            if (is_added := self.add(setting, Rule("deny", "command", words))) and not is_whole:
                self.skip(setting, "only these very words are denied, and none that is longer")
            return is_added and is_whole
        return False

    def _allow(self, entry: _Entry) -> None:
        text, tool, specifier = entry
        if f"{tool}__".startswith(f"{_OUR_SERVER}__"):
            return  # `init --agent` wrote it, and policy is never asked about these tools.
        if tool == "Bash":
            self._command(text, specifier)
        elif specifier is None and "*" in tool and not re.match(r"mcp__[^*]+__", tool):
            self.skip(text, "Claude Code takes a * only among one server's tools")
        elif specifier is None:
            self._keep(text, Rule("allow", "tool", _tool_pattern(tool)))
        elif tool.lower() not in _FILE_TOOLS:
            self.skip(text, f"a rule cannot name a tool's arguments; tool:{tool} allows every call")
        elif tool not in ("Read", "Edit"):
            self.skip(text, "Claude Code heeds a path only in Read(…) and Edit(…)")
        elif "[" in specifier:
            self.skip(text, "[…] is no wildcard here")
        elif re.match(r"/(?!/)", specifier) and not self._in_project:
            self.skip(text, "outside a project's settings, it is not clear where its / starts")
        else:
            self._keep(
                text, Rule("allow", _FILE_TOOLS[tool.lower()], self._glob(specifier, "allow"))
            )

    def _command(self, setting: str, specifier: str | None) -> None:
        # `git diff*` is wider than the prefix `git diff`, but `./scripts/*` has no such part.
        words = re.sub(r"(?:[: ]|(?<=\w))\*$", "", specifier or "").strip()
        if specifier is None:
            self.skip(setting, "no rule allows every command")
        elif WORKTREE in words:
            self.skip(setting, f"in a rule, {WORKTREE} means the worktree, and not that variable")
        elif "*" in words:
            self.skip(setting, "a rule is a command's first words, with no * among them")
        else:
            self._keep(
                setting, Rule("allow", "command", words, "." if words == specifier else None)
            )

    def _folder(self, folder: str) -> None:
        setting = f"additionalDirectories: {folder}"
        if set(folder) & set("*?") or not folder.strip():
            self.skip(setting, "it is blank, or has what is a wildcard here")
        elif folder.startswith(("/", "~")) or self._in_project:
            path = folder if folder.startswith("~") else os.path.join(self._top, folder)
            self._keep(setting, Rule("allow", "read", os.path.normpath(path)))
        else:
            self.skip(setting, "outside a project's settings, it is not clear where it starts")

    def _keep(self, setting: str, rule: Rule) -> None:
        if limit := next((limit for limit in self.limits if self._narrows(limit, rule)), None):
            self.skip(setting, f"it would also allow some of `{limit.setting}`")
        else:
            self.add(setting, rule)

    def _narrows(self, limit: _Limit, rule: Rule) -> bool:
        if rule.kind == "command":
            return limit.kind == "command" and _share_a_line(limit.pattern, rule)
        if rule.kind == "tool" and limit.kind == "tool":
            return _one_starts_other(limit.pattern, rule.text.lower())
        kind: RuleKind = rule.kind
        glob = rule.text
        if rule.kind == "tool":
            kind, glob = _FILE_TOOLS.get(rule.text.lower(), "tool"), "**"
        # Whoever may write a file may read it.
        is_of_files = kind != "tool" and limit.kind in (kind, "read")
        return is_of_files and all(
            ours == theirs
            for ours, theirs in zip(self._head(glob), self._head(limit.pattern), strict=False)
        )

    def _head(self, glob: str) -> list[str]:
        """The folders above its first wildcard, from the root."""
        path = "/" if glob.startswith("**/") else os.path.join(self._top, os.path.expanduser(glob))
        steps = filter(None, os.path.normpath(path).lower().split("/"))
        return [*takewhile(lambda step: not set(step) & set("*?[{\\!"), steps)]

    def _glob(self, pattern: str, decision: Literal["allow", "deny"] = "deny") -> str:
        """As in `.gitignore`, a bare name is denied at any depth. It is allowed only at the top."""
        if pattern.startswith(("//", "~/")):
            glob = pattern.removeprefix("/")
        elif pattern.startswith(("/", "./")) or "/" in pattern.rstrip("/") or decision == "allow":
            glob = re.sub(r"^\.?/", "", pattern)
            glob = f"./{glob}" if glob.startswith(("~", "/")) else glob
        else:
            glob = pattern if pattern.startswith(("**", "!")) else f"**/{pattern}"
        return f"{glob}**" if glob.endswith("/") or not glob else glob


def _tool_pattern(tool: str) -> str:
    """A server's name stands for all its tools."""
    is_server = tool.startswith("mcp__") and tool.count("__") == 1 and "*" not in tool
    return f"{tool}__*" if is_server else tool


def _spaced(line: str) -> str:
    return " ".join(line.split())


def _share_a_line(pattern: str, rule: Rule) -> bool:
    """Whether the pattern matches some command that the rule allows."""
    line, pattern = (_spaced(re.sub("['\"]", "", text)) for text in (rule.text, pattern))
    if not rule.exact_in:
        return _one_starts_other(pattern if "*" in pattern else f"{pattern} ", f"{line} *")
    glob = re.sub(r"([\[?])", r"[\1]", pattern)
    commands = [line, *map(str.strip, re.split(r"[;&|()`]", line))]
    return any(fnmatchcase(text, glob) for each in commands for text in (each, f"{each} "))


def _one_starts_other(one: str, other: str) -> bool:
    """Whether two patterns may match one text. All after a * is taken to match."""
    (head, star, _), (other_head, other_star, _) = one.partition("*"), other.partition("*")
    return (
        head == other_head
        or bool(star and other_head.startswith(head))
        or bool(other_star and head.startswith(other_head))
    )
