"""The web inbox of a team server, in a real Chromium."""

from ace_hitl import Effect

from support.browser import Profiles, browser, expect, needs_chromium  # noqa: F401
from support.server import code_of

# ruff: noqa: F811
pytestmark = needs_chromium


def test_an_operator_sees_who_may_answer_and_where_the_effect_runs(browser, team):
    agent, token = team.machine("builder"), team.token("on-call", "operator")
    event = agent.hitl().ask("Tag it?", effect=Effect(("touch", "ran")), approvers=["on-call"])
    profiles = Profiles(browser, team.server, f"{team.server.sign_in}?token={token}")
    inbox = profiles.open()

    expect(inbox.content).to_contain_text("Only these may answer: on-call")
    expect(inbox.content.locator(".terms")).to_contain_text("runs on the asker's machine")
    inbox.send("a", when="Approve")
    assert agent.json("wait", event.id)["answered_by"] == "on-call"
    expect(inbox.receipt).to_contain_text("Effect succeeded")
    assert (agent.path / "ran").exists()

    refused = team.server.signed_in(token).post("/api/v1/sessions", json={"prompt": "Go"})
    assert code_of(refused) == (501, "unsupported_operation")
    inbox.page.context.close()
    assert profiles.faults == []
