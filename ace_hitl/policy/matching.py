"""What each kind of rule matches, and which rules could match nothing."""

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import normpath
from typing import Literal

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.programs import name_of
from ace_hitl.model.rules import Rule
from ace_hitl.policy.shell.syntax import NotUnderstoodError

Words = tuple[str, ...]

WORKTREE = "$WORKTREE"
"""Stands for the worktree's own path in an exact rule, which then holds in every worktree."""
# `~`, `^` and zsh's `=` are expanded only at the start of a word or of a value.
_PLAIN_WORDS = (
    r"""(?:[A-Za-z0-9_@%+:,./ \t-]|(?<=\S)=|(?<=[A-Za-z0-9_/^])[~^]|'[^']*'|"[^"$`!\\\n]*")*"""
)
_CONSTRUCTS = {
    "<>": "a redirection",
    "$`": "a substitution or a variable",
    "\\": "a backslash",
    "*?[]": "a glob",
    "{}": "a brace",
    "()": "a subshell",
    "#": "a comment",
    "~": "a ~ that the shell expands",
    "'\"": "an open quote, or a $, ! or backslash in double quotes",
}


@lru_cache(maxsize=4096)
def _words(text: str) -> Words:
    return tuple(shlex.split(text) if "'" in text or '"' in text else text.split())


def words_of(rule: Rule) -> Words:
    """Of a prefix rule."""
    return _words(rule.text.strip().removesuffix(";"))


def checked(rule: Rule) -> Rule:
    """A rule that could never match is refused, because its author relies on it."""
    if fault := _command_fault(rule) if rule.kind == "command" else _pattern_fault(rule):
        raise InvalidInputError(f"the rule '{rule.text}' {fault}")
    return rule._replace(exact_in=rule.exact_in and normpath(rule.exact_in))


def _command_fault(rule: Rule) -> str | None:
    if rule.exact_in is None:
        return _prefix_fault(rule)
    if rule.decision == "deny":
        return "is exact, and a deny rule is always a prefix; write its words alone"
    if not rule.exact_in or rule.exact_in[0] in "/~" or ".." in rule.exact_in.split("/"):
        return "needs a folder from the worktree's top after `in:`"
    if re.fullmatch(r"\w[\w ./-]*", rule.text):
        return None
    from ace_hitl.policy.shell.reading import read_line

    try:
        return None if read_line(rule.text.replace(WORKTREE, "/top"), "/~") else "has no command"
    except NotUnderstoodError as error:
        return f"has {error}, which no rule can allow"


def _prefix_fault(rule: Rule) -> str | None:
    text = rule.text.strip().removesuffix(";")
    rest = re.sub(_PLAIN_WORDS, "", text, count=1)
    if rest.startswith((";", "|", "&", "\n")):
        if rule.decision == "allow":
            return "has several commands; give each a rule of its own"
        return (
            "has several commands, and a deny rule denies one command wherever it stands. Name "
            "one that must never run, or remove the rule: a pipe into a shell asks anyway"
        )
    if rest:
        fault = f"has {_construct(rest[0])}; a rule is a command's first words"
        if start := re.match(r"\w[\w./-]*(?: +[\w./-]+)*(?= )", text):
            return f"{fault}, so write '{start[0]}' to {rule.decision} every command that starts so"
        return f"{fault}, such as git status"
    program = next(iter(words_of(rule)), "")
    if not program or "=" in program:
        what = "a variable assignment" if program else "no command"
        return f"has {what}; a rule is a command's first words, such as git status"
    if re.match(r"""[^'"]*, """, text):
        return "has a comma between words; make each rule an item of its own, or quote that word"
    return None


def _construct(character: str) -> str:
    named = (name for characters, name in _CONSTRUCTS.items() if character in characters)
    spelled = character if "!" <= character <= "~" else f"U+{ord(character):04X}"
    return next(named, f"the character {spelled}")


def _pattern_fault(rule: Rule) -> str | None:
    text = rule.text
    if not (text and text.isprintable() and text == text.strip()):
        return "is blank, or has a control character or a space at one end"
    if rule.kind == "tool":
        return "is no tool's name; only * is special" if re.search(r"[(),|?]", text) else None
    if re.search(r"^!|\{.*,.*\}|\\", text):
        return "has a !, a backslash or {a,b}; only *, ** and ? are special, and / parts folders"
    if ".." in text.split("/"):
        return "must start at the worktree's top and stay below it, as logs/** does"
    if rule.decision == "allow" and re.fullmatch(r"[/~][/*]*", text):
        return "would open every folder; name one, as ~/src/library does"
    return None


def starts(words: Words, prefix: Words) -> bool:
    return words[: len(prefix)] == prefix


def denies(denied: Words, words: Words) -> bool:
    """The program may be named by any path."""
    return name_of(words[0]) == name_of(denied[0]) and starts(words[1:], denied[1:])


def may_deny(denied: Words, words: Sequence[str]) -> bool:
    """Whether these could be the denied words in another order or spelling."""
    if name_of(words[0]) != name_of(denied[0]):
        return False
    given = [word.casefold() for word in words[1:]]
    return all(_may_be_among(word.casefold(), given) for word in denied[1:])


def _may_be_among(word: str, given: list[str]) -> bool:
    long = [other[2:].partition("=")[0] for other in given if re.match(r"--[^=]", other)]
    short = "".join(other[1:] for other in given if re.match(r"-[^-]", other))
    if re.match(r"--.", word):
        name = word[2:].partition("=")[0]
        return word[2] in short or any(name.startswith(o) or o.startswith(name) for o in long)
    if re.match(r"-[^-]", word):
        return set(word[1:]) <= {*short, *(other[0] for other in long)}
    pieces = {piece for other in given for piece in (other, *re.split("[=:+]", other))}
    return _as_path(word) in map(_as_path, pieces)


def _as_path(word: str) -> str:
    return word and normpath(word).replace("//", "/")


def matches_name(pattern: str, name: str) -> bool:
    """Brackets are themselves, as in `app/[id]`."""
    return fnmatchcase(name, pattern.replace("[", "[[]"))


def last_name_pattern(glob: str) -> str:
    """A regular expression that is found in each path that the glob matches."""
    names = [step for step in _steps(glob) if step not in ("**", "~")] or ["*"]
    return re.escape(max(re.split("[*?]", names[-1]), key=len))


@lru_cache(maxsize=4096)
def reach(glob: str, path: str) -> Literal["match", "inside", "above"] | None:
    """Whether `path` matches, lies inside a match, or may be a folder with a match in it."""
    steps = _steps(glob) + ["**"] * glob.endswith("/")
    places, inside = _past_stars(steps, {0}), False
    for name in _steps(path):
        inside |= len(steps) in places
        moved = {
            at + (steps[at] != "**")
            for at in places
            if at < len(steps) and matches_name(steps[at], name)
        }
        places = _past_stars(steps, moved)
    if len(steps) in places:
        return "match"
    return "inside" if inside else "above" if places else None


def covers(glob: str, path: str) -> bool:
    """For an allow rule. A named folder covers what is in it; `*` still stays within a name."""
    found = reach(glob, path)
    return found == "match" or (found == "inside" and not set(glob.split("/")[-1]) & set("*?"))


def _steps(path: str) -> list[str]:
    return [step for step in path.split("/") if step not in ("", ".")]


def _past_stars(steps: list[str], places: set[int]) -> set[int]:
    """`**` may stand for no folder at all."""
    for at, step in enumerate(steps):
        if step == "**" and at in places:
            places.add(at + 1)
    return places
