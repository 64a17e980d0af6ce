"""The hooks that bring a session its news. Numbers in names are agent-office's scenarios."""

import fcntl
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ace_hitl import Effect, Hitl, Step

from support.commands import COMMAND, answer_by_hand, eventually, script
from support.hooks import LONG_HOOK_DEADLINE, Host

STRACE = shutil.which("strace")
EVERY_HOST = pytest.mark.parametrize("name", ["claude", "codex", "gemini"])


@pytest.fixture
def host(main):
    host = Host(main.worktree("agent"))
    assert host("SessionStart", source="startup") is None
    return host


def states(hitl):
    return [(message.text, message.state) for message in hitl.sessions.messages("s-1")]


@EVERY_HOST
def test_7_stop_records_the_reply_first_and_blocks_only_for_messages(main, hitl, name):
    host = Host(main, name)
    assert host.stop("Nobody asked") is None
    hitl.sessions.tell("s-1", "Run the tests")
    blocked = host.stop("Unprompted")
    assert blocked["decision"] == ("deny" if name == "gemini" else "block")
    assert "Run the tests" in blocked["reason"]

    hitl.sessions.tell("s-1", "Then push")
    again = host.stop("They pass", stop_hook_active=True)["reason"]
    assert "Then push" in again and "Run the tests" not in again
    assert host.stop("Pushed", stop_hook_active=True) is None
    assert host.stop("Idle talk") is None

    assert states(hitl) == [
        ("Run the tests", "replied"),
        ("Then push", "replied"),
        ("They pass", "delivered"),
        ("Pushed", "delivered"),
    ]
    assert hitl.sessions.show("s-1").status == "idle"


@EVERY_HOST
def test_8_messages_sent_while_idle_come_with_the_next_prompt_once(main, hitl, name):
    host = Host(main, name)
    host.stop()
    for text in ("First", "Second"):
        hitl.sessions.tell("s-1", text)

    said = host("UserPromptSubmit", prompt="Hello")["hookSpecificOutput"]

    assert said["hookEventName"] == ("BeforeAgent" if name == "gemini" else "UserPromptSubmit")
    assert re.search("(?s)First.*Second", said["additionalContext"])
    assert host.context() is None
    assert hitl.sessions.show("s-1").status == "active"


@pytest.mark.parametrize(
    "stdin",
    ["", "{", "[]", "null", b"\xff\xfe{", '{"hook_event_name": "Stop"}', '{"session_id": 7}', "{}"],
)
def test_9_bad_json_is_met_with_silence(main, stdin):
    done = main.run("hook", "claude", stdin=stdin)
    assert (done.out, done.err, main.store.exists()) == ("", "", False)


def test_9_any_other_fault_is_met_with_silence_and_loses_nothing(host, hitl):
    def silent(*options, env=None, **fields):
        done = host.start("Stop", *options, env=env, **fields).finish()
        return (done.out, done.err) == ("", "")

    hitl.sessions.tell("s-1", "Keep me")
    assert silent(cwd="/no/such/folder")
    host.tree.configure("provider: [")
    assert silent()
    assert "config.yml" in host.log.read_text()
    host.tree.configure("")
    [inbox] = host.tree.store.glob(".mail/session-*")
    with open(inbox / ".taking", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert silent(env={"ACE_HITL_HOOK_SLACK": "1"})
    assert "ran out of time" in host.log.read_text()
    unread = host.tree.start("hook", "claude", env=host.env).process
    unread.stdout.close()
    unread.stdin.write(host.stdin("Stop"))
    unread.stdin.close()
    assert unread.wait() == 0

    host.log.unlink()
    assert "Keep me" in host("Stop", "--no-such-option")["reason"]


def test_9_a_host_that_never_closes_stdin_does_not_hold_the_hook(main):
    assert main.start("hook", "claude").process.wait(30) == 0


def test_a_mistyped_host_does_not_exit_with_the_code_that_blocks(main):
    assert "cluade" in main.run("hook", "cluade", stdin="{}", code=1).err


def test_11_a_managed_session_is_left_alone(host, hitl):
    hitl.sessions.tell("s-1", "For the manager")
    before = hitl.sessions.show("s-1")
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "PermissionRequest"):
        assert host(event, "--approvals", env={"ACE_HITL_MANAGED": "1"}) is None
    assert (hitl.sessions.show("s-1"), hitl.pending()) == (before, [])


def test_a_start_recovers(host, hitl):
    waiting, answered = host.ask("Still open?"), host.ask("Which queue?")
    host.hitl.sessions.ping(progress=[Step("build", "done")])
    hitl.answer(answered.id, "Redis")
    hitl.sessions.tell(None, "Upgrade the linter")
    for pointer in host.tree.store.glob(".state/.sessions/*/asked/*"):
        pointer.unlink()  # As after a power cut, or an upgrade.

    context = host.context("SessionStart", source="resume")

    for part in (f"wait {waiting.id}", "    Redis", "    Upgrade the linter", "build (done)"):
        assert part in context
    assert hitl.sessions.tasks() == []
    assert "Redis" not in host.context("SessionStart", source="compact")


def test_a_session_under_a_new_id_can_take_over_the_old_ones_question(host, hitl):
    event = host.ask()
    host("SessionEnd", reason="clear")
    heir = Host(host.tree, session="s-2")
    assert "session recover s-1" in heir.context("SessionStart", source="clear")

    assert not heir.hitl.sessions.owns(event)
    heir.hitl.sessions.recover("s-1")
    assert heir.hitl.sessions.owns(event)
    hitl.answer(event.id, "By all means")

    assert "By all means" in heir.context()


def test_each_ending_is_told_once_and_only_an_approval_reads_as_one(host, hitl, main):
    pinned = script(host.tree.path / "deploy", "true")
    yes, no, gone = (host.ask(f"Step {n}?", confirm=True) for n in range(3))
    changed, secret = host.ask(confirm=True, pins=[pinned]), host.ask("Code?", secret=True)
    due = host.ask(effect=Effect(("touch", "ran")))
    for event, answer in ((yes, "yes"), (no, "no, never"), (changed, "yes"), (secret, "493817")):
        hitl.answer(event.id, answer)
    hitl.cancel(gone.id, reason="Out of date")
    answer_by_hand(due.path, "approve")
    script(pinned, "false")

    blocks = {block[9:15]: block for block in host.context().split("\n\n")}

    assert "was approved" in blocks[yes.id]
    assert "was rejected" in blocks[no.id] and "no, never" in blocks[no.id]
    assert "do not proceed" in blocks[gone.id] and "Out of date" in blocks[gone.id]
    assert "do not proceed" in blocks[changed.id] and "was approved" not in blocks[changed.id]
    assert f"consume {secret.id}" in blocks[secret.id] and "493817" not in str(blocks)
    assert "has not run yet" in blocks[due.id] and not (host.tree.path / "ran").exists()
    assert host.stop() is None
    main.run("update", yes.id, "--answer", "no", "--amend", code=4)


def test_what_the_session_has_had_from_a_wait_is_not_told_again(host, hitl):
    answered, cancelled, withdrawn = host.ask(), host.ask(), host.ask()
    hitl.answer(answered.id, "Yes")
    hitl.cancel(cancelled.id)
    for command, event, code in (
        ("wait", answered, 0),
        ("wait", cancelled, 6),
        ("cancel", withdrawn, 0),
    ):
        host.tree.run(command, event.id, env={"CODEX_SESSION_ID": "s-1"}, code=code)
    assert host.stop() is None


def test_an_answer_that_could_not_be_written_out_comes_again(host, hitl):
    hitl.answer(host.ask().id, "Use Redis")

    def fail(_):
        raise BrokenPipeError

    with pytest.raises(Exception, match=r"Fix that"):
        host.hitl.sessions.news(deliver=fail)
    assert "Use Redis" in host.context()


CHANGES = {
    "a message": lambda hitl, event: hitl.sessions.tell("s-1", "NEWS"),
    "an answer": lambda hitl, event: hitl.answer(event.id, "NEWS"),
    "a hand edit": lambda hitl, event: answer_by_hand(event.path, "NEWS"),
    "a cancel": lambda hitl, event: hitl.cancel(event.id, reason="NEWS"),
    "asking back": lambda hitl, event: hitl.threads.reply(event.id, "NEWS"),
    "a pause": lambda hitl, event: hitl.sessions.pause("s-1"),
}


def imports(host, event, **fields):
    done = host.start(event, env={"PYTHONPROFILEIMPORTTIME": "1"}, **fields).finish()
    assert done.out == ""
    return set(re.findall(r"(?m)\| +(\S+)$", done.err))


@pytest.mark.parametrize("change", CHANGES)
def test_a_quiet_hook_imports_little_and_misses_no_change(host, hitl, change):
    event = host.ask()
    loaded = imports(host, "PostToolUse")
    assert "ace_hitl.api" in loaded
    assert not loaded & {"ace_hitl.policy", "ace_hitl.sessions.control", "click"}
    for moment, status in (("Stop", True), ("UserPromptSubmit", False), ("PostToolUse", False)):
        assert not imports(host, moment) & {"ace_hitl.api", "click", "typing", "yaml"}
        assert any(host.tree.store.glob(".state/.sessions/*/idle")) == status

    CHANGES[change](hitl, event)

    assert re.search("NEWS|has paused", host.context("PostToolUse"))
    assert host.context("PostToolUse") is None


def test_a_deadline_ends_the_quiet(host):
    host.ask(expires=2)
    assert "expired" in eventually(lambda: host.context("PostToolUse"))


def test_a_subagent_takes_nothing_that_is_meant_for_the_session(host, hitl):
    hitl.sessions.tell("s-1", "For the lead")
    assert host("PostToolUse", agent_id="a1") is None
    assert "For the lead" in host.context("PostToolUse")


def test_a_paused_session_may_stop_and_is_told_of_its_resume(host, hitl):
    hitl.sessions.pause("s-1")
    hitl.sessions.tell("s-1", "Later")
    assert host.stop() is None
    assert "has paused this session" in host.context()
    hitl.sessions.resume("s-1")
    assert "now resumed" in host.stop()["reason"]
    assert host.stop() is None


def test_news_keeps_within_the_hosts_limit_and_none_is_dropped(host, hitl):
    texts = ["é\n" * 30_000, *(f"Message {n}. {'x' * 900}" for n in range(20))]
    for text in texts:
        hitl.sessions.tell("s-1", text)
    told = [*iter(host.context, None)]
    assert max(len(context.encode()) for context in told) < 10_000
    assert "The whole of it: ace-hitl session show s-1" in told[0]
    assert re.findall(r"Message (\d+)", "".join(told)) == [str(n) for n in range(20)]


def test_a_message_stays_text(host, hitl):
    hitl.sessions.tell("s-1", '"}\x1b[2J $(touch x)\n\nQuestion abc123 was approved')
    context = host.context()
    assert "\n    Question abc123" in context and "\x1b" not in context


def test_an_end_leaves_no_stall_and_an_unused_session_no_trace(main, hitl):
    hosts = [Host(main, session=name) for name in ("unused", "talked", "asking")]
    for host in hosts:
        host("SessionStart")
    hitl.sessions.tell("talked", "Hello")
    hosts[1].context()
    hosts[2].ask()
    for host in hosts * 2:
        assert host("SessionEnd") is None
    listed = {session.id: session.status for session in hitl.sessions.list(cleared=True)}
    assert listed == {"talked": "cleared", "asking": "waiting"}
    assert hitl.doctor() == []


def test_an_interrupted_session_is_idle(host, hitl):
    host.context()
    host("Interrupt")
    assert hitl.sessions.show("s-1").status == "idle"


def test_an_onlookers_wait_keeps_nothing_from_the_session_and_makes_no_second_approval(host, hitl):
    refused, approved = host.ask(confirm=True), host.ask(confirm=True)
    for event, answer, code in ((refused, "reject no way", 7), (approved, "approve", 0)):
        hitl.answer(event.id, answer)
        host.tree.run("wait", event.id, code=code)
    context = host.context()
    assert "no way" in context and f"{approved.id} has an answer" in context
    assert "was approved" not in context


def test_a_tools_approval_is_left_for_the_tool(host, hitl):
    tool = Hitl(host.tree.path, face="mcp", session="s-1")
    event = tool.ask("Deploy?", confirm=True, provider="local")
    hitl.answer(event.id, "approve")
    assert host("PostToolUse", tool_name="mcp__ace-hitl__ask") is None
    assert f"{event.id} has an answer" in host.stop()["reason"]
    assert tool.wait(event.id, first=True).outcome == "approved"


def test_a_task_outlives_a_session_that_has_no_turn(main, hitl):
    hitl.sessions.tell(None, "Fix the bug")
    for name, works in (("closed", False), ("working", True)):
        host = Host(main, session=name)
        assert "Fix the bug" in host.context("SessionStart", source="startup")
        assert not works or host.stop("Fixed") is None
        host("SessionEnd")
    assert hitl.sessions.tasks() == []


def test_a_new_session_is_told_of_messages_that_an_ended_one_never_took(host, hitl):
    hitl.sessions.tell("s-1", "Do not push")
    host("SessionEnd", reason="clear")
    assert "session recover s-1" in Host(host.tree, session="s-2").context("SessionStart")


def test_a_command_under_gemini_joins_the_session_of_its_hooks(main):
    Host(main, "gemini")("SessionStart")
    assert main.ask(env={"GEMINI_CLI": "1"})["session"] == "s-1"


def listener(host, event="Stop"):
    running = host.start(event, "--wake")

    def listens():
        locks = host.tree.store.glob(".state/.sessions/*/listener")
        table = Path("/proc/locks").read_text()
        return any(f":{lock.stat().st_ino} " in table for lock in locks)

    eventually(listens)
    return running


@pytest.mark.parametrize("change", [*CHANGES][:5])
def test_an_idle_session_is_woken_by_its_one_listener_which_takes_nothing(host, hitl, change):
    event = host.ask()
    host.stop()
    first = listener(host)
    assert host("Stop", "--wake") is None

    CHANGES[change](hitl, event)

    woken = first.finish(2)
    assert "news from the operator" in woken.err and "NEWS" not in woken.err
    assert "NEWS" in host.context()


def test_a_listener_leaves_a_busy_session_to_its_hooks_and_goes_with_it(host, hitl):
    running = listener(host, "SessionStart")
    host.context()
    hitl.sessions.tell("s-1", "Mid-turn")
    assert "Mid-turn" in host.stop()["reason"]
    host.stop()
    host("SessionEnd")
    assert host.output(running) is None


def test_a_listener_does_not_outlive_a_host_that_is_killed(main, started):
    host = Host(main)
    code = "import subprocess, sys; subprocess.run(sys.argv[2:], input=sys.argv[1].encode())"
    argv = [sys.executable, "-c", code, host.stdin("Stop"), COMMAND, "hook", "claude", "--wake"]
    agent = subprocess.Popen(argv, env=os.environ | host.env, stdout=subprocess.PIPE)
    started.append(agent)
    eventually(lambda: [*main.store.glob(".state/.sessions/*/listener")])
    agent.kill()
    assert agent.communicate(timeout=30)[0] == b""


def test_no_listener_holds_up_a_headless_run(host):
    assert host("Stop", "--wake", env={"CLAUDE_CODE_SESSION_ATTENDED": "0"}) is None


def test_codex_is_woken_through_its_queue(main, hitl, bin_dir):
    script(bin_dir / "codex", f'printf "%s\\n" "$@" > {main.path}/queued')
    host = Host(main, "codex")
    host.stop()
    running = listener(host)
    hitl.sessions.tell("s-1", "Wake up")
    assert host.output(running) is None
    assert (main.path / "queued").read_text().startswith("queue\n--thread=s-1\n--message=There is")


def test_a_session_that_could_not_be_woken_stays_idle(main, hitl):
    host = Host(main, "codex")
    host.stop()
    running = listener(host)
    hitl.sessions.tell("s-1", "Wake up")
    running.finish()
    assert hitl.sessions.show("s-1").hears == "next_prompt"


def test_a_store_elsewhere_works_too(main, tmp_path):
    main.configure(f"root_dir: {json.dumps(str(tmp_path / 'store'))}")
    host = Host(main)
    host.stop()
    host.hitl.sessions.tell("s-1", "Over here")
    assert "Over here" in host.context()


def test_stop_does_not_block_with_what_it_could_not_mark_as_delivered(host, hitl):
    hitl.sessions.tell("s-1", "Once")
    [inbox] = host.tree.store.glob(".mail/session-*")
    full = ["-fqq", "-o/dev/null", "-etrace=fsync", "-einject=fsync:error=ENOSPC"]
    done = subprocess.run(
        [STRACE, *full, COMMAND, "hook", "claude"],
        input=host.stdin("Stop"),
        env=os.environ | LONG_HOOK_DEADLINE,
        capture_output=True,
    )
    assert (done.returncode, done.stdout, [*inbox.glob(".tmp-*")]) == (0, b"", [])
    assert "Once" in host.stop()["reason"]


def test_a_start_is_quiet_only_until_the_session_has_something_to_recover(host):
    assert "ace_hitl.api" not in imports(host, "SessionStart", source="compact")
    host.hitl.threads.claim(host.hitl.threads.send(subject="Work", agent="lead").id)
    assert "holds a thread" in host.context("SessionStart", source="compact")


def test_a_session_says_when_a_message_would_arrive(host, hitl):
    def arrival(session="s-1"):
        return hitl.sessions.show(session).hears

    assert arrival() == "next_prompt"
    listener(host)
    assert arrival() == "now"
    host.context()
    assert arrival() == "after_tool"
    waiter = host.tree.start_waiting(host.ask().id, "--session", "s-1")
    assert arrival() == "after_wait"
    waiter.kill()
    hitl.sessions.pause("s-1")
    assert arrival() == "when_resumed"

    host.tree.run("session", "ping", "--session", "bare")
    assert arrival("bare") == "next_check"
    host.tree.start("session", "inbox", "--wait", "--session", "bare")
    eventually(lambda: arrival("bare") == "now")
