"""A form's inputs in an answer: one `name: value` line each, below any choice.

An indented line goes on with the value above it. No message here repeats a value.
"""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.model.choices import are_numbered, is_bare_rejection, named, opens_with_rejection
from ace_hitl.model.describe import spell_input
from ace_hitl.model.errors import InvalidAnswerError
from ace_hitl.model.notes import GivenAnswer, Matcher, read_value, spell_value, split_note
from ace_hitl.model.phrases import is_refusal
from ace_hitl.model.text import TRUTH, clean_text, with_indent
from ace_hitl.model.values import Input, Question

_BULLET = r"(?:[-*+] +)?"
_LIKE_AN_INPUT = rf"{_BULLET}[\w.-]+ *(?:=|:(?!//))"
_NUMBER = r"[+-]?(?:[0-9]{1,99}(\.[0-9]*)?|(\.[0-9]+))([eE][+-]?[0-9]+)?"
_YES_OR_NO = TRUTH | {"y": True, "n": False, "1": True, "0": False}


class _Part(NamedTuple):
    """Lines that belong together: the head, an input's, or strays that name no input."""

    number: int
    field: Input | None
    value: str
    lines: list[str]


def given_in(said: GivenAnswer, question: Question) -> tuple[str, dict[Input, str]]:
    """The text above the inputs, and each input that is not blank, in the form's order."""
    fields, by_id = question.inputs, {field.id.casefold(): field for field in question.inputs}
    found: list[tuple[Input, str]] = []
    for name, value in said.inputs.items():
        if (field := by_id.get(name.strip().casefold())) is None:
            shown = "a name" if question.sensitive else f"'{name}'"
            raise _invalid([f"{shown} is no input"], fields)
        found.append((field, ("no", "yes")[value] if isinstance(value, bool) else _text(value)))
    head, *parts = _parts(said.text.lstrip(), question)
    if not (said.choices or said.inputs) and _is_sole_value(said.text.lstrip(), question):
        head, parts, found = head._replace(lines=[]), [], [(fields[0], said.text)]
    for part in parts:
        if part.field is None:
            cause = f"line {part.number} names no input. A note follows `note:`"
            if question.sensitive:
                cause = (
                    f"line {part.number} might hold a secret. Start a line with each input's name, "
                    "indent a value's later lines, and pipe it all into `ace-hitl deliver`"
                )
            raise _invalid([cause], fields)
        found.append((part.field, read_value("\n".join([part.value, *part.lines[1:]]))))
    typed: dict[Input, str] = {}
    for field, text in found:
        trim = with_indent if field.kind == "multiline" else str.strip
        if text := clean_text(text, f"input {field.id}", trim=trim):
            if field in typed:
                raise _invalid([f"{field.id} is given twice"], fields)
            typed[field] = text
    return "\n".join(head.lines).strip(), {f: typed[f] for f in fields if f in typed}


def split_form_note(text: str, question: Question) -> tuple[str, str]:
    """The text without its marked note, and that. A line that is not indented ends a note, so a
    misspelt name cannot let a value into it."""
    bare = text.lstrip()
    lines, last = bare.split("\n"), None
    for number, line in enumerate(lines):
        if opening := _opening(line, question.inputs):
            last = opening[0]
            continue
        head, _ = split_note(line)
        in_value = last and last.kind == "multiline" and lines[number - 1].strip()
        after_choice = number == 0 and (question.choices or is_bare_rejection(head))
        if head != line and (after_choice if head else not (in_value or line[0].isspace())):
            above = "\n".join([*lines[:number], head]).strip()
            if _is_sole_value(bare, question) and not is_bare_rejection(above):
                break
            ends = (n for n in range(number + 1, len(lines)) if lines[n][:1].strip())
            end = next(ends, len(lines))
            rest = "\n".join([above, *lines[end:]]).strip()
            return rest, split_note("\n".join(lines[number:end]))[1]
    return text, ""


def refuses(typed: Mapping[Input, str], question: Question) -> bool:
    """Whether the one text that a form asks for is a plain no."""
    [field, *others] = question.inputs
    is_text = field.kind in ("text", "multiline") and not field.sensitive
    return is_text and not others and is_refusal(typed.get(field, ""))


def require_no_secret_in(note: str, question: Question) -> None:
    if _names_secret(note, question):
        raise _invalid(["the note names a sensitive input, and would be stored"], question.inputs)


def _text(value: object) -> str:
    return "" if value is None else str(value)


def _is_sole_value(text: str, question: Question) -> bool:
    """A form that is one input takes its value with no name."""
    if question.choices or len(question.inputs) != 1 or _opening(text, question.inputs):
        return False
    can_be_no = not (question.effect or question.sensitive) and question.inputs[0].kind != "number"
    return can_be_no or not is_bare_rejection(text)


def _parts(text: str, question: Question) -> list[_Part]:
    parts = [_Part(1, None, "", [])]
    for number, line in enumerate(text.split("\n"), 1):
        last = parts[-1]
        opening = _opening(line, question.inputs)
        if _misplaces_secret(line, opening, last, question):
            parts.append(_Part(number, None, "", [line]))
        elif opening:
            parts.append(_Part(number, *opening, [line]))
        elif _goes_on(last, line, number, question):
            last.lines.append(line)
        else:
            parts.append(_Part(number, None, "", [line]))
    return parts


def _misplaces_secret(
    line: str, opening: tuple[Input, str] | None, last: _Part, question: Question
) -> bool:
    """Whether a sensitive input is named inside a note, or inside a value that is stored."""
    field = opening[0] if opening else last.field
    if field and field.sensitive:
        return False
    return _names_secret(opening[1] if opening else line, question)


def _names_secret(text: str, question: Question) -> bool:
    names = (name for f in question.inputs if f.sensitive for name in (f.id, f.label) if name)
    return any(re.search(rf"(?<!\w){re.escape(name)}[ \t]*[:=]", text, re.I) for name in names)


def _goes_on(last: _Part, line: str, number: int, question: Question) -> bool:
    """Beside a secret nothing is taken on trust, as a misspelt name would let it into the file."""
    if not line.strip() or (line[0] in " \t" and last.lines and (last.field or last.number > 1)):
        return True
    if number == 1 and question.choices:
        return True
    if question.sensitive:
        return number == 1 and opens_with_rejection(line)
    if last.field:
        return last.field.kind == "multiline"
    return last.number == 1 and not re.match(_LIKE_AN_INPUT, line)


def _opening(line: str, fields: Sequence[Input]) -> tuple[Input, str] | None:
    """The input that a line names, by its id or else its label, and the rest of the line."""
    names = [(f.id, f) for f in fields] + [(f.label, f) for f in fields if f.label]
    for name, field in sorted(names, key=lambda pair: -len(pair[0])):
        if found := re.match(rf"{_BULLET}{re.escape(name)}[ \t]*[:=]", line, re.I):
            return field, line[found.end() :]
    return None


def harmless_part(text: str, question: Question) -> str:
    """`text` without sensitive values, and without whatever might be one."""
    bare = text.lstrip()
    if is_bare_rejection(split_form_note(bare, question)[0]):
        return text
    if _is_sole_value(bare, question):
        return ""
    head, *parts = _parts(bare, question)
    unsafe = [
        part
        for part in parts
        if not part.field
        or (part.field.sensitive and "".join([part.value, *part.lines[1:]]).strip())
    ]
    first = "".join(head.lines[:1]).replace(",", " ").split()[:1]
    choices = question.choices
    if first and not (
        named(first[0], choices, are_numbered(choices)) or opens_with_rejection(first[0])
    ):
        unsafe.append(head)
    kept = (line for part in (head, *parts) if part not in unsafe for line in part.lines)
    return "\n".join(kept).strip() if unsafe else text


def spelled(head: str, typed: Mapping[Input, str]) -> str:
    lines = [spell_value(field.id, text) for field, text in typed.items()]
    return clean_text("\n".join([head, *lines]), "answer")


def require_any(typed: Mapping[Input, str], fields: Sequence[Input]) -> None:
    if not typed:
        checked_values(typed, fields, None)  # Names those that are required.
        raise _invalid(["no input is given"], fields)


def checked_values(
    typed: Mapping[Input, str], fields: Sequence[Input], matches: Matcher | None
) -> dict[str, object]:
    """The values by id, or an error that names every fault."""
    values, faults = {}, {}
    for field in fields:
        try:
            if field in typed:
                values[field.id] = _value(field, typed[field], matches)
            elif field.required:
                raise ValueError("is required")
        except ValueError as fault:
            faults[field.id] = str(fault)
    if faults:
        error = _invalid([f"{name} {fault}" for name, fault in faults.items()], fields)
        error.faults = faults
        raise error
    return values


def valid_values(typed: Mapping[Input, str]) -> dict[str, object]:
    """For an answer that approves nothing, which a half-filled form must not hold up."""
    values = {}
    for field, text in typed.items():
        with suppress(ValueError):
            values[field.id] = _value(field, text, None)
    return values


def _value(field: Input, text: str, matches: Matcher | None) -> object:
    if field.kind != "multiline" and "\n" in text:
        raise ValueError("takes one line")
    if field.pattern and matches and not matches(field.pattern, text):
        raise ValueError(f"must match {field.pattern}")
    if field.kind == "boolean":
        if text.lower() not in _YES_OR_NO:
            raise ValueError("must be yes or no")
        return _YES_OR_NO[text.lower()]
    if field.kind != "number":
        return text
    found = re.fullmatch(_NUMBER, text)
    if not (found and math.isfinite(float(text))):
        raise ValueError("must be a number, such as 1200 or 3.5")
    # A code keeps its leading zeros.
    return text if field.sensitive else float(text) if any(found.groups()) else int(text)


def _invalid(causes: Sequence[str], fields: Sequence[Input]) -> InvalidAnswerError:
    offered = "".join(f"\n  {spell_input(field)}" for field in fields)
    how = f"Inputs (--input NAME=VALUE, or lines of NAME: VALUE):{offered}"
    how = how if fields else "It has no inputs."
    return InvalidAnswerError(f"The event is still pending: {'; '.join(causes)}.\n{how}")
