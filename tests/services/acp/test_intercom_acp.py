"""agent-intercom's 24 ACP scenarios, by their numbers: `pytest -k acp_07`.

The operator starts the scripted agent from Slack, and it calls the tools that it was handed.
One session in the workspace `shop` serves most scenarios. Those that end a session start their own
in the workspace `docs`. docs/reference/from-intercom.md says where we do otherwise.
"""

import json
import re
import sys

import pytest

from ace_hitl import Hitl

from support.acp import SCRIPTED, is_alive
from support.intercom import TYPED, deletion, shared_setup
from support.mcp import serving


class Place:
    """A workspace, and its channel."""

    def __init__(self, shared, tree):
        self.shared, self.tree, self.channel = shared, tree, shared.channels[tree]
        self.sessions = Hitl(tree.path).sessions

    def ask(self, text):
        return self.shared.operator.ask(text, channel=self.channel).text

    def start(self, prompt):
        self.ask(f"session-start {prompt}")
        return self.started(prompt)

    def started(self, prompt):
        def running():
            found = [s for s in self.sessions.list() if s.managed and s.managed.state == "running"]
            return [session for session in found if session.managed.prompt == prompt]

        [session] = self.shared.slack.until(running)
        root, *_ = self.shared.slack.until(
            lambda: self.shared.slack.having(session.id, prompt, channel=self.channel)
        )
        return Agent(self, session.id, root)

    def listed(self, session, options=""):
        """What `sessions` shows of it: its line, and any that are indented below."""
        found = re.search(rf".*{session}.*(\n[ \t].*)*", self.ask(f"sessions {options}"))
        return found[0] if found else ""

    def clear_all(self):
        for session in self.sessions.list():
            self.sessions.clear(session.id)


class Agent:
    """The test stands in for the model: it tells the agent which tools to call in its next turn."""

    def __init__(self, place, session, root):
        self.place, self.id, self.short, self.root = place, session, session[:8], root
        self._slack, self._sessions = place.shared.slack, place.sessions

    def _said(self):
        return [said.text for said in self._sessions.messages(self.id) if said.kind == "reply"]

    def turn(self, *calls):
        """Gives a function that waits for the result of each (tool, arguments)."""
        self.reaches("idle")
        before = len(self._said())
        # Spaces are escaped, so that a search of the thread never finds the order itself.
        written = ((tool, json.dumps(given, separators=(",", ":"))) for tool, given in calls)
        orders = [f"!tool-until {tool} " + given.replace(" ", r"\u0020") for tool, given in written]
        self._sessions.tell(self.id, "\n".join(orders))

        def results():
            said = self._said()[before:]
            return len(said) == len(calls) and [*map(json.loads, said)]

        return lambda: self._slack.until(results)

    def start(self, tool, **arguments):
        results = self.turn((tool, arguments))
        return lambda: results()[0]

    def call(self, tool, **arguments):
        return self.start(tool, **arguments)()

    def propose(self, title, diff, file_path, **more):
        return self.start("check_clearance", title=title, diff=diff, file_path=file_path, **more)

    def answer(self, words, mention):
        """The operator answers the prompt that has `words`, which must be text in the thread."""
        self._slack.owner.mention(mention, self.place.shared.prompt_in(self.root, words))

    def reaches(self, status):
        self._slack.until(lambda: self._sessions.show(self.id).status == status)

    def thread_says(self, words):
        self._slack.until(lambda: [m for m in self.root.replies() if words in m.text.lower()])

    def received(self):
        """What its process has been sent, by the log that it keeps."""
        lines = (self.place.shared.top / "agent.jsonl").read_text().split("\n")[:-1]
        log = [json.loads(line) for line in lines]
        [pid] = [e["pid"] for e in log if e.get("method") == "session/new" and self.id in str(e)]
        return [entry for entry in log if entry["pid"] == pid]

    def prompts(self):
        sent = [e for e in self.received() if e.get("method") == "session/prompt"]
        return [entry["params"]["prompt"][0]["text"] for entry in sent]

    def is_alive(self):
        return is_alive(self.received()[0]["pid"])


@pytest.fixture(scope="module")
def running():
    with shared_setup() as shared:
        shop, docs = Place(shared, shared.main), Place(shared, shared.workspace("docs"))
        scripted = [sys.executable, "-I", "-S", str(SCRIPTED), str(shared.top / "agent.jsonl")]
        shared.start_bridge(agents={"scripted": scripted}, agent_tools="intercom")
        try:
            yield shared, shop.start("Work through the list"), docs
        finally:
            shop.clear_all()


@pytest.fixture(autouse=True)
def shared(running, home):
    shared, agent, docs = running
    with shared.scenario():
        agent.reaches("idle")
        yield shared
        docs.clear_all()


@pytest.fixture
def agent(running):
    return running[1]


@pytest.fixture
def shop(agent):
    return agent.place


@pytest.fixture
def docs(running):
    return running[2]


@pytest.fixture
def slack(shared):
    return shared.slack


def test_acp_01_a_ping_is_acknowledged_and_its_status_listed(agent, shop):
    got = agent.call("ping", status_message="Checking the line")
    assert (got["acknowledged"], got["session_id"], got["pending_steering"]) == (True, agent.id, [])
    assert "Checking the line" in shop.listed(agent.id)


def test_acp_02_broadcasts_arrive_and_look_different(agent, slack):
    levels = ("info", "warning", "success")
    calls = [("broadcast", {"message": f"Note {n}.", "level": it}) for n, it in enumerate(levels)]
    assert all(got["posted"] for got in agent.turn(*calls)())
    assert len({slack.find(f"Note {n}.").text.replace(f"Note {n}.", "") for n in range(3)}) == 3


def test_acp_03_session_start_launches_the_agent_and_posts_it(docs):
    agent = docs.start("Write tests for the settings")
    assert (agent.root.thread_ts, "docs" in agent.root.text) == (None, True)
    agent.thread_says("heard: write tests for the settings")
    started, *messages = agent.received()
    assert started["cwd"] == str(docs.tree.path)
    assert [each["method"] for each in messages] == ["initialize", "session/new", "session/prompt"]


def test_acp_04_traffic_is_in_the_thread_and_broadcasts_are_not(agent, shop, slack):
    agent.call("broadcast", message="For the channel")
    assert slack.find("For the channel").thread_ts is None
    shop.ask("steer Check the threading")
    agent.thread_says("heard: check the threading")
    steering, echo = slack.having("Check the threading")
    assert (steering.thread_ts, echo.thread_ts) == (agent.root.ts, agent.root.ts)
    assert slack.owner.name in steering.text


def test_acp_05_sessions_shows_id_status_owner_time_and_protocol(agent, shop, slack):
    line = shop.listed(agent.id)
    began = shop.sessions.show(agent.id).first_seen_at
    assert all(part in line for part in ("idle", slack.owner.name, "acp", f"{began:%H:%M}")), line


def test_acp_06_pause_and_resume_show_in_the_list(docs):
    agent = docs.start("!work")
    agent.reaches("active")
    assert "active" in docs.listed(agent.id)
    assert "paused" in docs.ask(f"session-pause {agent.short}").lower()
    assert "paused" in docs.listed(agent.id)
    docs.shared.slack.until(lambda: agent.received()[-1].get("method") == "session/cancel")
    docs.sessions.tell(agent.id, "!work")
    assert "resumed" in docs.ask(f"session-resume {agent.short}").lower()
    docs.shared.slack.until(lambda: len(agent.prompts()) == 2)
    assert "active" in docs.listed(agent.id)


def test_acp_07_approve_by_mention_lets_the_file_be_written(agent, shop):
    result = agent.propose("Add a page", "hello\n", "docs/new.txt", risk_level="high")
    agent.answer("Add a page", "approve")
    assert (got := result())["status"] == "approved"
    assert agent.call("check_diff", request_id=got["request_id"])["status"] == "applied"
    assert (shop.tree.path / "docs/new.txt").read_text() == "hello\n"


def test_acp_08_reject_by_mention_keeps_the_reason(agent, shop):
    result = agent.propose("Add a page", "+never\n", "new.txt")
    agent.answer("Add a page", "reject not in this release")
    got = result()
    assert (got["status"], got["reason"]) == ("rejected", "not in this release")
    assert not (shop.tree.path / "new.txt").exists()


def test_acp_09_continue_by_mention_settles_transmit(agent):
    result = agent.start("transmit", prompt_text="Go on?")
    agent.answer("Go on?", "continue")
    assert result() == {"decision": "continue"}


def test_acp_10_resume_by_mention_settles_standby(agent):
    result = agent.start("standby", message="Waiting for you.", timeout_seconds=120)
    agent.answer("Waiting for you.", "resume look at the errors")
    assert result() == {"status": "resumed", "instruction": "look at the errors"}


def meanwhile(agent, command, *tools):
    """The results of `tools`, which the agent calls in the turn during which `command` is run."""
    results = agent.turn(("transmit", {"prompt_text": "Go on?"}), *[(tool, {}) for tool in tools])
    agent.reaches("waiting")
    assert "queued" in agent.place.ask(command).lower()
    agent.answer("Go on?", "continue")
    return results()[1:]


def test_acp_11_steering_is_delivered_once_by_ping(agent):
    first, second = meanwhile(agent, "steer Mind the tests", "ping", "ping")
    assert (first["pending_steering"], second["pending_steering"]) == (["Mind the tests"], [])
    assert agent.call("ping")["pending_steering"] == []
    assert not any("Mind the tests" in prompt for prompt in agent.prompts())


def test_acp_12_a_queued_task_is_delivered_by_reboot(agent):
    first, second = meanwhile(agent, "task Update the changelog", "reboot", "reboot")
    assert [task["message"] for task in first["pending_tasks"]] == ["Update the changelog"]
    assert second["pending_tasks"] == []


def test_acp_13_a_labelled_checkpoint_is_made_and_listed(agent, shop):
    said = shop.ask(f"session-checkpoint {agent.short} before-lunch")
    [made] = shop.sessions.checkpoints(agent.id)
    assert (made.label, made.id in said) == ("before-lunch", True)
    listed = shop.ask(f"session-checkpoints {agent.short}")
    assert all(part in listed for part in (made.id, made.label, f"{made.created_at:%H:%M}"))


def test_acp_14_session_stop_interrupts_ends_and_says_so(docs, slack):
    agent = docs.start("!work")
    slack.until(agent.prompts)
    assert "stopped" in docs.ask(f"session-stop {agent.short}").lower()
    assert agent.received()[-1]["method"] == "session/cancel"
    assert not agent.is_alive()
    agent.thread_says("stopped")
    assert "stopped" in docs.listed(agent.id, "--all")


def test_acp_15_session_restart_starts_another_with_the_same_prompt(docs):
    old = docs.start("Try the restart")
    docs.ask(f"session-restart {old.short}")
    new = docs.started("Try the restart")
    assert (new.id != old.id, new.root.ts != old.root.ts, new.root.thread_ts) == (True, True, None)
    old.thread_says("restart")
    new.reaches("idle")
    assert (old.is_alive(), new.is_alive()) == (False, True)
    assert new.prompts() == ["Try the restart"]
    assert "idle" in docs.listed(new.id)


def test_acp_16_a_start_beyond_the_limit_is_refused_and_makes_nothing(shop):
    shop.tree.configure("max_sessions: 1\n")
    before = [session.id for session in shop.sessions.list(cleared=True)]
    refusal = shop.ask("session-start One too many")
    assert "max_sessions" in refusal
    assert re.search(r"\b1\b", refusal)
    assert [session.id for session in shop.sessions.list(cleared=True)] == before


def test_acp_17_help_lists_the_commands_that_only_a_managed_session_takes(shop):
    listed = shop.ask("help session")
    assert all(f"session-{verb}" in listed for verb in ("start", "stop", "restart"))
    shop.tree.run("session", "ping", "--session", "by-hand")
    for verb in ("stop", "restart"):
        assert "did not start" in shop.ask(f"session-{verb} by-hand")
    assert shop.sessions.show("by-hand").status == "active"
    shop.sessions.clear("by-hand")


def test_acp_18_messages_reach_the_channel_of_their_workspace(agent, docs, slack):
    agent.call("broadcast", message="From the shop")
    docs.start("Work on the docs").call("broadcast", message="From the docs")
    slack.find("From the shop")
    slack.find("From the docs", channel=docs.channel)
    assert not slack.having("From the docs")
    assert not slack.having("From the shop", channel=docs.channel)


def test_acp_19_an_agent_that_pings_causes_no_stall_alert(agent, shop, shared, slack):
    before = shop.sessions.show(agent.id).last_seen_at
    assert agent.call("ping")["stall_detection_enabled"]
    assert shop.sessions.show(agent.id).last_seen_at > before
    # A turn that is silent for too long does cause one, so the last check can fail.
    strict = Place(shared, shared.strict)
    try:
        slack.find("Stalled", strict.start("!work").id, channel=strict.channel)
    finally:
        strict.clear_all()
    assert not slack.having("Stalled")


def test_acp_20_session_clear_ends_it_whatever_its_state(docs):
    agent = docs.start("!hang")
    docs.shared.slack.until(lambda: docs.sessions.show(agent.id).message == "Hanging")
    assert "cleared" in docs.ask(f"session-clear {agent.short}").lower()
    assert not agent.is_alive()
    agent.thread_says("cleared")
    assert not docs.listed(agent.id)
    assert "cleared" in docs.listed(agent.id, "--all")


def test_acp_21_the_audit_log_has_the_lifecycle(docs, slack):
    agent = docs.start("Be audited")
    agent.call("ping")
    for verb in ("pause", "resume", "stop"):
        docs.ask(f"session-{verb} {agent.short}")
    lines = (docs.tree.path / ".git/ace-hitl/audit.jsonl").read_text().splitlines()
    log = {e["name"]: e for e in map(json.loads, lines) if e["id"] == agent.id and e["at"]}
    assert log["hitl.tool.called"]["details"]["tool"] == "ping"
    for step in ("started", "paused", "resumed", "stopped"):
        assert slack.owner.id in log[f"hitl.session.{step}"]["by"]


def test_acp_22_leftovers_are_cleared_and_files_deleted_by_approval(agent, shop, docs):
    left = [docs.start(prompt) for prompt in ("Left over", "Forgotten")]
    for each in left:
        assert docs.listed(each.id)
        docs.ask(f"session-clear {each.id}")
    assert not any(each.is_alive() or docs.listed(each.id) for each in left)
    (path := shop.tree.path / "scratch.txt").write_text("scratch\n")
    result = agent.propose("Delete the scratch", deletion(path.name, "scratch"), path.name)
    agent.answer("Delete the scratch", "approve")
    assert agent.call("check_diff", request_id=result()["request_id"])["status"] == "applied"
    assert not path.exists()


def test_acp_23_refine_by_mention_returns_the_whole_text(agent):
    result = agent.start("transmit", prompt_text="Go on?")
    agent.answer("Go on?", f"refine {TYPED}")
    assert result() == {"decision": "refine", "instruction": TYPED}


def test_acp_24_an_approval_is_text_in_a_thread_and_has_buttons_outside(agent, shop, slack):
    result = agent.propose("In the thread", "one\n", "one.txt")
    agent.answer("In the thread", "approve")
    assert agent.call("check_diff", request_id=result()["request_id"])["status"] == "applied"
    with serving(shop.tree, "--tools", "intercom", "--session", "by-hand") as other:
        call = other.start("check_clearance", title="No thread", diff="two\n", file_path="two.txt")
        card = slack.find("No thread")
        assert card.thread_ts is None
        slack.owner.click(card, "Approve")
        assert call.result().structured_content["status"] == "approved"
    shop.sessions.clear("by-hand")
