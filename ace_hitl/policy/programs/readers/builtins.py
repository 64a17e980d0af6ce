"""Builtins can set or evaluate a variable, and `a[$(command)]` as its name runs the command."""

import re
from itertools import cycle

from ace_hitl.policy.programs.run import Run, is_literal
from ace_hitl.policy.programs.variables import is_harmless
from ace_hitl.policy.shell.syntax import UNKNOWN

_FILE_TESTS = "-a -b -c -d -e -f -g -h -k -L -p -r -s -S -u -w -x -G -N -O"
_NUMBER_TESTS = ("-eq", "-ne", "-lt", "-le", "-gt", "-ge")
_BINARY_TESTS = ("=", "==", "!=", *_NUMBER_TESTS)


def printf(run: Run) -> None:
    texts = [operand.text for operand in run.operands]
    form, *values = (texts[1:] if texts[:1] == ["--"] else texts) or [""]
    if not is_literal(form):
        run.not_literal("a format")
        return
    conversions = re.findall(r"%[-+ #0]*\d*(?:\.\d*)?(.?)", form.replace("%%", ""), re.DOTALL)
    # zsh takes the value of a number as arithmetic.
    is_plain = all(
        conversion in "sbqc" or re.fullmatch(r"-?[\d.]*", value)
        for conversion, value in zip(cycle(conversions), values)
    )
    is_option = re.match(r"-[A-Za-z]", texts[0] if texts else "")
    if is_option or not is_plain or not set(conversions) <= set("sbqcdiouxXeEfFgG"):
        run.worsen("unknown", "can set or evaluate a variable")


def test(run: Run) -> None:
    words = [operand.text for operand in run.operands]
    words = words[:-1] if run.words[0].endswith("[") and words[-1:] in (["]"], ["]]"]) else words
    words = words[1:] if words[:1] == ["!"] else words
    is_unary = len(words) == 2 and words[0] in f"-n -z {_FILE_TESTS}".split()
    is_binary = len(words) == 3 and words[1] in _BINARY_TESTS
    if not (is_unary or is_binary) and any(
        word.startswith((UNKNOWN, "-" + UNKNOWN)) for word in words
    ):
        run.not_literal("an argument")
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        numbers = [before, after] if word in _NUMBER_TESTS and run.words[0] == "[[" else []
        numbers += [after] if word == "-t" else []
        if word in ("-v", "-R") or not all(number.isdecimal() for number in numbers):
            run.worsen("unknown", "can evaluate a variable")
        elif word in _FILE_TESTS.split() and after:
            run.use("lists", after)
        elif word in ("-nt", "-ot", "-ef"):
            run.use("lists", before)
            run.use("lists", after)


def read(run: Run) -> None:
    if not all(is_harmless(name, UNKNOWN, exported=False) for name, _ in run.operands):
        run.worsen("unknown", "sets a variable that may change what runs")
