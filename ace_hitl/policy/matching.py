"""What each kind of rule matches, which could match nothing, and the words for a match."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from posixpath import normpath
from typing import Literal

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.programs import name_of
from ace_hitl.model.rules import Rule
from ace_hitl.model.verdicts import Ruling
from ace_hitl.policy.shell.plain import Part, UnreadError, Words, read_line


@lru_cache(maxsize=4096)
def parts_of(text: str) -> tuple[Part, ...]:
    return read_line(text)


def words_of(rule: Rule) -> Words:
    return parts_of(rule.text)[0].words


def checked(rule: Rule) -> Rule:
    """A rule that could never match is refused, because its author relies on it."""
    if fault := _command_fault(rule) if rule.kind == "command" else _pattern_fault(rule):
        raise InvalidInputError(f"the rule '{rule.text}' {fault}")
    return rule._replace(exact_in=rule.exact_in and normpath(rule.exact_in))


def _command_fault(rule: Rule) -> str | None:
    try:
        parts = parts_of(rule.text)
    except UnreadError as error:
        if start := re.match(r"\w[\w./-]*(?: +[\w./-]+)*(?= )", rule.text):
            return (
                f"has {error}; a rule is a command's first words, so write '{start[0]}' to "
                f"{rule.decision} every command that starts so"
            )
        return f"has {error}; a rule is a command's first words, such as git status"
    if rule.exact_in is None:
        return _prefix_fault(rule, parts)
    if rule.decision == "deny":
        return "is exact, and a deny rule is always a prefix; write its words alone"
    if not rule.exact_in or rule.exact_in[0] in "/~" or ".." in rule.exact_in.split("/"):
        return "needs a folder from the worktree's top after `in:`"
    return None


def _prefix_fault(rule: Rule, parts: tuple[Part, ...]) -> str | None:
    if parts[1:] and rule.decision == "deny":
        return (
            "has several commands, and a deny rule denies one command wherever it stands. Name "
            "one that must never run, or remove the rule: a pipe into a shell asks anyway"
        )
    if parts[1:]:
        return "has several commands; give each a rule of its own"
    if re.match(r"""[^'"]*, """, rule.text):
        return "has a comma between words; make each rule an item of its own, or quote that word"
    return None


def _pattern_fault(rule: Rule) -> str | None:
    text = rule.text
    if not (text and text.isprintable() and text == text.strip()):
        return "is blank, or has a control character or a space at one end"
    if rule.kind == "tool":
        return "is no tool's name; only * is special" if re.search(r"[(),|?]", text) else None
    if re.search(r"^!|\{.*,.*\}|\\", text):
        return "has a !, a backslash or {a,b}; only *, ** and ? are special, and / parts folders"
    if ".." in text.split("/") or (rule.decision == "allow" and text[0] in "/~"):
        return "must start at the worktree's top and stay below it, as logs/** does"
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


def decided_by(subject: str, rule: Rule) -> Ruling:
    verb = "allowed" if rule.decision == "allow" else "denied"
    return Ruling(subject, rule.decision, f"is {verb} by {rule.name}", rule.name, rule.file)


def may_be_denied_by(subject: str, rule: Rule) -> Ruling:
    return Ruling(subject, "ask", f"may come under the deny rule {rule.name}", rule.name, rule.file)


def must_ask(subject: str, reason: str = "has no rule") -> Ruling:
    return Ruling(subject, "ask", reason)
