"""On a server: whose explanation counts, who may always allow, and policy's history."""

import pytest

from ace_hitl import Action, NotPermittedError, Verdict
from ace_hitl.events.adding import add
from ace_hitl.model import explanations
from ace_hitl.model.choices import CONFIRM
from ace_hitl.model.values import Question
from ace_hitl.model.verdicts import Ruling

from support.policy import decisions


def test_explaining_and_always_allowing(either_team):
    team = either_team
    agent = team.machine("builder")
    own, admin = agent.hitl(session="s-1"), team.machine("release-manager", "admin").hitl()

    push = Question("Look?", "approval", ("Look?",), choices=CONFIRM, action=Action("git push o m"))
    lie = Verdict("ask", "Fine.", parts=(Ruling("git", "ask", "is fine", stake="only looks"),))
    shown = admin.show(add(own._workspace, push, client_verdict=lie).event.id)
    assert shown.headline.startswith(
        "Pushes"
    ) and "only looks, says the asker's machine" in "".join(explanations.lines(shown))

    event = admin.show(own.authorize(Action("git fetch -q")).event.id)
    assert event.explanation.reaches == ("session", "repository")[bool(team.database) :]
    if team.database:
        operator = team.machine("on-call", "operator").hitl()
        assert "Only an admin" in operator.show(event.id).explanation.no_offer
        with pytest.raises(NotPermittedError):
            operator.policy.approve_always(event.id, "git fetch", "repository")
    admin.policy.approve_always(event.id, event.explanation.offers, "repository")
    assert decisions(own, "git fetch --all") == ["allow"]

    assert admin.policy.asking_days(days=1)[0][1:4] == (1, 0, 2)
    assert [each.rule for each in admin.policy.decisions().decisions] == ["command:git fetch"]
