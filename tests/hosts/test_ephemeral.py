"""The real Codex CLI, when it keeps no transcript."""

import pytest

from hosts.real_host import the_question
from support.policy import write_policy


@pytest.mark.parametrize("name", ["codex"])
def test_with_no_transcript_no_rule_lets_it_leave_the_sandbox(host, main, hitl):
    host.plug_in("--approvals")
    write_policy(main.path, "allow: [touch]")
    run, model = host.headless("--ephemeral"), host.model
    model.next_request()
    model.play(host.unsandboxed("touch outside"))
    event = the_question(hitl)
    assert "keeps no transcript" in event.context
    hitl.answer(event.id, "reject")
    model.next_request()
    model.play("Done")
    run.finish()
    assert not (host.tree.path / "outside").exists()
