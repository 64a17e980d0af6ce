"""The questions of a host's own tool as choices, and a person's answers in the host's words."""

import re
from typing import Any, NamedTuple

from ace_hitl.agents.actions import fenced
from ace_hitl.model.answers import note_in, whole_answer
from ace_hitl.model.choices import declines
from ace_hitl.model.text import one_line
from ace_hitl.model.values import APPROVING_IDS, Choice, Event

_OTHER = Choice("other", "Something else: say what in a note", "continue")


class HostQuestion(NamedTuple):
    """A question from a host's own tool. `labels` are the host's, by choice id. `previews` is
    Markdown."""

    text: str
    choices: tuple[Choice, ...]
    labels: dict[str, str]
    multiple: bool
    previews: str

    def answer_in(self, event: Event) -> str | None:
        """None if the person declined to answer."""
        if not self.choices:
            return whole_answer(event)
        if not event.selected:
            return None
        labels = [self.labels[name] for name in event.selected if name in self.labels]
        return ", ".join(filter(None, (*labels, note_in(event)))) or "None of these"


def host_questions(tool_input: Any) -> list[HostQuestion]:
    if not (questions := [_question(asked) for asked in tool_input["questions"]]):
        raise ValueError("the tool asks nothing")
    return questions


def _question(asked: dict[str, Any]) -> HostQuestion:
    yes_or_no = [{"label": "Yes"}, {"label": "No"}] * (asked.get("type") == "yesno")
    choices, labels, previews = [], dict[str, str](), []
    for number, option in enumerate(asked.get("options") or yes_or_no, 1):
        label = option["label"]
        name = "-".join(re.findall(r"\w+", label.lower())[:4])[:60]
        if not name or name in labels or name == _OTHER.id:
            name = f"option-{number}"
        labels[name] = label
        if preview := option.get("preview"):
            previews += [f"Preview of {one_line(label)}:", fenced(preview, "")]
        text = one_line(": ".join(filter(None, (label, option.get("description")))))
        # An option such as Skip is an answer for the agent, and may be picked with others.
        is_verdict = declines(name) or name in APPROVING_IDS
        choices.append(Choice(name, text, None if is_verdict else "continue"))
    offered = (*choices, _OTHER) if choices else ()
    multiple = bool(choices and asked.get("multiSelect"))
    return HostQuestion(asked["question"], offered, labels, multiple, "\n\n".join(previews))
