"""The tools of a person's own assistant."""

import json

from support.commands import effect, eventually, rewrite
from support.mcp import new_file, serving

OPERATOR = ("--tools", "operator")


def test_gates_are_listed_whole_and_answered_as_listed(main, hitl):
    side = main.worktree("side")
    tagging = side.ask("Tag it?", *effect("touch", "tagged"))
    change = hitl.propose(new_file("a.txt", "one"), risk="high")
    secret = hitl.ask("The token?", secret=True, provider="local")
    reworded = hitl.ask("Which name?", provider="local")
    with serving(side, *OPERATOR, name="desk") as assistant:
        assert list(assistant.tools()) == ["list_pending_human_gates", "respond_human_gate"]
        approve = {"requestId": tagging["id"], "choiceId": "approve"}
        assert "has not been listed" in assistant.error("respond_human_gate", **approve)

        gates = assistant.call("list_pending_human_gates")["gates"]
        assert [(g["requestId"], g["digest"]) for g in gates] == [
            (event.id, event.digest) for event in hitl.list()
        ]
        assert any("touch tagged" in line for line in gates[0]["terms"])
        assert "Risk: HIGH" in gates[1]["terms"]
        assert gates[1]["diff"] == hitl.diff(change.id)
        assert gates[2]["takesSecret"]

        assert "no choice" in assistant.error("respond_human_gate", **approve | {"choiceId": "x"})
        assert "[changed]" in assistant.error("respond_human_gate", **approve, digest="0" * 32)
        got = assistant.call("respond_human_gate", **approve, responder="Ana")
        assert (got["status"], got["responder"]) == ("responded", "mcp:desk for Ana")
        assert side.json("wait", tagging["id"])["answered_via"] == "mcp:desk for Ana"
        assert (side.path / "tagged").exists()
        late = assistant.error("respond_human_gate", **approve | {"choiceId": "reject"})
        assert "[already_answered]" in late

        refusal = assistant.error("respond_human_gate", requestId=secret.id, text="hunter2")
        assert "hunter2" not in refusal
        assert hitl.show(secret.id).open
        got = assistant.call("respond_human_gate", requestId=secret.id, choiceId="reject")
        assert (got["outcome"], got["responder"]) == ("rejected", "mcp:desk")

        rewrite(reworded.path, "Which name?", "Which victim?")
        assert "[changed]" in assistant.error("respond_human_gate", requestId=reworded.id, text="A")
        assert "[not_found]" in assistant.error("respond_human_gate", requestId="../x", text="A")
    assert hitl.sessions.list() == []


def test_a_drill_gate_is_answered_and_its_report_names_the_responder(main):
    gate = {
        "name": "Look",
        "instructions": "Look at it.",
        "choices": [{"id": "seen", "label": "Seen"}],
        "inputs": [{"id": "note", "label": "Note", "required": True, "sensitive": False}],
    }
    (main.path / "drill.json").write_text(json.dumps({"gates": [gate]}))
    options = ("--script", "drill.json", "--report", "report.json")
    drill = main.start("drill", "run", *options, "--", "sleep", "600")
    with serving(main, *OPERATOR, mode="legacy") as assistant:
        [listed] = eventually(lambda: assistant.call("list_pending_human_gates")["gates"])
        seen = {"requestId": listed["requestId"], "choiceId": "seen", "responder": "Ana"}
        assert "note" in assistant.error("respond_human_gate", **seen)
        assistant.call("respond_human_gate", **seen, inputs=[{"id": "note", "value": "012"}])
    drill.finish()
    report = (main.path / "report.json").read_text()
    assert "mcp:test-host for Ana" in report
    assert '"012"' in report
