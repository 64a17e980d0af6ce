"""`drill selftest`: its order, its verdicts and its clean-up, with an operator in a shell."""

import fcntl
import json
import re
import signal
import sys
from pathlib import Path

import pexpect
import pytest

from ace_hitl import Hitl

from support.acp import SCRIPTED, agents  # noqa: F401
from support.commands import COMMAND, TIMEOUT_S, script
from support.notifications import configure_user, webhook
from support.policy import write_policy
from support.selftest import Selftest, all_pass, code_in, statuses
from support.terminal import spawn

# ruff: noqa: F811


def test_an_operator_who_does_as_told_passes_and_nothing_is_left(main, hitl, bin_dir):
    editor = script(bin_dir / "editor", 'printf "%s\\n" "$TYPED" >> "$1"')
    main.configure("detail_level: minimal\n")
    write_policy(main.path, "paths:\n  write:\n    allow: ['**']\n")
    hitl.sessions.tell(None, "For the next real agent")
    before = main.git("status", "--porcelain")
    test = Selftest(main, "--face", "CLI, editor,web,slack,hooks", env={"EDITOR": str(editor)})

    ready = test.ready()
    assert "12 steps, for: cli, editor" in ready.text
    assert "In place of ID" in hitl.content(ready.id) and "ID" not in ready.text
    for step in test.steps():
        if "editor:" in step.title:
            assert f"ace-hitl edit {step.id}" in step.text
            main.run("edit", step.id, env={"EDITOR": str(editor), "TYPED": "\n".join(step.lines)})
        elif step.scenario == "report":
            code = code_in(main.run("reports").out, step, "on the command line")
            assert code not in step.text + hitl.content(step.id)
            test.run_as_told(step, CODE=code)
        else:
            assert step.scenario != "steer" or hitl.sessions.show(step.session).hears == "now"
            test.run_as_told(step)
    result = test.finish()

    assert statuses(result, "cli") == all_pass()
    assert statuses(result, "editor") == all_pass("steer", "report")
    assert [e.action.risk for e in hitl.list(folder="archive") if e.action][:2] == [
        "low",
        "critical",
    ]
    assert result["counts"] == {"pass": 15, "fail": 0, "skip": 3}
    assert result["by_name"]["web all"] == ("skip", "Not set up. `ace-hitl serve` has never run.")
    table, saved = (Path(path).read_text() for path in result["files"])
    assert re.search(r"\| editor +\| proposal +\| pass +\|", table)
    assert json.loads(saved)["rows"] == result["rows"]
    posted = hitl.sessions.reports()[-1]
    assert posted.announced and "PASS  cli: steer" in posted.text and result["posted"]
    assert [task.text for task in hitl.sessions.tasks()] == ["For the next real agent"]
    assert (main.git("status", "--porcelain"), hitl.doctor()) == (before, [])
    assert set(hitl.counts()) <= {"next", "archive"}


@pytest.mark.parametrize("steer", [("skip", "skipped it"), ("fail", "sent it, and not a person")])
def test_each_wrong_answer_fails_its_step_and_skips_only_what_depends_on_it(main, steer):
    agent = {"ACE_SESSION_ID": "agent", "EDITOR": "true"}
    main.configure("allow_self_answer: true")  # Even so, the test wants a person.
    test = Selftest(main, "--face", "cli,editor,inbox", env=agent)
    cli, editor, inbox = (Hitl(main.path, face=face) for face in ("cli", "editor", "inbox"))
    test.ready()

    cli.answer(test.next().id, "Something else")
    inbox.answer(test.next().id, "approve")
    cli.answer(test.next().id, "reject for my own reason")
    cli.answer(test.next().id, choices="ship", inputs={"ticket": "x", "count": 1})
    inbox.sessions.tell((step := test.next()).session, re.search("'(.*)'", step.lines[0])[1])
    editor.cancel(test.next().id, reason="No editor today")
    Hitl(main.path, face="inbox", session="agent").answer((step := test.next()).id, step.lines[0])
    inbox.answer(test.next().id, "approve")
    inbox.answer(test.next().id, "approve")
    inbox.answer(test.next().id, choices="hold", inputs={"ticket": "x", "count": 1})
    inbox.answer(test.next().id, "reject")
    if steer[0] == "skip":
        inbox.answer(test.next().id, "skip")
    else:
        Hitl(main.path, face="inbox", session="agent").sessions.tell(test.next().session, "Mine")
    result = test.finish(1)

    expected = {
        "cli text": ("fail", "The answer was 'Something else', not"),
        "cli approve": ("fail", "It came by inbox"),
        "cli reject": ("fail", "The reason was 'for my own reason'"),
        "cli form": ("fail", "The form was {'ticket': 'x'"),
        "cli proposal": ("skip", "depends on 'approve'"),
        "cli steer": ("fail", "It came by inbox"),
        "cli report": ("skip", "depends on 'text'"),
        "editor text": ("skip", "No editor today"),
        "editor approve": ("skip", "depends on 'text'"),
        "inbox text": ("fail", "not a person"),
        "inbox approve": ("pass", "via inbox"),
        "inbox reject": ("fail", "The outcome was 'approved'"),
        "inbox form": ("fail", "The choice was 'hold'"),
        "inbox proposal": ("fail", "The outcome was 'rejected'"),
        "inbox steer": steer,
    }
    for name, (status, words) in expected.items():
        assert result["by_name"][name][0] == status and words in result["by_name"][name][1], name
    assert (result["status"], cli.sessions.reports()[-1].level) == ("failed", "error")


def test_silence_fails_a_face_and_a_post_that_fails_loses_no_table(main, tmp_path):
    test = Selftest(main, "--face", "cli", "--timeout", "0.1", "--save-in", tmp_path / "a/b")
    step = test.next()
    (main.store / ".mail").mkdir(exist_ok=True)
    (main.store / ".mail/reports").touch()
    test.hitl.answer(step.id, "reject not yet")
    assert "asked again" in test.ready().title
    assert test.next().scenario == "text"
    result = test.finish(1)

    assert result["by_name"]["cli text"] == ("fail", "No answer came in time.")
    assert [*statuses(result, "cli").values()] == ["fail", *["skip"] * 6]
    assert not result["posted"]
    assert sorted(map(str, (tmp_path / "a/b").iterdir())) == sorted(result["files"])


def test_a_post_that_hangs_is_left_behind(main, hitl):
    hitl.sessions.report("Makes the mailbox")
    with (main.store / ".mail/reports/.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = Selftest(main, "--face", "hooks").finish(1)
    assert (result["posted"], len(result["files"])) == (False, 2)


def test_readiness_is_asked_twice_and_no_more(main):
    test = Selftest(main, "--face", "cli", "--ready-timeout", "0.1")
    assert [step.scenario for step in test.steps()] == [
        "are you ready",
        "are you ready, asked again",
    ]
    result = test.finish(5)
    assert (result["status"], {*statuses(result, "cli").values()}) == ("not_ready", {"skip"})


def test_a_failed_health_check_asks_nobody(main, bin_dir):
    (bin_dir / "touch").unlink()
    script(bin_dir / "touch", "exit 3")
    result = Selftest(main, "--face", "cli").finish(1)
    assert statuses(result, "selftest") == {
        "health": "fail",
        "readiness": "skip",
        "clean-up": "pass",
    }
    assert result["by_name"]["cli text"] == ("skip", "The health check did not pass.")


def test_bad_options_and_nothing_to_test_are_no_pass(main, hitl):
    assert "Allowed: cli, editor" in main.run("drill", "selftest", "--face", "fax", code=2).err
    assert "has: none" in main.run("drill", "selftest", "--agent", "x", code=3).err
    assert hitl.list(folder="all") == []
    assert Selftest(main, "--face", "agent").finish(1)["status"] == "nothing_tested"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cleans_up_and_still_gives_the_table(main, number):
    test = Selftest(main, "--face", "cli")
    test.ready()
    for step in test.steps():
        if step.scenario == ("steer" if number == signal.SIGTERM else "text"):
            break
        if step.scenario == "text":
            test.hitl.answer(step.id, "Anything")
        else:
            test.hitl.cancel(step.id)
    test.running.process.send_signal(number)
    result = test.finish(130)

    assert result["by_name"]["cli report"] == ("skip", f"Interrupted ({number.name}).")
    assert test.hitl.show(step.id).cancel_reason == "The self-test has ended."


def test_at_a_terminal_readiness_is_answered_there(main, hitl):
    command = f"{COMMAND} drill selftest --interface cli"
    with spawn(command, cwd=main.path, timeout=TIMEOUT_S, encoding="utf-8") as terminal:
        terminal.expect("(?s)Are you ready.*Choice: ")
        terminal.sendline("approve")
        terminal.expect("1 of 7, cli: text")
        terminal.sendintr()
        terminal.expect(r"(?s)# Self-test: interrupted.*via drill.*Saved: ")
        terminal.expect(pexpect.EOF)
    assert (terminal.exitstatus, hitl.pending()) == (130, [])


def test_an_agents_terminal_cannot_say_that_the_operator_is_ready(main, hitl):
    command = f"env ACE_SESSION_ID=agent {COMMAND} drill selftest --interface cli"
    with spawn(command, cwd=main.path, timeout=TIMEOUT_S, encoding="utf-8") as terminal:
        terminal.expect("(?s)Are you ready.*Choice: ")
        terminal.sendline("approve")
        terminal.expect("(?s)a terminal of your own.*--answer approve")
        hitl.answer(hitl.pending()[0].id, "approve")
        terminal.expect("1 of 7, cli: text")
        terminal.sendintr()
        terminal.expect(pexpect.EOF)


def test_a_terminal_that_closes_at_the_prompt_fails_no_step(main, hitl):
    command = f"{COMMAND} drill selftest --interface cli"
    with spawn(command, cwd=main.path, timeout=TIMEOUT_S, encoding="utf-8") as terminal:
        terminal.expect("Choice: ")
        terminal.ptyproc.fileobj.close()
        terminal.wait()
    assert "interrupted (2 pass, 0 fail" in hitl.sessions.reports()[-1].text


def test_alerts_an_agent_and_its_set_up_with_a_target_that_hangs(main, hitl, agents, bin_dir):
    hitl.plug_in("claude")
    (bin_dir / "ace-hitl").symlink_to(COMMAND)
    with webhook() as server:
        agents.add_settings(f"notify: ['{server.url('slow')}', '{server.url('b')}']")
        server.let_go.set()
        test = Selftest(main, "--face", "notifications,agent,hooks")
        test.ready()
        step = test.next()
        server.let_go.clear()
        codes = [re.search(r"code is (\d+)", str(server.got(path)))[1] for path in ("slow", "b")]
        assert codes[0] != codes[1] and codes[0] not in hitl.content(step.id)
        test.run_as_told(step, **{f"code{n}=CODE": f"code{n}={codes[n - 1]}" for n in (1, 2)})
        result = test.finish()

    assert statuses(result, "notifications") == {"alert": "pass", "approve": "skip"}
    assert statuses(result, "agent") == {"start": "pass", "steer": "pass", "stop": "pass"}
    assert len(agents.prompts()) == 2
    assert result["by_name"]["hooks set-up"][1] == "claude: hooks installed, MCP server installed."


def test_a_broken_target_agent_and_set_up_each_fail_with_the_cause(main, hitl, agents):
    hitl.plug_in("codex")
    with webhook() as server:
        server.broken.add("a")
        agents.add_settings(f"notify: {server.url('a')}\nslack_channel: general")
        test = Selftest(main, "--face", "slack,notifications,agent,hooks", "--agent", "locked")
        test.ready()
        rows = test.finish(1)["by_name"]

    causes = {
        "slack all": "a channel's id",
        "notifications alert": "500",
        "agent start": "Authentication required",
        "hooks set-up": "not on the PATH",
    }
    for name, cause in causes.items():
        assert rows[name][0] == "fail" and cause in rows[name][1], rows[name]
    assert rows["agent stop"] == ("skip", "It depends on 'start', which did not pass.")


@pytest.mark.parametrize(
    ("order", "cause"), [("!run ls", "It said: rejected: ls"), ("!fail No credit", "No credit")]
)
def test_an_agent_that_ends_its_turn_without_the_number_fails_then(main, tmp_path, order, cause):
    """Its prompts are rewritten on their way in, since the scripted agent would echo them."""
    rewrite = f's/This is a self-test[^"]*/{order}/'
    agent = f"sed -u '{rewrite}' | {sys.executable} -I -S {SCRIPTED} {tmp_path / 'log'}"
    configure_user(
        json.dumps({"agents": {"wayward": ["env", "PATH=/usr/bin:/bin", "sh", "-c", agent]}})
    )
    test = Selftest(main, "--face", "agent")
    test.ready()
    for question in test.steps():
        test.run_as_told(question)
    status, detail = test.finish(1)["by_name"]["agent start"]
    assert status == "fail" and cause in detail


def test_slack_with_no_bridge_fails_at_once(main):
    configure_user("slack_channel: C0MAIN\nslack_users: [U0OWNER]\n")
    test = Selftest(main, "--face", "slack")
    test.ready()
    rows = test.finish(1)["by_name"]
    assert rows["slack check"][0] == "fail" and "ace-hitl slack" in rows["slack check"][1]
    assert rows["slack text"] == ("skip", "It depends on 'check', which did not pass.")
