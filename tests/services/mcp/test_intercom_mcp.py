"""agent-intercom's 28 MCP scenarios, by their numbers: `pytest -k mcp_07`.

The agent is an MCP client of `ace-hitl mcp --tools intercom`, and the operator is in Slack.
docs/reference/from-intercom.md says where we do otherwise.
"""

import json
import uuid

import pytest

from support.commands import eventually
from support.intercom import EDIT, NEW, OLD, TYPED, deletion, shared_setup
from support.mcp import allow, finish, serving


@pytest.fixture(scope="module")
def running():
    with shared_setup() as shared, serving(shared.main, "--tools", "intercom") as agent:
        shared.start_bridge()
        yield shared, agent


@pytest.fixture
def session(request):
    return f"agent-{request.node.name.split('_')[2]}"


@pytest.fixture(autouse=True)
def shared(running, session, home):
    shared, agent = running
    agent.meta = {"threadId": session}
    with shared.scenario():
        yield shared
        shared.hitl.sessions.clear(session)


@pytest.fixture
def agent(running):
    return running[1]


@pytest.fixture
def slack(shared):
    return shared.slack


@pytest.fixture
def operator(shared):
    return shared.operator


@pytest.fixture
def main(shared):
    return shared.main


@pytest.fixture
def in_thread(shared, slack, session):
    """Gives the session a thread. The function that it gives waits for a prompt there."""
    shared.main.configure("slack_threads: all\n")

    def prompt(words):
        root = slack.until(lambda: [m for m in slack.messages() if session in m.text])[0]
        return shared.prompt_in(root, words)

    return prompt


def propose(agent, title="Change it", diff=EDIT, file_path="a.txt", **more):
    return agent.start("check_clearance", title=title, diff=diff, file_path=file_path, **more)


def approved(shared, call, title="Change it"):
    shared.operator.click(shared.slack.find(title), "Approve")
    got = finish(call)
    assert got["status"] == "approved"
    return got["request_id"]


def run(agent, line, **more):
    return agent.start("auto_check", tool_name=line, kind="terminal_command", **more)


def caught_up(agent, slack):
    """Returns once the bridge has posted a report that comes after the steps so far."""
    mark = f"Mark {uuid.uuid4().hex}"
    agent.call("broadcast", message=mark, level="error")
    slack.find(mark)


def originals(card):
    uploaded = {name: data for reply in card.replies() for name, data in reply.files.items()}
    return {name: data.decode() for name, data in uploaded.items() if "original" in name}


def offers(slack, rule):
    return [message for message in slack.having(rule) if "Save the rule" in message.buttons]


def test_mcp_01_a_ping_is_acknowledged_and_its_status_listed(agent, slack, session):
    got = agent.call("ping", status_message="Checking the line")
    assert (got["acknowledged"], got["session_id"], got["pending_steering"]) == (True, session, [])
    assert "Checking the line" in slack.owner.ask("sessions").text


def test_mcp_02_broadcasts_arrive_and_look_different(agent, slack):
    looks = set()
    for level in ("info", "warning", "success"):
        got = agent.call("broadcast", message=f"Note {len(looks)}.", level=level)
        assert got["posted"] and got["ts"]
        looks.add(slack.find(f"Note {len(looks)}.").text.replace(f"Note {len(looks)}.", ""))
    assert len(looks) == 3


def test_mcp_03_auto_check_answers_at_once_for_paths(agent, shared, main):
    allow(main, 'paths:\n  write:\n    allow: ["logs/**", "src/**"]\n')
    low = {"file_path": "logs/a.log", "risk_level": "low"}
    got = agent.call("auto_check", tool_name="check_diff", context=low)
    assert got == {"auto_approved": True, "matched_rule": "path:write:logs/**"}
    for risk in ("critical", "unheard-of"):
        context = {"file_path": "src/main.rs", "risk_level": risk}
        got = agent.call("auto_check", tool_name="check_diff", context=context)
        assert (got["auto_approved"], got["matched_rule"]) == (False, None)
    assert not any(row.open for row in shared.hitl.summaries())


def test_mcp_04_an_approved_new_file_is_written_and_has_no_original(agent, shared, slack, main):
    call = propose(agent, "Add a page", "hello\n", "docs/new.txt", risk_level="high")
    card = slack.find("Add a page", "+hello")
    assert {"Approve", "Reject"} <= {*card.buttons}
    assert "⚠️ HIGH RISK" in card.text
    request_id = approved(shared, call, "Add a page")
    shared.settled(card, "approved")
    assert agent.call("check_diff", request_id=request_id) == {
        "status": "applied",
        "files_written": [{"path": "docs/new.txt", "bytes": 6}],
    }
    assert (main.path / "docs/new.txt").read_text() == "hello\n"
    caught_up(agent, slack)
    assert originals(card) == {}


def test_mcp_05_a_rejection_returns_its_reason_and_writes_nothing(agent, shared, operator, main):
    call = propose(agent, "Add a page", "+never\n", "new.txt")
    operator.click(card := shared.slack.find("Add a page"), "reason")
    operator.dialog().submit("Not needed")
    got = finish(call)
    assert (got["status"], got["reason"]) == ("rejected", "Not needed")
    shared.settled(card, "rejected")
    assert agent.call("check_diff", request_id=got["request_id"])["error_code"] == "not_approved"
    assert not (main.path / "new.txt").exists()


def test_mcp_06_transmit_returns_a_decision_and_what_was_typed(agent, shared, slack, operator):
    call = agent.start("transmit", prompt_text="Which colour?")
    operator.click(card := slack.find("Which colour?"), "Refine")
    operator.dialog().submit(TYPED)
    assert finish(call) == {"decision": "refine", "instruction": TYPED}
    shared.settled(card)
    for button in ("Continue", "Stop"):
        call = agent.start("transmit", prompt_text=f"{button} now?", elapsed_seconds=9)
        operator.click(slack.find(f"{button} now?"), button)
        assert finish(call) == {"decision": button.lower()}


def resume_with(operator, card):
    operator.click(card, "Answer")
    return operator.dialog()


def test_mcp_07_standby_resumes_with_what_was_typed(agent, shared, slack, operator):
    call = agent.start("standby", message="Waiting for you.", timeout_seconds=120)
    card = slack.find("Waiting for you.")
    resume_with(operator, card).submit({"Choice": "resume", "Note": TYPED})
    assert finish(call) == {"status": "resumed", "instruction": TYPED}
    shared.settled(card)
    call = agent.start("standby", message="Waiting again.")
    operator.click(slack.find("Waiting again."), "Stop")
    assert finish(call) == {"status": "resumed", "instruction": "stop"}


def test_mcp_08_each_change_of_mode_is_confirmed_and_announced(agent, slack):
    for before, mode in (("hybrid", "local"), ("local", "hybrid"), ("hybrid", "remote")):
        got = agent.call("switch_freq", mode=mode)
        assert got == {"previous_mode": before, "current_mode": mode}
        slack.find(f"now {mode}", f"was {before}")


def test_mcp_09_reboot_returns_a_status_and_tasks(agent):
    assert agent.call("reboot") == {"status": "clean", "pending_tasks": []}


def test_mcp_10_an_approval_is_applied_once(agent, shared, main):
    request_id = approved(shared, propose(agent))
    assert agent.call("check_diff", request_id=request_id)["status"] == "applied"
    got = agent.call("check_diff", request_id=request_id)
    assert (got["status"], got["error_code"]) == ("error", "already_consumed")
    assert (main.path / "a.txt").read_text() == NEW


def test_mcp_11_a_critical_proposal_stands_out_with_its_original(agent, shared, slack, main):
    allow(main, 'paths:\n  write:\n    allow: ["**"]\nmax_risk: high\n')
    call = propose(agent, risk_level="critical")
    card = slack.find("Change it", "-two\n+2")
    assert "🚨 CRITICAL RISK" in card.text
    assert [*slack.until(lambda: originals(card)).values()] == [OLD]
    assert agent.call("check_diff", request_id=approved(shared, call))["status"] == "applied"
    assert (main.path / "a.txt").read_text() == NEW


def test_mcp_12_steering_is_in_the_next_ping_only(agent, shared, operator, session):
    agent.call("ping")
    for other in {each.id for each in shared.hitl.sessions.list()} - {session}:
        shared.hitl.sessions.clear(other)
    assert session in operator.ask("steer Look at <the> logs & more.").text
    assert agent.call("reboot")["pending_tasks"] == []
    assert agent.call("ping")["pending_steering"] == ["Look at <the> logs & more."]
    assert agent.call("ping")["pending_steering"] == []


def test_mcp_13_a_queued_task_is_in_reboot(agent, operator):
    agent.call("ping")
    assert "queued" in operator.ask("task Update the changelog.").text.lower()
    [task] = agent.call("reboot")["pending_tasks"]
    assert list(task) == ["task_id", "message", "source", "created_at"]
    assert task["message"] == "Update the changelog."
    assert operator.id in task["source"]
    assert agent.call("reboot")["pending_tasks"] == []


def test_mcp_14_closing_the_dialog_leaves_the_agent_waiting(agent, shared, slack, operator):
    call = agent.start("standby", message="Waiting for you.", timeout_seconds=120)
    card = slack.find("Waiting for you.")
    resume_with(operator, card).close()
    again = resume_with(operator, card.now())
    assert not call.done()
    again.submit({"Choice": "resume", "Note": "The second time"})
    assert finish(call) == {"status": "resumed", "instruction": "The second time"}


def test_mcp_15_diff_and_original_are_apart_and_rejecting_changes_nothing(agent, slack, main):
    call = propose(agent)
    card = slack.find("Change it", "-two\n+2")
    [(name, text)] = slack.until(lambda: originals(card)).items()
    assert (name.endswith("a.txt"), text) == (True, OLD)
    slack.owner.click(card, "Reject")
    assert finish(call)["status"] == "rejected"
    assert (main.path / "a.txt").read_text() == OLD


def test_mcp_16_declining_the_offer_leaves_the_policy_alone(agent, shared, slack, main):
    policy = allow(main, "allow: [git status]\n")
    request_id = approved(shared, propose(agent, diff="+# Title\n", file_path="offered.txt"))
    assert agent.call("check_diff", request_id=request_id)["status"] == "applied"
    [offer] = slack.until(lambda: offers(slack, "offered.txt"))
    shared.operator.click(offer, "Not now")
    shared.settled(offer)
    assert policy.read_text() == "allow: [git status]\n"


def test_mcp_17_detail_level_holds_back_status_but_no_approval_or_error(agent, shared, slack, main):
    main.configure("detail_level: minimal\n")
    caught_up(agent, slack)
    assert agent.call("broadcast", message="Held back") == {"posted": False, "ts": None}
    assert agent.call("broadcast", message="Broken", level="error")["posted"]
    call = propose(agent, description="All of the reason")
    slack.find("Change it", "All of the reason", "-two\n+2")
    approved(shared, call)
    slack.find("Broken")
    main.configure("detail_level: standard\n")
    caught_up(agent, slack)
    assert agent.call("broadcast", message="Fine")["posted"]
    slack.find("Fine")
    assert not slack.having("Held back")
    main.configure("detail_level: verbose\n")
    allow(main, "allow: [git status]\n")
    assert finish(run(agent, "git status"))["auto_approved"]
    slack.find("git status")


def test_mcp_18_the_audit_log_is_json_lines_with_calls_and_decisions(agent, shared, main, session):
    agent.call("ping")
    request_id = approved(shared, propose(agent))
    # The waiter wakes before the answerer has logged the answer.
    eventually(lambda: any("outcome" in step.details for step in shared.hitl.log(request_id)))
    paths = (main.path / ".git").rglob("*.jsonl")
    log = [json.loads(line) for path in paths for line in path.read_text().splitlines()]
    assert all(entry["at"] and entry["name"] for entry in log)
    calls = [e for e in log if (e["name"], e["id"]) == ("hitl.tool.called", session)]
    assert [entry["details"]["tool"] for entry in calls] == ["ping", "check_clearance"]
    [decision] = [e for e in log if e["id"] == request_id and "outcome" in e["details"]]
    assert (decision["details"]["outcome"], decision["face"]) == ("approved", "slack")
    assert shared.operator.id in decision["by"]


def test_mcp_19_an_agent_that_pings_causes_no_stall_alert(agent, shared, slack, session):
    agent.call("ping")
    before = shared.hitl.sessions.show(session).last_seen_at
    assert agent.call("ping")["stall_detection_enabled"]
    assert shared.hitl.sessions.show(session).last_seen_at > before
    # A silence that is too long does cause one, so the last check can fail.
    shared.strict.run("session", "ping", "--session", "mute")
    slack.find("Stalled", "mute", channel=shared.channels[shared.strict])
    caught_up(agent, slack)
    assert not slack.having("Stalled")


def test_mcp_20_approved_deletions_remove_the_files(agent, shared, main):
    for name in ("left.txt", "over.txt"):
        (main.path / name).write_text("scratch\n")
        call = propose(agent, f"Delete {name}", deletion(name, "scratch"), name)
        request_id = approved(shared, call, f"Delete {name}")
        assert agent.call("check_diff", request_id=request_id)["status"] == "applied"
        assert not (main.path / name).exists()


def test_mcp_21_a_command_is_approved_and_saved_and_then_passes(agent, shared, slack, operator):
    line, policy = "rm -f tests/scratch.txt", allow(shared.main, "")
    call = run(agent, line, context={"risk_level": "low"})
    card = slack.find(line)
    assert any(line in code for code in card.code)
    assert not call.done()
    operator.click(card, "Approve")
    assert finish(call) == {"auto_approved": True, "matched_rule": "operator:approved"}
    [offer] = slack.until(lambda: offers(slack, line))
    operator.click(offer, "Save the rule")
    shared.settled(offer, "saved")
    assert line in policy.read_text()
    got = finish(run(agent, line))
    assert got["auto_approved"]
    assert got["matched_rule"].startswith(f"command:{line}")
    assert not any(row.open for row in shared.hitl.summaries())
    assert not agent.call("auto_check", tool_name="rm -f other.txt")["auto_approved"]

    call = run(agent, line := "for %f in (*.tmp) do DEL %f")
    operator.click(card := slack.find(line), "Approve")
    assert finish(call)["matched_rule"] == "operator:approved"
    shared.settled(card, "approved")
    caught_up(agent, slack)
    assert not offers(slack, "DEL")


def test_mcp_22_a_rejected_command_has_no_offer_and_other_checks_never_block(agent, shared, slack):
    allow(shared.main, "max_risk: high\n")
    call = run(agent, "rm -r backups", context={"risk_level": "high"})
    shared.operator.click(card := slack.find("rm -r backups"), "Reject")
    assert finish(call) == {"auto_approved": False, "matched_rule": None}
    shared.settled(card, "rejected")
    for kind in ({}, {"kind": "file_operation"}):
        assert not agent.call("auto_check", tool_name="rm -r backups", **kind)["auto_approved"]
    caught_up(agent, slack)
    assert [message.ts for message in slack.having("rm -r backups")] == [card.ts]
    assert shared.operator.ephemeral_messages() == []


def test_mcp_23_in_a_thread_a_mention_continues(agent, operator, in_thread):
    call = agent.start("transmit", prompt_text="Go on?")
    operator.mention("continue", in_thread("Go on?"))
    assert finish(call) == {"decision": "continue"}


def test_mcp_24_refine_returns_the_whole_text(agent, operator, in_thread):
    call = agent.start("transmit", prompt_text="Go on?")
    operator.mention(f"Refine {TYPED}", in_thread("Go on?"))
    assert finish(call) == {"decision": "refine", "instruction": TYPED}


def test_mcp_25_resume_ends_a_standby_with_its_text(agent, operator, in_thread):
    call = agent.start("standby", message="Waiting for you.", timeout_seconds=120)
    operator.mention("resume switch to the slow tests", in_thread("Waiting for you."))
    assert finish(call) == {"status": "resumed", "instruction": "switch to the slow tests"}


def test_mcp_26_approve_in_a_thread_lets_the_file_be_written(agent, operator, in_thread, main):
    call = propose(agent, "Add a page", "hello\n", "new.txt")
    operator.mention("approve", in_thread("Add a page"))
    got = finish(call)
    assert got["status"] == "approved"
    assert agent.call("check_diff", request_id=got["request_id"])["status"] == "applied"
    assert (main.path / "new.txt").read_text() == "hello\n"


def test_mcp_27_reject_in_a_thread_returns_the_reason(agent, operator, in_thread, main):
    call = propose(agent, "Add a page", "+never\n", "new.txt")
    operator.mention("reject too risky today", in_thread("Add a page"))
    got = finish(call)
    assert (got["status"], got["reason"]) == ("rejected", "too risky today")
    assert not (main.path / "new.txt").exists()


def test_mcp_28_with_no_thread_an_approval_has_buttons(agent, slack, operator):
    agent.call("broadcast", message="Starting work")
    call = propose(agent, "Add a page", "+# Title\n", "new.txt")
    card = slack.find("Add a page")
    assert (card.thread_ts, {"Approve", "Reject"} <= {*card.buttons}) == (None, True)
    assert "mention" not in card.text.lower()
    operator.click(card, "Reject")
    assert finish(call)["status"] == "rejected"
