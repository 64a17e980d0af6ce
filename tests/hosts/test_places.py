"""Real hosts whose agent, or one command, works away from where the host started."""

from pathlib import Path

import pytest

from hosts.mock_model import Call
from hosts.real_host import the_question
from support.policy import write_policy


@pytest.mark.parametrize(("name", "place"), [("claude", "main")])
def test_claude_is_followed_into_a_worktree_that_it_enters(host, main, hitl):
    host.plug_in("--approvals")
    write_policy(main.path, "paths: {write: {deny: [locked]}}")
    run, model = host.headless("--permission-mode", "default"), host.model
    entered = main.path / ".claude/worktrees/fix"
    model.next_request()
    model.does(Call("EnterWorktree", {"name": "fix"}))

    write = Call("Write", {"file_path": str(entered / "locked"), "content": "text"})
    assert "policy denies" in model.does(write)

    def asked(call, answer):
        model.play(call)
        event = the_question(hitl)
        hitl.answer(event.id, answer)
        model.next_request()
        return event

    by_tool = asked(host.tool("ask", question="Which colour?"), "Blue")
    assert (by_tool.worktree, by_tool.branch) == (str(entered), "worktree-fix")

    task = {"description": "Mend the lint", "prompt": "Go", "run_in_background": False}
    model.does(Call("Agent", task | {"subagent_type": "general-purpose", "isolation": "worktree"}))
    by_subagent = asked(host.guarded("touch approved"), "approve")
    assert by_subagent.branch.startswith("worktree-agent-")
    assert Path(by_subagent.worktree, "approved").exists()
    assert asked(host.tool("ask", question="Which rule?"), "All").branch == by_subagent.branch
    assert 'subagent "Mend the lint" (general-purpose' in by_subagent.context
    model.does("Mended")

    model.does(Call("ExitWorktree", {"action": "keep"}))
    assert asked(host.tool("ask", question="Which brush?"), "Wide").branch == "main"
    model.play("Done")
    run.finish()


@pytest.mark.parametrize("name", ["codex"])
def test_a_command_of_codexs_is_judged_in_its_workdir(host, main, hitl):
    host.plug_in("--approvals")
    policy = "allow: [{exact: rm -f absent}]\ndeny: [rm -r]\npaths: {write: {deny: [docs/locked]}}"
    write_policy(main.path, policy)
    docs = host.tree.below("docs").path
    run, model = host.headless("--sandbox", "read-only"), host.model
    model.next_request()

    def within(folder, call):
        return call._replace(arguments=call.arguments | {"workdir": str(folder)})

    for folder in (docs, host.home):
        model.play(within(folder, host.shell("rm -f absent")))
        event = the_question(hitl)
        assert (event.action.cwd, event.worktree) == (str(folder), str(host.tree.path))
        hitl.answer(event.id, "reject")
        model.next_request()
    assert "policy denies" in model.does(within(host.home, host.guarded("rm -r absent")))
    assert "policy denies" in model.does(within("docs", host.patch("*** Add File: locked\n+text")))

    model.play(within("docs", host.patch("*** Add File: notes\n+text")))
    hitl.answer(the_question(hitl).id, "approve")
    model.next_request()
    assert (docs / "notes").exists()

    model.play(Call("spawn_agent", {"message": "Mend the lint"}, namespace="multi_agent_v1"))
    model.request_with("Mend the lint")
    model.play(host.shell("rm -f other"))
    event = the_question(hitl)
    assert event.title == "Run: rm -f other" and 'Asked by the subagent "' in event.context
    run.end()
