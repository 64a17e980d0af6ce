"""What an agent in bubblewrap could not back up follows with the next command that can."""

import pytest

from support.commands import shell_effect
from support.hooks import Host
from support.sandbox import Confined

pytestmark = pytest.mark.on_disk  # The sandbox has a /dev of its own.


@pytest.fixture
def agent(main):
    return Confined(main.worktree("side"))


@pytest.mark.parametrize("follower", ["hook", "list"])
def test_its_steps_outlive_its_worktree(main, hitl, agent, follower):
    host = Host(agent.tree)
    for event in ("SessionStart", "PostToolUse"):  # From here on the hook takes its fast path.
        host(event)
    event_id = agent.ask("Which one?")
    agent.run("report", "Half done")
    host("PostToolUse") if follower == "hook" else main.run("list")
    main.git("worktree", "remove", agent.path)

    assert hitl.show(event_id).worktree_gone
    assert [report.text for report in hitl.sessions.reports()] == ["Half done"]


def test_it_restores_its_own_store(hitl, agent):
    event_id = agent.ask("Which one?")
    hitl.answer(event_id, "This")
    agent.shell("git clean -xdfq")

    assert agent.run("consume", event_id).json["answer"] == "This"
    assert hitl.show(event_id).consumed_at


def test_an_effect_that_it_ran_and_cleaned_away_does_not_run_again(hitl, agent):
    event_id = agent.ask("Run?", *shell_effect("printf x >> runs"))
    hitl.answer(event_id, "approve")
    agent.run("wait", event_id)
    agent.shell("git clean -xdfq .ace-local")

    agent.run("wait", event_id, code=8)
    assert [event.effect.state for event in hitl.duty().escalated] == ["unknown"]
    assert (agent.path / "runs").read_text() == "x"
