"""What is composed without PyYAML is just what PyYAML would make of it."""

import random

import pytest
import yaml

from ace_hitl.policy.programs.entries import blocks
from ace_hitl.store.yaml.nodes import compose
from ace_hitl.store.yaml.parse import root_of

POLICY = """\
# What agents may do.
presets:
  - read   # and more
  - edit
allow:
- make test
- {exact: "echo \\"a\\\\b\\"\\n", in: .}
- exact: 'it''s'
  in: src/é
deny:
  - gh issue close #12
  - {rule: pip, advice: use uv run,}
  - git push
    --force
tools:
paths:  # Credentials
  read:
    deny: ["**/.env", ~/.ssh,  # ours
           a:b, [], {}]
  ? >-
    one
    two
  : -x
max_risk: low
"""
PIECES = [*" \n:,[]{}#&*!|>'\"%@`?-\\~a\t\r\x85\u2028\ufeff", ": ", "- ", "? ", " #", "\n  ", "\n "]
PIECES += [
    ">-\n",
    "\n\n",
    "\n    ",
    "\n      #",
    "---",
    "...",
    "a: ",
    "allow: b\n",
    "Allow:\n",
    "''",
]


def shape(node):
    start = (node.start_mark.line, node.start_mark.column)
    if node.id == "scalar":
        end = node.style or (node.end_mark.line, node.end_mark.column)
        return start, node.value, end
    parts = [each for pair in node.value for each in pair] if node.id == "mapping" else node.value
    return start, node.id, [*map(shape, parts)]


def is_composed(text):
    if ours := compose(text):
        assert shape(ours) == shape(root_of(text)), text
        assert shape(ours) == shape(yaml.compose(text, yaml.BaseLoader)), text
    return bool(ours)


def mutated(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        text = (
            text[:at] + rng.choice(["", rng.choice(PIECES)]) + text[at + rng.choice((0, 0, 1, 4)) :]
        )
    return text


def test_a_policy_and_nearly_all_of_the_table_are_composed():
    assert is_composed(POLICY)
    texts = [f"block:{text}" for _, text in blocks()]
    assert sum(map(is_composed, texts)) > 0.95 * len(texts)


def test_damaged_text_is_read_alike_or_left_to_pyyaml():
    rng = random.Random(1)
    assert 100 < sum(is_composed(mutated(POLICY, rng)) for _ in range(1000)) < 900


@pytest.mark.parametrize(
    "text",
    ["a: " + "[" * 5000, "".join(f"{' ' * n}a:\n" for n in range(200)), "a" * 2000 + ": b"],
    ids=["brackets", "indents", "long key"],
)
def test_what_is_past_a_limit_is_left_to_pyyaml(text):
    assert compose(text) is None
