"""Agents are upgraded after their server, so the wire only grows. See `tests/released`."""

import json
from functools import reduce

import pytest

from released.packing import DATA
from released.shapes import breaks, described

GONE = object()


def released():
    return json.loads((DATA / "wire.json").read_text())


def changed(place, value):
    wire, (*above, key) = released(), place.split()
    holder = reduce(dict.get, above, wire)
    if value is GONE:
        del holder[key]
    else:
        holder[key] = value
    return wire


def test_the_released_client_survives_todays_wire():
    """No preset is sent to it: see `test_an_older_client_gets_only_the_rules_that_it_can_read`."""
    assert breaks(released(), described()) == ["Rule.kind may now be ['literal', 'preset']"]


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("verbs new", {}),
        ("verbs answer fields note", "str"),
        ("verbs answer required", []),
        ("verbs answer fields text", ["or", "str", "NoneType"]),
        ("verbs wait fields claim", ["literal", "read", "first", "take", "new"]),
        ("verbs wait fields claim", "str"),
        ("records Event fields new", ["literal", "a"]),
        ("records Origin fields new", "str"),
        ("errors NewError", {"code": "new", "exit_code": 1}),
    ],
)
def test_these_changes_are_allowed(place, value):
    assert breaks(released(), changed(place, value)) == []


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("frame path", "/remote/v2/"),
        ("verbs errand.claim", GONE),
        ("verbs wait role", "operator"),
        ("verbs answer fields expect", GONE),
        ("verbs answer fields expect", "str"),
        ("verbs answer required", ["ref", "text"]),
        ("verbs wait fields claim", ["literal", "read", "take"]),
        ("verbs wait fields deliver", ["or", ["calls", "Event"], "NoneType"]),
        ("verbs pending result", ["list", "Summary"]),
        ("records Origin fields types", GONE),
        ("records Question required", ["title", "kind", "new"]),
        ("records Event fields answer", GONE),
        ("records Event fields title", ["or", "str", "NoneType"]),
        ("records Event fields state", ["literal", "created", "lapsed"]),
        ("records Summary fields marks", ["list", "str"]),
        ("records Effect fields timeout_s", "str"),
        ("records Fault fields kind", GONE),
        ("errors DeclinedError", GONE),
        ("errors DeclinedError code", "refused"),
        ("errors DeclinedError exit_code", 4),
        ("errors LapsedError", {"code": "lapsed", "exit_code": 4}),
    ],
)
def test_these_changes_are_caught(place, value):
    assert breaks(released(), changed(place, value))
