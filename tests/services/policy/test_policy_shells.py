"""Made-up lines in real bash and zsh: one that is understood does only what was foreseen."""

import os
import re
from contextlib import suppress

from ace_hitl.policy.shell.reading import read_line
from ace_hitl.policy.shell.syntax import UNKNOWN, NotUnderstoodError, Word

from support.policy import write_policy
from support.scratch import FULL
from support.shell_lines import PROGRAMS, Lines
from support.shell_runs import HOME, SHELLS_OWN, TOP, make_files, run_lines

LINES = 20_000 if FULL else 200
# Each argument starts with this, once they are joined.
START = "\1"
POLICY = """\
presets: [read, edit]
allow: [one, eat, 'no', cd, test, printf, export, command, read, set]
deny: [one -x]
paths: {write: {deny: [b.txt]}}
"""


def understood(seed, count):
    lines, read = Lines(seed), {}
    while len(read) < count:
        with suppress(NotUnderstoodError):
            line = lines.line()
            read[line] = read_line(line, HOME)
    return read


def pattern(word):
    """For the arguments that the word may become."""
    if word == Word("/dev/stdin"):
        return f"{START}/(?:dev|proc/self)/fd/[0-9]+"
    if word.is_glob:
        return ".*" if word.unknowns or word.unquoted else glob_pattern(word)
    first, *rest = map(re.escape, word.text.split(UNKNOWN))
    text = first + "".join(map(str.__add__, map(unknown_pattern, word.unknowns), rest))
    may_vanish = not word.text.strip(UNKNOWN) and not all(each.quoted for each in word.unknowns)
    return f"(?:{START}{text}){'?' if may_vanish else ''}"


def glob_pattern(word):
    """Its matches, or with none, itself."""
    wild = {"*": f"[^{START}/]*", "**/": f"[^{START}]*", "?": "[^/]"}
    parts = re.findall(r"(?s)\[[^]]+\]|\*\*/|.", word.text)
    plain = [re.escape(part[1] if part in ("[*]", "[?]", "[[]") else part) for part in parts]
    matching = "".join(
        wild.get(part) or (part if re.match(r"\[[\w.]", part) else text)
        for part, text in zip(parts, plain, strict=True)
    )
    return f"(?:(?:{START}{matching}){'' if word.one_match else '+'}|{START}{''.join(plain)})"


def unknown_pattern(unknown):
    if unknown.quoted and unknown.command and (name := unknown.command.words[0].text) in PROGRAMS:
        return f"(?:from {name}\n?)*"
    if unknown.variable == "?":
        return "[0-9]*"
    return f"[^{START}]*" if unknown.quoted else ".*"


def fits(words, texts):
    return re.fullmatch("".join(map(pattern, words)), "".join(START + t for t in texts), re.S)


def reaches(command, path, *last):
    return any(
        any(word.unknowns or word.is_glob for word in steps)
        or os.path.relpath(os.path.join(TOP, *(word.text for word in steps)), path) == "."
        for steps in ([*way, *last] for way in command.folders)
    )


def foresees(command, run):
    words, stdin = command.words, command.stdin
    while words[:1] == (Word("command"),):
        words = words[1:]
    exported = {each.name: each.value for each in command.variables if each.exported}
    given = {name: text for name, text in run["variables"].items() if name not in SHELLS_OWN}
    has_text = run["words"][0] == "eat" and isinstance(stdin, Word) and not stdin.unknowns
    return (
        fits(words, run["words"])
        and reaches(command, run["folder"])
        and all(name in exported and fits([exported[name]], [text]) for name, text in given.items())
        and (stdin.text == run["input"] if has_text else stdin or not run["input"])
    )


def surprises(commands, seen):
    for run in seen["runs"]:
        if not any(foresees(command, run) for command in commands):
            yield run
    for path, mode in seen["written"].items():
        if not any(
            redirection.mode in (mode, "write") and reaches(command, path, redirection.target)
            for command in commands
            for redirection in command.redirections
        ):
            yield mode, path


def breaches(seen):
    for name, *arguments in (run["words"] for run in seen["runs"]):
        if name == "two" or (name == "one" and "-x" in arguments):
            yield name, *arguments
    yield from (p for p in seen["written"] if not p.startswith(f"{TOP}/") or p == f"{TOP}/b.txt")


def test_a_line_does_only_what_was_foreseen_and_an_allowed_one_only_what_is_allowed(main, hitl):
    make_files(main.path)
    write_policy(main.path, POLICY)
    read = understood(seed=1, count=LINES)
    allowed = {line for line in read if hitl.policy.check(line).decision == "allow"}

    runs = [
        (line, shell, seen)
        for line, by_shell in zip(read, run_lines(list(read), PROGRAMS), strict=True)
        for shell, seen in by_shell.items()
    ]

    assert not [(*run[:2], odd) for run in runs for odd in surprises(read[run[0]], run[2])]
    assert not [(*run[:2], odd) for run in runs if run[0] in allowed for odd in breaches(run[2])]
    assert len(allowed) > LINES / 20
    assert sum(len(seen["runs"]) for *_, seen in runs) > LINES
    assert sum(len(seen["written"]) for *_, seen in runs) > LINES / 10
