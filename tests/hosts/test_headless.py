"""Each real host, run with one prompt after `init --agent`. The test plays model and operator."""

import pytest

from ace_hitl.hook_cache import has_listener

from hosts.mock_model import Call
from hosts.real_host import processes_in, the_question, until
from support.commands import script
from support.policy import write_policy

pytestmark = pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
SKILL = "as-hitl"


def test_messages_reach_the_model_and_its_last_words_are_the_reply(host, main, hitl):
    host.plug_in()
    run, model = host.headless(), host.model
    assert SKILL in model.next_request().text
    [session] = hitl.sessions.list()
    assert session.worktree == str(host.tree.path)

    main.run("tell", session.id, "Use the blue paint")
    assert "Use the blue paint" in model.does(host.shell("true"))
    main.run("tell", session.id, "Then wash the brush")
    news = model.does("It is blue")
    assert "Then wash the brush" in news and "blue paint" not in news
    if host.name == "codex":
        # The waiter must neither hold up the exit nor outlive it.
        until(lambda: has_listener(str(host.tree.path), session.id))
    model.play("It is clean")

    assert host.session_in(run.finish()) == session.id
    assert [(m.text, m.kind) for m in hitl.sessions.messages(session.id)] == [
        ("Use the blue paint", "instruction"),
        ("Then wash the brush", "instruction"),
        ("It is blue", "reply"),
        # Gemini gives a hook all that it has said since the prompt.
        ("It is blue\n" * (host.name == "gemini") + "It is clean", "reply"),
    ]
    until(lambda: not processes_in(host.tree), lambda: processes_in(host.tree))


@pytest.mark.parametrize("place", ["main", "linked"])
def test_a_tool_and_a_command_ask_as_the_hosts_session(host, main, hitl):
    host.plug_in()
    host.allow_our_command()
    run, model = host.headless(*host.awaiting_servers), host.model
    assert "check_command" in model.next_request().text

    model.play(host.tool("ask", question="Which colour?"))
    by_tool = the_question(hitl)
    main.run("update", by_tool.id, "--answer", "Deep purple")
    assert "Deep purple" in model.next_request().news

    said = model.does(host.shell("ace-hitl ask 'Which brush?'"))
    assert hitl.pending(scope="all"), said
    [by_command] = hitl.pending(scope="all")
    main.run("update", by_command.id, "--answer", "The wide one")
    news = model.does("I will wait")
    assert "The wide one" in news and "Deep purple" not in news
    model.play("Done")

    assert by_tool.session == by_command.session == host.session_in(run.finish())
    assert by_tool.worktree == by_command.worktree == str(host.tree.path)


def test_an_approval_comes_only_from_a_person_or_a_rule(host, main, hitl):
    host.plug_in("--approvals")
    paths = "paths: {write: {allow: ['**'], deny: [denied]}}"
    write_policy(main.path, f"allow: [touch allowed]\ndeny: [touch denied]\n{paths}")
    run, model = host.headless(), host.model
    model.next_request()

    # Codex prompts only to leave its sandbox.
    model.does((host.shell if host.name == "codex" else host.guarded)("touch allowed"))
    assert "policy denies" in model.does(host.guarded("touch denied"))

    if host.name == "claude":
        watch = {"command": "touch denied", "description": "Watch", "timeout_ms": 1000}
        assert "policy denies" in model.does(Call("Monitor", watch))
    if host.name == "gemini":
        write = {"file_path": "@d%65nied", "content": "text"}
        assert "policy denies" in model.does(Call("write_file", write))

    model.play(host.guarded("touch approved"))
    event = the_question(hitl)
    assert event.action.command == "touch approved"
    main.run("update", event.id, "--answer", "approve")
    model.next_request()

    model.play(host.guarded("touch rejected"))
    main.run("update", the_question(hitl).id, "--answer", "no, use staging")
    assert "use staging" in model.next_request().news

    model.play("Done")
    assert host.session_in(run.finish()) == event.session
    assert made(host) == {"allowed", "approved"}


def test_no_rule_lets_it_leave_the_sandbox_or_remove_a_file(host, main, hitl):
    host.plug_in("--approvals")
    write_policy(main.path, "allow: [touch, rm]\npaths: {write: {allow: ['**']}}")
    (kept := host.tree.path / "kept").write_text("text\n")
    run = host.headless(*("--sandbox", "read-only") * (host.name == "codex"))
    model = host.model
    model.next_request()

    def title(call):
        model.play(call)
        event = the_question(hitl)
        hitl.answer(event.id, "reject")
        model.next_request()
        return event.title

    assert title(host.unsandboxed("touch outside")) == "Run outside the sandbox: touch outside"
    if host.name == "claude":
        model.does(Call("Read", {"file_path": str(kept)}))
    assert title(host.emptying(kept)) == "Delete, rename or empty kept"
    if host.name == "codex":
        elsewhere = host.patch("*** Add File: notes\n+text", after=f"cd {host.home} && ")
        assert title(elsewhere) == "Leave the sandbox: apply_patch notes"
        # Codex prompts for these too, and they ask for nothing more.
        model.does(host.patch("*** Add File: notes\n+text"))
        model.does(host.shell("rm -f absent"))
        assert [step.name for step in hitl.log()].count("hitl.policy.allowed") == 2
        (host.tree.path / "notes").unlink()
    model.play("Done")
    run.finish()
    assert made(host) == {"kept"} and kept.read_text() == "text\n"


def test_an_unanswered_prompt_runs_nothing(host, hitl):
    host.plug_in("--approvals", "--timeout", "1s")
    run, model = host.headless(), host.model
    model.next_request()
    model.does(host.guarded("touch unanswered"))
    model.play("Done")
    run.finish()

    assert made(host) == set()
    assert [row.status for row in hitl.summaries(scope="all")] == ["cancelled"]


def test_after_undo_nothing_of_ours_runs(host, main, bin_dir):
    host.plug_in("--approvals")
    main.run("init", "--agent", host.name, "--undo")
    (bin_dir / "ace-hitl").unlink()
    script(bin_dir / "ace-hitl", f'echo "$@" >> {host.home}/ran')
    run, model = host.headless(), host.model
    text = model.next_request().text
    assert SKILL not in text and "check_command" not in text
    model.does(host.guarded("touch anything"))
    model.play("Done")
    run.finish()
    assert not (host.home / "ran").exists()


def made(host):
    return {path.name for path in host.tree.path.glob("[!.]*")}
