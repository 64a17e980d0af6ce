"""The real Gemini CLI as a managed session, over ACP."""

import json

import pytest

from hosts.mock_model import Call
from hosts.real_host import the_question, until
from support.policy import write_policy


@pytest.mark.parametrize("name", ["gemini"])
def test_it_asks_permission_uses_our_tools_and_is_told_when_idle(host, main, hitl):
    main.configure(f"agents: {json.dumps({'gemini': ['gemini', '--acp']})}\nstartup_timeout: 2m")
    write_policy(
        main.path, "allow: [touch ruled, make]\npaths: {write: {allow: [notes.md, Makefile]}}"
    )
    host.trust()
    session = host.tree.json("session", "start", "Begin", "--no-wait", env=host.env)["id"]
    try:
        model = host.model
        assert "Begin" in model.next_request().news
        model.play(host.shell("touch made"))
        asked = the_question(hitl)
        assert asked.action.command == "touch made"
        hitl.answer(asked.id, "approve")
        model.next_request()
        assert (host.tree.path / "made").exists()
        model.does(host.shell("touch ruled"))
        assert (host.tree.path / "ruled").exists()

        model.play(host.unsandboxed("touch ruled"))
        asked = the_question(hitl)
        assert asked.title == "Run outside the sandbox: touch ruled"
        hitl.answer(asked.id, "reject")
        model.next_request()

        # Its own warning about a new build file hides the request for more.
        model.does(Call("write_file", {"file_path": "Makefile", "content": "all:\n"}))
        model.play(host.unsandboxed("make all"))
        asked = the_question(hitl)
        assert asked.title == "Run outside the sandbox: make all"
        hitl.answer(asked.id, "reject")
        model.next_request()

        model.does(Call("write_file", {"file_path": "notes.md", "content": "by rule\n"}))
        assert (host.tree.path / "notes.md").read_text() == "by rule\n"

        model.play(host.emptying(host.tree.path / "notes.md"))
        asked = the_question(hitl)
        assert asked.action.deletes == (str(host.tree.path / "notes.md"),)
        hitl.answer(asked.id, "reject")
        model.next_request()

        model.play(Call("write_file", {"file_path": "other.md", "content": "refused\n"}))
        asked = the_question(hitl)
        assert "+refused" in asked.context
        hitl.answer(asked.id, "reject")
        model.next_request()
        assert not (host.tree.path / "other.md").exists()

        model.does(host.tool("report", text="Halfway"))
        assert [(r.sender, r.text) for r in hitl.sessions.reports()] == [(session, "Halfway")]
        model.play("All done.")
        until(lambda: hitl.sessions.show(session).status == "idle")
        assert hitl.sessions.messages(session)[-1].text == "All done."
        hitl.sessions.tell(session, "One more thing")
        assert "One more thing" in model.next_request().news
    finally:
        assert hitl.sessions.stop(session).status == "stopped"
