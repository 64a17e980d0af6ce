"""The Markdown below an event's header: its sections, and how text is kept from faking one."""

import re
from collections.abc import Iterable

from ace_hitl.model.answers import spell_choices
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.times import iso
from ace_hitl.model.values import Question, RefusedEdit

_NO_QUESTIONS = "(pending human input)"
_HINT = "<!-- To answer:"
_BOUNDARY = rf"(?:##[ \t]*(questions|context|refused edits|answer)[ \t]*:?[ \t]*\r*$|{_HINT})"
_BOUNDARIES = re.compile(f"^{_BOUNDARY}", re.I | re.M)
_DISPATCH = r"(?:\s*^## Resume Dispatch\s+Work resumed at \S+ via [^\n]*)+\s*\Z"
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
            if name == "answer" and resumed and (note := re.search(_DISPATCH, text, re.M)):
                end = max(note.start(), found.end())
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

    @property
    def bullets(self) -> tuple[str, ...]:
        section = re.split(r"(?m)^##? ", self._section("questions"), maxsplit=1)[0]
        items = re.findall(r"(?m)^[-*+] (.*(?:\n(?![-*+] ).*\S.*|\n\s*\n  .*)*)", section)
        texts = (item.replace("\n  ", "\n").strip() for item in items)
        return tuple(text for text in texts if text and text != _NO_QUESTIONS)

    @property
    def context(self) -> str | None:
        text = self._section("context").rstrip().lstrip("\n")
        return re.sub(rf"(?im)^\\(?=\\*{_BOUNDARY})", "", text) if text else None

    @property
    def has_answer_heading(self) -> bool:
        return "answer" in self._spans

    @property
    def answer(self) -> str | None:
        return self._section("answer").strip() or None

    def holds_answer(self, answer: str) -> bool:
        """Spacing aside, which editors change freely."""
        if self._resumed:
            answer = re.sub(_DISPATCH, "", answer, flags=re.M)
        return self._section("answer").split() == answer.split()

    def with_answer(self, answer: str | None) -> str:
        content = f"\n\n{answer}\n" if answer else "\n\n"
        if not self.has_answer_heading:
            return self.with_appended(f"## Answer{content}")
        _, start, end = self._spans["answer"]
        return self._spliced(start, end, content)

    def with_bullets(self, questions: Iterable[str]) -> str:
        _, start, end = self._spans.get("questions", (0, 0, 0))
        listed = re.match(r"\s*(?:(?:[-*+] |  ).*\n\s*?)*", self.text[start:end])
        if not end or not listed:
            return self.text
        return self._spliced(start, start + listed.end(), f"\n\n{_bullets(questions)}\n")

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


def new_body(question: Question) -> str:
    parts = [f"# {visible(one_line(question.title))}", "## Questions", _bullets(question.questions)]
    if question.context:
        parts += ["## Context", re.sub(rf"(?im)^(?=\\*{_BOUNDARY})", r"\\", question.context)]
    hint = f"{_HINT} write under the heading below, set `status: answered` at the top, and save."
    if question.choices:
        choices = visible(one_line(spell_choices(question.choices))).replace("-->", "->")
        hint += f"\n     Choices: {choices}"
    if question.effect:
        hint += "\n     An answer that does not decline can run the `effect` shown at the top."
    return "\n" + "\n\n".join((*parts, f"{hint} -->", "## Answer", ""))


def _bullets(questions: Iterable[str]) -> str:
    lines = ["- " + visible(text).replace("\n", "\n  ") for text in questions]
    return "\n".join(lines) or f"- {_NO_QUESTIONS}"
