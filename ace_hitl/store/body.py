"""The Markdown below an event's header: its sections, and how text is kept from faking one."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from ace_hitl.model.choices import spell_choices
from ace_hitl.model.text import one_line, trimmed, visible
from ace_hitl.model.times import iso
from ace_hitl.model.values import Question, RefusedEdit

ATTACHMENTS = "attachments"
_NO_QUESTIONS = "(pending human input)"
_HINT = "<!-- To answer:"
_BOUNDARY = rf"(?:##[ \t]*(questions|context|refused edits|answer)[ \t]*+:?[ \t]*\r*$|{_HINT})"
_BOUNDARIES = re.compile(f"^{_BOUNDARY}", re.I | re.M)
_BULLET = re.compile(r"(?m)^[-*+] (.*(?:\n(?![-*+] ).*\S.*|\n\s*\n  .*)*)")
_HEADING = re.compile(r"(?m)^##? ")
_DISPATCH = "\n## Resume Dispatch"
_REFUSED_SHOWN, _REFUSED_LENGTH = 10, 2000


class Body:
    """`text` is as it stands in the file; the parts read from it have LF line ends."""

    def __init__(self, text: str, newline: str, resumed: bool = False):
        self.text, self._newline, self._resumed = text, newline, resumed
        # Each section's heading start, content start and content end. The answer runs to the end.
        self._spans: dict[str, tuple[int, int, int]] = {}
        boundaries = list(_BOUNDARIES.finditer(text))
        for index, found in enumerate(boundaries, 1):
            name = (found[1] or "hint").lower()
            last = name == "answer" or index == len(boundaries)
            end = len(text) if last else boundaries[index].start()
            if name == "answer" and resumed:
                end = max(_before_dispatch_notes(text), found.end())
            start = found.start() + len(found[0].rstrip("\r"))
            self._spans.setdefault(name, (found.start(), start, end))
            if last:
                break

    def _section(self, name: str) -> str:
        _, start, end = self._spans.get(name, (0, 0, 0))
        return self.text[start:end].replace("\r\n", "\n")

    @property
    def heading(self) -> str | None:
        found = re.search(r"(?m)^# +(\S.*)", self.text)
        return found[1].strip() if found else None

    def _bullets_found(self) -> list[re.Match[str]]:
        _, start, end = self._spans.get("questions", (0, 0, 0))
        heading = _HEADING.search(self.text, start, end)
        return list(_BULLET.finditer(self.text, start, heading.start() if heading else end))

    @cached_property
    def bullets(self) -> tuple[str, ...]:
        items = (found[1].replace("\r\n", "\n") for found in self._bullets_found())
        texts = (item.replace("\n  ", "\n").strip() for item in items)
        return tuple(text for text in texts if text and text != _NO_QUESTIONS)

    def questions_joined_as(self, joined: str) -> tuple[str, ...]:
        """The questions that the Ruby tool joined with commas in the header, if these are they.

        It escapes neither copy, so a comma or a dash parts two questions only where the other
        copy agrees.
        """
        _, start, _ = self._spans.get("questions", (0, 0, 0))
        text = self.text[start:].replace("\r\n", "\n")
        shown = re.finditer(r"\S+", text)
        spans: list[list[int]] = []
        parted = True
        for word in joined.split():
            if parted:
                if not (dash := next(shown, None)) or dash[0] != "-":
                    return ()
                spans.append([dash.end(), dash.end()])
            if not (found := next(shown, None)) or word not in (found[0], f"{found[0]},"):
                return ()
            spans[-1][1], parted = found.end(), word != found[0]
        return tuple(text[first:last].strip() for first, last in spans)

    @property
    def context(self) -> str | None:
        if "context" not in self._spans:
            return None
        text = self._section("context").rstrip().lstrip("\n")
        return re.sub(rf"(?im)^\\(?=\\*{_BOUNDARY})", "", text) if text else None

    @property
    def report(self) -> str | None:
        """All below the Ruby tool's `## Report`."""
        parts = re.split(r"(?im)^##[ \t]*report[ \t]*\r?$", self.text, maxsplit=1)
        return parts[-1].replace("\r\n", "\n").strip() or None

    @property
    def has_answer_heading(self) -> bool:
        return "answer" in self._spans

    @property
    def quotes_refused(self) -> bool:
        return self.has_answer_heading and "refused edits" in self._spans

    @cached_property
    def answer(self) -> str | None:
        return trimmed(self._section("answer")) or None

    def holds_answer(self, answer: str) -> bool:
        """Spacing aside, which editors change freely."""
        if self._resumed:
            answer = f"\n{answer}"
            answer = answer[: _before_dispatch_notes(answer)]
        return self._section("answer").split() == answer.split()

    def with_answer(self, answer: str | None) -> str:
        content = f"\n\n{answer}\n" if answer else "\n\n"
        if not self.has_answer_heading:
            return self.with_appended(f"## Answer{content}")
        _, start, end = self._spans["answer"]
        return self._spliced(start, end, content)

    def with_bullets(self, questions: Iterable[str]) -> str:
        if found := self._bullets_found():
            end = len(self.text[: found[-1].end()].rstrip())
            return self._spliced(found[0].start(), end, _bullets(questions))
        _, start, _ = self._spans.get("questions", (0, 0, 0))
        return self._spliced(start, start, f"\n\n{_bullets(questions)}") if start else self.text

    def with_question(self, change: Callable[[str], str], of_context: Callable[[str], str]) -> str:
        """With all above the answer changed, section by section."""
        parts, at = [], 0
        for name, (heading, start, end) in self._spans.items():
            section = self.text[start:end]
            if name != "answer":
                section = (of_context if name == "context" else change)(section)
            parts += [change(self.text[at:heading]), self.text[heading:start], section]
            at = end
        return "".join(parts) + self.text[at:] if parts else change(self.text)

    def with_refused(self, edits: tuple[RefusedEdit, ...]) -> str:
        """Quote the latest refused edits above the answer. The record keeps them all, whole."""
        quotes = (
            f"Found at {iso(edit.at)}, and not the answer:\n\n> "
            + visible(edit.text[:_REFUSED_LENGTH]).replace("\n", "\n> ")
            + ("…" if edit.text[_REFUSED_LENGTH:] else "")
            for edit in edits[-_REFUSED_SHOWN:]
        )
        above_answer = self._spans["answer"][0]
        start, _, end = self._spans.get("refused edits", (above_answer,) * 3)
        return self._spliced(start, end, "\n\n".join(("## Refused edits", *quotes, "")))

    def with_dispatch_note(self, at: str, mode: str, details: str) -> str:
        note = f"Work resumed at {at} via {mode} ({details})."
        return self.with_appended(f"## Resume Dispatch\n\n{note}\n")

    def with_appended(self, section: str) -> str:
        return self._spliced(len(self.text.rstrip()), len(self.text), f"\n\n{section}")

    def _spliced(self, start: int, end: int, new: str) -> str:
        return self.text[:start] + new.replace("\n", self._newline) + self.text[end:]


def new_body(event_id: str, question: Question) -> str:
    parts = [f"# {visible(one_line(question.title))}", "## Questions", _bullets(question.questions)]
    if question.context:
        parts += ["## Context", re.sub(rf"(?im)^(?=\\*{_BOUNDARY})", r"\\", question.context)]
    lines = [visible(one_line(line)).replace("-->", "->") for line in _hint(event_id, question)]
    parts.append(f"{_HINT} " + "\n     ".join(lines) + " -->")
    if question.attachments:
        parts.append(f"Attached: {', '.join(_link(item.name) for item in question.attachments)}")
    return "\n" + "\n\n".join((*parts, "## Answer", ""))


def _hint(event_id: str, question: Question) -> Iterator[str]:
    if "thread_status" in dict(question.labels):
        yield f"this is work between agents. Read it with `ace-hitl thread show {event_id}`."
    elif question.sensitive:
        yield f"run `ace-hitl answer {event_id}`. Never type a secret into this file."
    else:
        yield "write under the heading below, set `status: answered` at the top, and save."
        yield "In `ace-hitl edit`, saving and quitting sends it, whatever the status."
    if question.action:
        yield "If an agent's hook or tool asked, only a rejection counts here."
    if question.choices:
        yield f"Choices{' (one or more)' * question.multiple}: {spell_choices(question.choices)}"
        yield "A remark follows `note:`. An approval goes ahead unchanged, whatever that says."
    if question.inputs:
        from ace_hitl.model.describe import spell_input

        yield "Inputs, each on a line of its own as `name: value`:"
        yield from map(spell_input, question.inputs)
    if question.effect:
        yield "An answer that does not decline can run the `effect` shown at the top."


def _link(name: str) -> str:
    from urllib.parse import quote

    text = re.sub(r"[\\`*_\[\]<>&]", r"\\\g<0>", name)
    return f"[{text}]({ATTACHMENTS}/{quote(name)})"


def _bullets(questions: Iterable[str]) -> str:
    lines = ["- " + visible(text).replace("\n", "\n  ") for text in questions]
    return "\n".join(lines) or f"- {_NO_QUESTIONS}"


def _before_dispatch_notes(text: str) -> int:
    """Where `text` ends without the notes that each resume appended."""
    note = re.compile(rf"{_DISPATCH}\s++Work resumed at \S++ via .*+\s*+")
    end = len(text)
    while (start := text.rfind(_DISPATCH, 0, end)) >= 0 and note.fullmatch(text, start, end):
        end = start
    return end if end == len(text) else len(text[:end].rstrip())
