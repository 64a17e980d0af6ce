"""`ask --file`: one Markdown file, whose header has the options and whose body is the context.

A key is an option's name, so the two cannot drift apart. The header is not left to the library's
own handler, which turns `012345` into a number and takes an unclosed header for text.
"""

import re
from collections.abc import Collection
from itertools import pairwise, takewhile
from typing import Any

import click
import frontmatter
from click.core import ParameterSource
from frontmatter.default_handlers import BaseHandler

from ace_hitl import form_files
from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.forms import Form, read_form
from ace_hitl.model.shapes import Shape, nearest

_NOT_IN_A_HEADER = ("file", "form", "body", "body_file", "choices")
"""By their parameters' names. A form's own `choices` take the place of `--choice`."""
_SPELLINGS = {"choice": "choices", "options": "choices"}
_HINTS = {
    **dict.fromkeys(("body", "context", "description"), " Put the context below the header."),
    **dict.fromkeys(("effect", "command"), " List a command's words: effect_arg: [git, push]."),
}


class _TextHandler(BaseHandler):
    """Keeps what `frontmatter.parse` would lose: each key's line, and the body's indent."""

    FM_BOUNDARY = re.compile(r"^---[ \t]*$", re.M)
    header: Shape
    body: str

    def __init__(self, name: str, first_line: int, keys: Collection[str]):
        super().__init__()
        self._name, self._first_line, self._keys = name, first_line, keys

    def split(self, text: str) -> tuple[str, str]:
        if not self.detect(text):
            raise self._fault(
                "the file must open with a header between two `---` lines, each ended by LF or "
                "CRLF. For a file that is only context, use --body-file"
            )
        try:
            header, self.body = super().split(text)
        except ValueError:
            raise self._fault("the header has no closing `---` line") from None
        self._refuse_headings(header.split("\n"))
        return header, self.body

    def _refuse_headings(self, lines: list[str]) -> None:
        """In a header that was never closed, YAML takes a heading for a comment, and a rule below
        it for the header's end. So a `#` line must be above a key, or be one that is switched off.
        A key with a capital does not count, as prose may open with `Plan:`."""
        comment = None
        for number, line in enumerate([*lines, "---"], self._first_line):
            key, colon, _ = line.lstrip("# ").partition(":")
            has_key = bool(colon) and key.replace("-", "_") in self._keys
            if line.startswith("#"):
                comment = comment or (None if has_key else number)
            elif has_key:
                comment = None
            elif comment and line.strip():
                raise InvalidInputError(
                    f"{self._name}:{comment}: this looks like a heading, but is inside the header. "
                    "Close the header with `---` above it. If it is a comment, indent it."
                )

    def load(self, fm: str) -> dict[str, Any]:
        self.header = form_files.parse("\n" * (self._first_line - 1) + fm, self._name)
        return self.header.entries()

    def _fault(self, cause: str) -> InvalidInputError:
        return InvalidInputError(f"{self._name}:{self._first_line}: {cause}")


def read_options(text: str, name: str, context: click.Context) -> dict[str, Any]:
    """By the names of the command's parameters. What the command line gives too is refused."""
    parameters = _parameters(context)
    known = [*parameters, *Form._fields]
    first_line = text[: len(text) - len(text.lstrip())].count("\n") + 1
    keys = {*known, *_SPELLINGS}
    if not _may_have_header(text, keys):
        return _plain_options(text, name, context)
    handler = _TextHandler(name, first_line, keys)
    frontmatter.parse(text, handler=handler)
    header = handler.header
    written = _known_keys(header, known)
    options = {}
    for key, as_written in written.items():
        if given := _also_given_by(context, key, parameters.get(key)):
            raise header.fault(f"is given by {given} too. Keep one of them.", as_written)
        if parameter := parameters.get(key):
            options[str(parameter.name)] = _value(context, parameter, header, as_written)
    form = header.part({key: written[key] for key in Form._fields if key in written})
    options["multiple"] = form.flag("multiple", False)
    if written.keys() & {"choices", "inputs"}:
        options |= read_form(form)._asdict()
    return options | _body_option(handler.body, name, context)


def _body_option(body: str, name: str, context: click.Context) -> dict[str, str]:
    if not body.strip():
        return {}
    if context.params["body"] or context.params["body_file"]:
        raise InvalidInputError(f"{name} has a body, so drop --body or --body-file.")
    return {"body": body}


def _may_have_header(text: str, keys: Collection[str]) -> bool:
    """A header that is out of place, or lacks a line, must not be asked with its options lost."""

    def is_entry(line: str) -> bool:
        key, colon, _ = line.partition(":")
        return bool(colon) and key.strip().lower().replace("-", "_") in keys

    lines = text.strip().splitlines() or [""]
    opening = [line for line in takewhile(str.strip, lines) if is_entry(line)]
    # Prose may open with `Question:` or `Plan:`.
    has_entries = len(opening) > 1 or any(line.lstrip()[0].islower() for line in opening)
    is_lower = any(
        above.strip() == "---" and is_entry(line) for above, line in pairwise(filter(None, lines))
    )
    return lines[0].startswith(("--", "+++", "—")) or has_entries or is_lower


def _plain_options(text: str, name: str, context: click.Context) -> dict[str, str]:
    """The heading that opens it, or its only paragraph, is the question."""
    if context.params["question"]:
        raise InvalidInputError(
            f"{name} has no header, and the command has a question. Drop that question, or give "
            "the file as its context with --body-file."
        )
    text = text.strip()
    first, _, rest = text.partition("\n")
    if heading := re.match(r"#[ \t]+(\S.*)", first.strip()):
        question = re.sub(r"[ \t]#+$", "", heading[1]).rstrip()
        return {"question": question, **_body_option(rest, name, context)}
    if not text or re.search(r"^[ \t\r]*($|#+ |```|~~~)", text, re.M):
        raise InvalidInputError(
            f"{name} does not say what the question is. Open it with `# The question?`, or ask "
            "the question on the command line and give the file with --body-file."
        )
    return {"question": text}


def _parameters(context: click.Context) -> dict[str, click.Parameter]:
    return {
        max(each.opts, key=len).lstrip("-").replace("-", "_"): each
        for each in context.command.params
        if each.expose_value and each.name not in _NOT_IN_A_HEADER
    }


def _known_keys(header: Shape, known: list[str]) -> dict[str, str]:
    """Each as it was written, which may be with dashes or capitals."""
    found: dict[str, str] = {}
    for written, value in header.entries().items():
        key = written.lower().replace("-", "_")
        key = _SPELLINGS.get(key, key)
        if key not in known:
            hint = _HINTS.get(key) or nearest(key, known)
            raise header.fault(f"is not a known key.{hint} Allowed: {', '.join(known)}", written)
        if key in found:
            raise header.fault(f"is there already, as {found[key]}. Keep one of them.", written)
        if value in (None, ""):  # As on the command line, it is nearly always an unset variable.
            raise header.fault("has no value. Give it one, in quotes, or drop it.", written)
        found[key] = written
    return found


def _also_given_by(
    context: click.Context, key: str, parameter: click.Parameter | None
) -> str | None:
    """The part of the command line that gives the same."""
    if not parameter:
        has_choices = key == "choices" and context.params["choices"]
        return "--choice" if has_choices else None
    if context.get_parameter_source(str(parameter.name)) is not ParameterSource.COMMANDLINE:
        return None
    return max(parameter.opts, key=len) if key != "question" else "the command's argument"


def _value(context: click.Context, parameter: click.Parameter, header: Shape, key: str) -> Any:
    if isinstance(parameter, click.Option) and parameter.is_flag:
        return header.flag(key, False)
    child = header.child(key)
    assert child
    value: object
    if parameter.multiple:
        items = header.items(key) if isinstance(child.value, list) else [child]
        value = tuple(item.as_text() for item in items)
    else:
        value = header.text(key)
    try:
        return parameter.callback(context, parameter, value) if parameter.callback else value
    except InvalidInputError as error:
        raise header.fault(str(error), key) from None
