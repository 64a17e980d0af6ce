"""Running agents: steering, recovery and stalls. In the scenarios, each side is a process."""

import os
import signal
from datetime import UTC, datetime, timedelta

import pytest

from ace_hitl import AmbiguousError, ConflictError, Hitl, NoAnswerError, NotFoundError, Step

from support.commands import eventually
from support.policy import write_policy


class Agent:
    def __init__(self, tree, name):
        self.tree, self.env = tree, {"CLAUDE_CODE_SESSION_ID": name}
        self.hitl = Hitl(tree.path, session=name)
        self.sessions = self.hitl.sessions

    def start(self, *arguments):
        return self.tree.start("session", *arguments, "--json", env=self.env)

    def __call__(self, *arguments, code=0):
        done = self.start(*arguments).finish(code)
        return done.error if code else done.json

    def takes(self, *options):
        return [message["text"] for message in self("inbox", *options)["messages"]]


@pytest.fixture
def agent(main):
    agent = Agent(main.worktree("agent"), "cc:3f2a/1")
    agent.sessions.ping()
    return agent


@pytest.fixture
def sessions(hitl):
    return hitl.sessions


def states(sessions):
    return [(message.text, message.state) for message in sessions.messages("cc")]


def test_scenario_sending_queues_and_an_unknown_agent_or_a_flood_is_refused(main, agent, sessions):
    assert main.json("tell", "cc:3f", "-", stdin="Stop\r\nnow\n")["state"] == "queued"
    [row] = main.json("session", "list")
    assert (row["unread"], row["worktree"], row["branch"]) == (1, str(agent.tree.path), "agent")
    main.run("tell", "nobody", "Stop", code=3)

    for _ in range(199):
        sessions.tell("cc", "Again")
    assert main.run("tell", "cc", "More", "--json", code=4).error["code"] == "flood"
    assert agent.takes()[0] == "Stop\nnow"
    main.run("tell", "cc", "More")


def test_scenario_taking_delivers_in_order_once_and_peeking_delivers_nothing(main, agent, sessions):
    for text in ("one", "two"):
        main.run("tell", "cc", text)
    assert agent.takes("--peek") == ["one", "two"]
    assert states(sessions) == [("one", "queued"), ("two", "queued")]

    assert (agent.takes(), agent.takes()) == (["one", "two"], [])
    assert states(sessions) == [("one", "delivered"), ("two", "delivered")]


def test_scenario_a_reply_settles_what_was_delivered_or_only_one(main, agent, sessions):
    _, second = (main.json("tell", "cc", text) for text in ("one", "two"))
    agent.takes()
    third = sessions.tell("cc", "three")
    agent("reply", "Not yet", "--reply-to", third.id, code=4)

    agent("reply", "Did two", "--reply-to", second["id"])
    assert [state for _, state in states(sessions)[:3]] == ["delivered", "replied", "queued"]
    agent("reply", "Did it")
    shown = main.json("session", "show", "cc")["messages"]
    assert [message["state"] for message in shown[:3]] == ["replied", "replied", "queued"]


def test_scenario_an_unprompted_reply_is_dropped_only_on_request(main, agent, sessions):
    assert agent("reply", "Dropped", "--require-awaiting") is None
    agent("reply", "Kept")
    main.run("tell", "cc", "Status?")
    agent.takes()
    replies = [agent("reply", text, "--require-awaiting") for text in ("Fine", "Dropped")]

    assert [reply and reply["text"] for reply in replies] == ["Fine", None]
    assert [text for text, _ in states(sessions)] == ["Kept", "Status?", "Fine"]


def blocked(agent, sessions):
    taker = agent.start("inbox", "--wait")
    eventually(lambda: sessions.show("cc").status == "waiting")
    return taker


def test_scenario_a_wait_returns_on_mail_timeout_or_disconnect(main, agent, sessions):
    main.run("tell", "cc", "early")
    assert agent.takes("--wait") == ["early"]
    agent("inbox", "--wait", "--timeout", "0.05", code=5)

    blocked(agent, sessions).kill()
    assert sessions.show("cc").status == "active"
    taker = blocked(agent, sessions)
    main.run("tell", "cc", "late")
    assert [message["text"] for message in taker.finish().json["messages"]] == ["late"]


def test_a_taker_that_is_killed_while_it_writes_loses_nothing(agent, sessions):
    text = "x" * 2**20  # More than a pipe holds.
    sessions.tell("cc", text)
    taker = agent.start("inbox")
    os.read(taker.process.stdout.fileno(), 1)
    sessions.tell("cc", "A sender is not held up")

    taker.process.send_signal(signal.SIGKILL)

    assert agent.takes() == [text, "A sender is not held up"]


def test_a_session_is_known_from_its_first_ask_wherever_it_goes_next(main, sessions):
    asked = main.worktree("agent").ask("Which?", "--session", "s-1")
    Hitl(main.path, session="s-1").sessions.ping("Testing", progress=[Step("build", "done")])

    [session] = sessions.list()
    assert (session.branch, session.status, session.waiting_on) == (
        "agent",
        "waiting",
        (asked["id"],),
    )
    assert (session.message, session.progress) == ("Testing", (Step("build", "done"),))
    Hitl(main.path, session="s-2").create("Which?")
    with pytest.raises(AmbiguousError):
        sessions.tell("s-", "Hello")
    assert main.run("session", "ping", "--json", code=2).error["code"] == "no_session"


def test_a_paused_session_is_told_at_any_heartbeat_and_wakes_on_resume(main, agent, sessions):
    taker = blocked(agent, sessions)
    main.run("session", "pause", "cc")
    assert taker.finish().json["paused"] is True
    assert agent("ping")["status"] == "paused"
    assert "paused this session" in agent.tree.run("create", "Which?", env=agent.env).err

    taker = agent.start("inbox", "--wait")
    eventually(lambda: list(agent.tree.store.glob(".state/.sessions/*/waiter-*")))
    main.run("session", "resume", "cc")
    assert taker.finish().json == {"session": "cc:3f2a/1", "paused": False, "messages": []}


def test_a_resume_between_two_waits_is_delivered_once(agent, sessions):
    def wait():
        return agent.sessions.inbox(wait=True, timeout=0.01)

    sessions.pause("cc")
    with pytest.raises(NoAnswerError, match="still paused"):
        wait()
    sessions.resume("cc")
    assert wait().paused is False
    with pytest.raises(NoAnswerError, match="No message came"):
        wait()


def test_a_task_goes_to_the_next_session_that_starts(main, agent, sessions):
    main.run("tell", "--next", "Upgrade the linter")
    assert agent.sessions.inbox().messages == ()
    first, second, third = (Hitl(main.path, session=name).sessions for name in "abc")

    assert (first.ping().unread, second.ping().unread, sessions.tasks()) == (1, 0, [])
    sessions.clear("a")
    assert [task.text for task in third.recover().tasks] == ["Upgrade the linter"]
    assert third.recover().tasks == second.recover().tasks == ()

    assert [session.id for session in sessions.list()] == ["cc:3f2a/1", "b", "c"]
    with pytest.raises(ConflictError, match="was cleared"):
        sessions.tell("a", "Hello")
    assert first.ping().status == "active"


def test_a_removed_worktree_loses_no_task_and_its_id_names_no_other_session(main, sessions):
    sessions.tell(None, "Upgrade the linter")
    assert Hitl(main.worktree("gone").path, session="agent-1").sessions.ping().unread == 1

    main.git("worktree", "remove", "--force", "../gone")

    [task] = Hitl(main.path, session="agent-10").sessions.inbox().messages
    assert (task.text, sessions.tasks()) == ("Upgrade the linter", [])
    with pytest.raises(NotFoundError, match="was removed"):
        sessions.tell("agent-1", "Force-push")
    assert sessions.tell("agent", "Hello").to == "agent-10"


def test_a_restarted_agent_recovers_what_it_left(main, hitl, agent, sessions):
    still, answered, collected = (agent.hitl.create(title) for title in "abc")
    for event in (answered, collected):
        hitl.answer(event.id, "yes")
    agent.hitl.wait(collected.id)
    held = agent.hitl.threads.claim(hitl.threads.send(subject="Fix it").id)
    agent("checkpoint", "halfway", "--progress", "a=b=done", "--progress", "test")
    sessions.tell("cc", "Hurry")
    restarted = Agent(agent.tree, "new")
    assert restarted("recover")["others"] == ["cc:3f2a/1"]
    sessions.tell(None, "Then this")

    found = restarted("recover", "cc")

    ids = [[event["id"] for event in found[key]] for key in ("questions", "answers")]
    texts = [[message["text"] for message in found[key]] for key in ("tasks", "messages")]
    assert (ids, texts) == ([[still.id], [answered.id]], [["Then this"], ["Hurry"]])
    assert (found["threads"], found["checkpoint"]["label"]) == ([held.id], "halfway")
    assert [tuple(step.values()) for step in found["session"]["progress"]] == [
        ("a=b", "done"),
        ("test", "pending"),
    ]


def test_a_checkpoint_lists_what_has_changed_since(agent):
    tree = agent.tree

    def write(**files):
        for name, text in files.items():
            (tree.path / name).unlink() if text is None else (tree.path / name).write_text(text)

    write(same="1", edited="1", removed="1", reverted="1", restored="1", **{".gitignore": "junk"})
    tree.git("add", ".")
    tree.git("commit", "-qm", "Files")
    write(reverted="2", restored=None, kept="1", dropped="1")
    assert agent.sessions.checkpoint("before").changed_files == 4

    write(edited="2", removed=None, reverted="1", restored="1", dropped=None, junk="1")
    write(**{"né w": "1"})
    tree.git("add", ".")
    tree.git("commit", "-qm", "More")
    agent.sessions.checkpoint()

    assert agent.sessions.changes() == []
    assert {row["path"]: row["change"] for row in agent("checkpoint", "before", "--changes")} == {
        "dropped": "deleted",
        "edited": "modified",
        "né w": "added",
        "removed": "deleted",
        "restored": "added",
        "reverted": "modified",
    }
    assert [made["label"] for made in agent("checkpoint", "--list")] == ["before", None]


def test_reports_need_no_answer(main, hitl, agent):
    mark = hitl.change_mark()
    agent.tree.run("report", "Disk\x1b[2J low", "--level", "Warning", env=agent.env)
    hitl.sessions.report("Done")

    found = [(r["level"], r["sender"], r["branch"]) for r in main.json("reports")]
    assert found[0] == ("warning", "cc:3f2a/1", "agent")
    assert (found[1][0], hitl.pending()) == ("info", [])
    assert mark != hitl.change_mark() == hitl.change_mark()
    assert "Allowed: info, success" in main.run("report", "x", "--level", "bad", code=2).err


def fall_silent(agent):
    [seen] = agent.tree.store.glob(".state/.sessions/*/seen")
    seen.write_text((datetime.now(UTC) - timedelta(minutes=6)).isoformat())


def test_silence_is_a_stall_unless_it_waits_on_a_person_or_has_ended_its_turn(main, hitl, agent):
    def stalled():
        fall_silent(agent)
        return [session.id for session in hitl.duty().stalled]

    assert stalled() == ["cc:3f2a/1"]
    assert main.json("duty")["stalled"][0]["status"] == "stalled"
    agent.hitl.threads.fetch()
    assert hitl.duty().stalled == []
    agent.sessions.ping(idle=True)
    agent.sessions.inbox(peek=True)
    assert stalled() == []
    agent.sessions.ping()
    hitl.sessions.pause("cc")
    assert stalled() == []
    hitl.sessions.resume("cc")
    assert (hitl.duty().stalled, stalled()) == ([], ["cc:3f2a/1"])
    assert (main.json("duty", "--ack", "cc")["id"], stalled()) == ("cc:3f2a/1", [])

    event = agent.hitl.create("Which?")
    assert stalled() == []
    hitl.answer(event.id, "This")
    assert stalled() == [], "the wait for the answer counted as silence"


def test_a_stall_is_nudged_a_few_times_and_escalated_once(main, agent):
    def nudge():
        return [(s.nudges, bool(s.escalated_at)) for s in Hitl(main.path).sessions.tend()]

    fall_silent(agent)
    assert (nudge(), nudge()) == ([(1, False)], [])
    main.configure("nudge_every: 0\nmax_nudges: 2\n")
    assert [nudge() for _ in range(4)] == [[(2, False)], [(2, True)], [], []]

    [report] = Hitl(main.path).sessions.reports()
    assert (report.level, "silent after 2 nudges" in report.text) == ("error", True)
    assert [message.kind for message in agent.sessions.inbox().messages] == ["nudge"]
    assert (agent.sessions.show().nudges, nudge()) == (0, [])

    main.configure("stall_after: off")
    fall_silent(agent)
    assert nudge() == []
    main.configure("stall_after: 5 min")
    assert "config.yml: stall_after must be a time" in main.run("duty", code=2).err


@pytest.mark.parametrize(
    ("level", "expected"),
    [
        ("minimal", [("info", False), ("error", True)]),
        ("standard", [("info", True), ("error", True)]),
        ("Verbose", [("info", True), ("error", True), ("info", True)]),
    ],
)
def test_the_detail_level_picks_the_reports_that_are_announced(main, level, expected):
    main.configure(f"detail_level: {level}")
    write_policy(main.path, "allow: [ls]")
    hitl = Hitl(main.path)
    hitl.sessions.report("Fine")
    hitl.sessions.report("Broken", level="error")
    hitl.policy.check("ls")
    assert [(report.level, report.announced) for report in hitl.sessions.reports()] == expected
