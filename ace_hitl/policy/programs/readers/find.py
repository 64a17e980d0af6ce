"""The expression of `find`, in GNU's and BSD's."""

import re

from ace_hitl.policy.programs.behaviour import FOUND, Inner, Search, Use
from ace_hitl.policy.programs.entries import entry_of
from ace_hitl.policy.programs.readers.wrappers import with_found
from ace_hitl.policy.programs.run import Run, is_literal, shown
from ace_hitl.policy.shell.syntax import UNKNOWN

_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir", "-delete", "-print", "-print0")
# A letter for each term, so that a pattern can match the expression's shape. A test is `t`.
_LETTERS = {"(": "(", ")": ")", "!": "!", "-not": "!", "-o": "o", "-or": "o", ",": ","}
_LETTERS |= dict.fromkeys(_ACTIONS, "x")


def read(run: Run) -> None:
    words, at = run.words, 1
    while words[at : at + 1] in (("-H",), ("-L",), ("-P",), ("-E",), ("-x",), ("-s",)):
        at += 1
    first = at
    while (
        at < len(words) and not words[at].startswith(("-", UNKNOWN)) and words[at] not in ("(", "!")
    ):
        at += 1
    folders = words[first:at] or (".",)
    terms: list[tuple[str, ...]] = []
    while at < len(words):
        end = _read_term(run, at)
        terms.append(words[at:end])
        at = end
    primaries = {term[0] for term in terms}
    follows_links = "-L" in words[:first] or "-follow" in primaries
    search = Search(follows_links=follows_links, names=_names(terms), skips=_skips(terms))
    search = search._replace(is_narrowed=len(terms) > 1)
    use: Use = "deletes" if "-delete" in primaries else "lists"
    for folder in folders:
        run.use(use, folder, search)
    if not run.inner and not primaries & {"-printf", "-ls"}:
        run.prints = "paths"


def _read_term(run: Run, at: int) -> int:
    """Returns where the next one starts."""
    known, word, value = entry_of("_find"), run.words[at], "".join(run.words[at + 1 : at + 2])
    if word in known["alone"].split():
        return at + 1
    if FOUND in value:  # It may be no word at all.
        run.not_literal("an argument")
    if word in known["with_text"].split():
        return at + 2
    if word in known["with_path"].split():
        run.use("lists", value)
        return at + 2
    if word in ("-exec", "-execdir", "-ok", "-okdir"):
        return _read_command(run, at)
    if word in ("-fprint", "-fprint0", "-fprintf", "-fls"):
        run.use("overwrites", value)
        run.worsen("unknown", f"writes {shown(value)}")
        return at + 2 + (word == "-fprintf")
    if word == "-delete":
        run.worsen("destroys", "deletes what it finds")
    elif is_literal(word):
        run.worsen("unknown", f"has an option that is not known: {shown(word)}")
        run.mention(word)
    else:
        run.not_literal("an argument")
    return at + 1


def _read_command(run: Run, at: int) -> int:
    words, end = run.words, at + 1
    while end < len(words) and words[end] != ";" and words[end - 1 : end + 1] != ("{}", "+"):
        end += 1
    command = words[at + 1 : end]
    if not command or any(UNKNOWN in word for word in command):  # It may be the `;`.
        run.not_literal("a command")
        return end + 1
    more = (FOUND,) if words[end : end + 1] == ("+",) else ()
    run.runs(Inner(with_found(command, "{}") + more, at + 1, found="paths"))
    if words[at] != "-exec":
        run.worsen("runs_code", f"runs {shown(command[0])} in each folder")
    return end + 1


def _skips(terms: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The folders of `-not -path '*/NAME/*'`, where all tests must hold before any action."""
    text = "".join(_LETTERS.get(term[0], "t") for term in terms)
    if not re.fullmatch(r"(?:!?t|\([to]*\))*x*", text):
        return ()
    tests = (term for at, term in enumerate(terms) if at and text[at - 1] == "!")
    found = (re.fullmatch(r"\*/([\w.-]+/)\*", term[-1]) for term in tests if term[0] == "-path")
    return tuple(each[1] for each in found if each)


def _names(terms: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Globs of which every file that is acted on must match one."""
    text = ""
    for term in terms:
        is_name = term[0] == "-name" and re.fullmatch(r"[\w*?.-]+", term[-1]) and len(term) == 2
        text += "n" if is_name else _LETTERS.get(term[0], "t")
    # Names as the first test, alone or as alternatives, and no later alternative to them.
    found = re.fullmatch(r"(?:!?t)*(n|\(n(?:on)*\))(?:[tnx!]|\([tno!]*\))*", text)
    if not found and re.fullmatch(r"t*n(?:ot*n)+", text):
        return tuple(term[1] for term, letter in zip(terms, text, strict=True) if letter == "n")
    return (
        tuple(term[1] for term in terms[slice(*found.span(1))] if len(term) == 2) if found else ()
    )
