"""Open events hold these digests. If one moved, its event could only be rejected."""

from datetime import UTC, datetime

import pytest

from ace_hitl import (
    Action,
    Attachment,
    Choice,
    Clipboard,
    Effect,
    Input,
    Pin,
    Question,
    Request,
    Target,
)
from ace_hitl.model.digests import digest_of

HASH = "ab" * 32
CONFIRM = (Choice("approve"), Choice("reject"))
EFFECT = Effect(("/usr/bin/make", "deploy"), "/srv/shop", on=("approve",))
RELEASED = {
    "free text": ("9056aea712d025ba773561469c4f32b0", {}),
    "approval": ("1edb1b0b7de30357c2ebfc4ab836d454", {"kind": "approval"}),
    "several questions": (
        "d0662d7afad385291696197c9ce15e57",
        {"questions": ("Which?", "Żółć \N{ROCKET}?")},
    ),
    "context": ("f551b7d7285b58906ba4eb2b25b8a093", {"context": "All  tests\n\npass. "}),
    "resume": ("8b19389785fc0ce81ffa98d9d6488eac", {"resume_instructions": "make deploy"}),
    "confirm": ("8a7eaa6fd3ba6d78d01e3ea9e7feb921", {"choices": CONFIRM}),
    "labels": (
        "89f86781890c3c499e1df8ea8c951e89",
        {"choices": (Choice("a", "First"), Choice("cancel", "No"))},
    ),
    "outcomes": (
        "417a4fd461326cbc86c64c1f5ce98d91",
        {"choices": (Choice("a", outcome="retry"), Choice("b", recommended=True))},
    ),
    "multiple": (
        "7faaec4269fd1bbf37b1751348a7a6db",
        {"choices": (Choice("a"), Choice("b")), "multiple": True},
    ),
    "form": (
        "ff29ebf5fa9ed30c0f3466c16366e609",
        {"inputs": (Input("a"), Input("n", "N", "number", True, "[0-9]", True))},
    ),
    "secret": ("7f7c642a88cc9a813b7ba2a1c081388f", {"secret": True}),
    "clipboard": (
        "c4b5a5eb3b11c4d1eb0962653dc18a5f",
        {"clipboard": Clipboard("Code", "WXYZ", False)},
    ),
    "attachment": (
        "bcfae4204eb8ab0d192d792f9d3b2174",
        {"attachments": (Attachment("a.txt", 3, HASH, "/srv/shop/a.txt"),)},
    ),
    "effect": ("40d96eaf161620000c2460f03fc22200", {"choices": CONFIRM, "effect": EFFECT}),
    "whole effect": (
        "751053def30b049ffcdc03f274e94cb9",
        {"effect": EFFECT._replace(match="v.*", timeout_s=1.5, env=("CI",))},
    ),
    "pins": (
        "62bc1a4542b847f6ed3d8deea1f655bf",
        {"effect": EFFECT, "pins": (Pin("/srv/shop/run.sh", HASH),)},
    ),
    "command": (
        "4c4f572a71fce1d4082dd90a12ea2a87",
        {"action": Action("make test", risk="high", cwd="/srv/shop")},
    ),
    "tool": (
        "6d0ea482a68820731fb9d5862712fe3a",
        {"action": Action(tool="Edit", reads=("a",), writes=("b",))},
    ),
    "proposal": (
        "4ea87b0acf30a0d6792a571e6cfced20",
        {"action": Action(targets=(Target("a", HASH), Target("b")))},
    ),
    "approvers": ("f9fc2cc1d260e36d564b85b989dea558", {"approvers": ("lead", "on-call")}),
    "together": (
        "8026df13bbfaf25f99115ed174008621",
        {"secret": True, "action": Action("make"), "approvers": ("lead",)},
    ),
}


def digest(**terms):
    question = Question("Deploy?", "decision", ("Deploy?",))._replace(**terms)
    return digest_of(question, question.questions)


@pytest.mark.parametrize("name", RELEASED)
def test_a_digest_is_what_the_release_computed(name):
    known, terms = RELEASED[name]
    assert digest(**terms) == known


def test_what_was_outside_the_digest_stays_outside():
    known, terms = RELEASED["effect"]
    beside = {
        "effect": EFFECT._replace(state="failed", exit_status=1, output="No", acknowledged=True),
        "tags": ("release",),
        "labels": (("step", "1"),),
        "priority": "high",
        "expires_at": datetime(2030, 1, 1, tzinfo=UTC),
        "thread_id": "abc123",
        "request": Request("local", key="ship"),
    }
    assert digest(**terms | beside) == known
