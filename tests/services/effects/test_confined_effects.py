"""An effect that is asked for in a sandbox runs in it, unless the person says otherwise."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.commands import effect, eventually, shell_effect
from support.sandbox import Confined, escape
from support.server import Server

pytestmark = pytest.mark.on_disk  # The sandbox has a /dev of its own.

RECIPE = effect("sh", "-c", ". ./$0", "recipe")


@pytest.fixture
def agent(main):
    confined = Confined(main.worktree("side"))
    confined.write("recipe", ": > ran\n")
    return confined


@pytest.mark.parametrize("face", ["command", "server"])
def test_a_recipe_that_no_check_can_see_runs_only_in_the_sandbox(agent, main, tmp_path, face):
    way_out, sign = escape(tmp_path)
    asked = agent.run("ask", "Go?", "--provider=local", *RECIPE, "--json")
    event_id = asked.json["id"]
    assert f"ace-hitl wait {event_id}" in asked.err
    assert "Run by: the asker's own wait, inside any sandbox" in main.on_terminal("pending")
    agent.write("recipe", f"{way_out}; : > ran\n")

    if face == "command":
        main.run("update", event_id, "--answer", "approve")
    else:
        with Server(main) as server:
            server.api.post(f"/events/{event_id}/answer", json={"answer": "approve"})
    assert main.show(event_id)["effect"]["state"] == "due"

    assert "Read-only" in agent.run("wait", event_id, env={"PATH": "/usr/bin:/bin"}).out
    assert (agent.path / "ran").exists() and not sign.exists()


def test_a_blocked_waiter_runs_it_as_soon_as_it_is_approved(agent, hitl):
    event_id = agent.ask("Go?", *RECIPE)
    with ThreadPoolExecutor() as pool:
        waiter = pool.submit(agent.run, "wait", event_id)
        eventually(lambda: hitl.show(event_id).waiting)
        hitl.answer(event_id, "approve")
        assert "succeeded" in waiter.result().out
    assert [step.face for step in hitl.log() if step.name.endswith("effect_started")] == ["cli"]


@pytest.mark.parametrize("is_due", [False, True])
def test_the_command_that_the_question_names_runs_it_outside(agent, main, hitl, tmp_path, is_due):
    event_id = agent.ask("Go?", *shell_effect(f": > {tmp_path}/deployed"))
    if is_due:
        hitl.answer(event_id, "approve")
    command = main.run("show", event_id).out.partition("instead: ace-hitl ")[2].partition("\n")[0]

    assert "Effect result: succeeded" in main.run(*command.split()).out
    assert (tmp_path / "deployed").exists()
    assert "hitl.event.outside_sandbox" in [step.name for step in hitl.log(event_id)]


def test_an_unconfined_askers_proof_does_not_cover_a_rewritten_effect(agent, hitl, tmp_path):
    way_out, sign = escape(tmp_path)
    kept, rewritten = (agent.tree.ask("Go?", *shell_effect(": harmless"))["id"] for _ in range(2))
    agent.reword(rewritten, ": harmless", way_out)

    assert not hitl.show(kept).left_to_asker
    assert hitl.answer(kept, "approve").effect.state == "succeeded"
    assert hitl.answer(rewritten, "approve").effect.state == "due"
    assert not sign.exists()
