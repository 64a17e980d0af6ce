"""What a managed agent may do, and who says so."""

import json

from support.acp import agents  # noqa: F401
from support.commands import eventually
from support.policy import write_policy

# ruff: noqa: F811

POLICY = """
allow: [git status]
deny: [rm]
paths: {write: {allow: ["docs/**"]}}
tools: {deny: [mcp__ace-hitl__apply]}
"""


class Asker:
    def __init__(self, hitl, agents, agent=None):
        self.hitl, self.agents = hitl, agents
        self.session = hitl.sessions.start("!say ready", agent=agent).id
        agents.reaches(self.session, "idle")

    def order(self, line):
        self.before = len(self.agents.said(self.session))
        self.hitl.sessions.tell(self.session, line)

    def asks(self, options=None, **call):
        params = {"toolCall": {"toolCallId": "x", **call}}
        self.order(f"!ask {json.dumps(params | ({'options': options} if options else {}))}")

    def says(self, count=1):
        def look():
            said = self.agents.said(self.session)[self.before :]
            return said if len(said) >= count else None

        said = eventually(look)
        self.agents.reaches(self.session, "idle")
        return said

    def gets(self, answer):
        event = self.agents.question(self.session)
        self.hitl.answer(event.id, answer)
        return event, *self.says()


def test_policy_answers_first_and_a_person_the_rest(main, hitl, agents):
    write_policy(main.path, POLICY)
    asker = Asker(hitl, agents)
    for command, option in (("git status", "allowed"), ("rm -rf build", "rejected")):
        asker.order(f"!run {command}")
        assert asker.says() == [f"{option}: {command}"]
    asker.asks(kind="edit", locations=[{"path": str(main.path / "docs/a.md")}])
    assert asker.says() == ["allowed"]
    for tool, option in (("ask", "allowed"), ("apply", "rejected")):
        asker.asks(name=f"mcp__ace-hitl__{tool}")
        assert asker.says() == [option]
    asker.asks(name="Monitor", kind="other", rawInput={"command": "rm -rf build"})
    assert asker.says() == ["rejected"]
    assert hitl.list() == []

    asker.order("!run make all")
    event, said = asker.gets("approve")
    assert (event.action.command, said) == ("make all", "allowed: make all")
    assert event.session == asker.session and hitl.policy.offer(event.id)

    write_policy(main.path, POLICY.replace("git status", "git status, ls"), trusted=False)
    asker.order("!run ls")
    assert "ace-hitl trust" in asker.gets("reject")[0].explanation.reason
    write_policy(main.path, POLICY)

    # None of these is what a rule allows, though each looks like it.
    docs = [{"path": "docs/a.md"}]
    edit = {"type": "diff", "path": "src/b.py", "oldText": "a\n```\n", "newText": "b\n```\n"}
    for call, shown in (
        ({"kind": "execute", "title": "git status"}, "git status"),
        ({"kind": "other", "rawInput": {"command": "git status"}}, '"command": "git status"'),
        ({"kind": "execute", "rawInput": {"command": "git status", "args": ["; id"]}}, "; id"),
        ({"kind": "execute", "rawInput": {"command": "git status", "env": {"A": "id"}}}, '"A"'),
        ({"kind": "edit", "locations": docs, "content": [edit]}, "````diff\n--- src/b.py"),
        ({"kind": "edit", "locations": docs, "rawInput": {"path": "src/b.py", "x": 1}}, '"x": 1'),
        ({"kind": "delete", "locations": docs, "title": "Delete"}, "Delete"),
    ):
        asker.asks(**call)
        event, said = asker.gets("no")
        assert said == "rejected" and shown in f"{event.title}{event.context}"

    always = [{"optionId": "ever", "name": "Trust git", "kind": "allow_always"}]
    for answer, option in (("approve", "ever"), ("reject", "cancelled")):
        asker.asks(always, kind="execute", rawInput={"command": ["git", "status"]})
        event, said = asker.gets(answer)
        assert said == option and "Approving means: Trust git" in event.context

    asker.asks(kind="execute", rawInput={"command": "git status\0"})
    assert asker.says() == ["rejected"] and "NUL" in hitl.sessions.reports()[-1].text


def test_no_rule_allows_leaving_the_sandbox_or_removing_a_file(main, hitl, agents, home):
    write_policy(main.path, f"{POLICY}max_risk: high")
    (main.below("docs").path / "a.md").write_text("one\ntwo\n")
    asker, codex, gemini = (Asker(hitl, agents, n) for n in (None, "codex-acp", "gemini-cli"))

    def title(asker, options=None, **call):
        asker.asks(options, **call)
        event, said = asker.gets("approve")
        assert said == "allowed" and hitl.policy.offer(event.id) is None
        return event.title

    def diff(old, new):
        return [{"type": "diff", "path": "docs/a.md", "oldText": old, "newText": new}]

    status, outside = {"command": "git status"}, "Run outside the sandbox: git status"
    flagged = status | {"dangerouslyDisableSandbox": True}
    assert title(asker, kind="execute", rawInput=flagged) == outside
    assert title(codex, kind="execute", rawInput=status) == outside
    place = [{"type": "content", "content": {"type": "text", "text": "[in .]"}}]
    shell = {"toolCallId": "run_shell_command__1", "kind": "execute", "title": "git status"}
    once = [{"optionId": "allowed", "name": "Allow", "kind": "allow_once"}]
    assert title(gemini, once, **shell, content=place) == outside
    assert title(gemini, **shell, content=place) == outside
    assert "not in Gemini CLI's transcript" in hitl.list()[-1].context
    (chats := home / ".gemini/tmp/main/chats").mkdir(parents=True)
    noted = {"toolCalls": [{"id": shell["toolCallId"], "args": status}]}
    (chats / "session-2026-own-id.jsonl").write_text(json.dumps(noted))
    gemini.asks(**shell, content=place)
    assert gemini.says() == ["allowed"]

    for call in (
        {"kind": "delete", "locations": [{"path": "docs/a.md"}]},
        {"kind": "move", "locations": [{"path": "docs/a.md"}]},
        {"kind": "edit", "content": diff("one\ntwo\n", "")},
        {"kind": "edit", "content": diff(None, "\n")},
        {"kind": "edit", "rawInput": {"file_path": "docs/a.md", "content": ""}},
    ):
        assert title(asker, title="Tidy up", **call) == "Delete, rename or empty docs/a.md"
    asker.asks(kind="edit", content=diff("one\n", ""))
    assert asker.says() == ["allowed"]


def test_a_deny_rules_advice_reaches_the_agent_once(main, hitl, agents):
    write_policy(main.path, "deny: [{rule: pip install, advice: use uv add}]\n")
    asker = Asker(hitl, agents)
    asker.order("!run pip install a\n!run pip install b")
    *_, received = asker.says(3)
    assert received.count("advice: use uv add") == 1


def test_what_a_person_says_beside_an_answer_reaches_the_agent(main, hitl, agents):
    asker = Asker(hitl, agents)
    for answer, option, note in (
        ("reject use pnpm", "rejected", "and said:\n    use pnpm"),
        ("approve note: thanks", "allowed", "and said:\n    thanks"),
    ):
        asker.order("!run npm i")
        hitl.answer(agents.question(asker.session).id, answer)
        decided, received = asker.says(2)
        assert decided == f"{option}: npm i" and received.endswith(note)

    asker.order("!run npm i")
    event = agents.question(asker.session)
    main.run("thread", "reply", event.id, "--from", "human", "--body", "Which packages?")
    decided, received = asker.says(2)
    assert decided == "rejected: npm i" and received.endswith("asks first:\n    Which packages?")
    assert hitl.show(event.id).status == "cancelled"

    asker.order("!run npm i")
    hitl.cancel(agents.question(asker.session).id)
    assert asker.says() == ["rejected: npm i"]

    # The answer to a question that it left open wakes it, as a message would.
    asker.order('!tool ask {"question": "Which colour?", "wait": false}')
    event = agents.question(asker.session)
    agents.reply_with(asker.session, "pending")
    hitl.answer(event.id, "teal")
    assert "Which colour?" in agents.reply_with(asker.session, "teal")


def test_the_typescript_sdks_example_agent(main, hitl, agents):
    approved, rejected, stopped = (
        hitl.sessions.start("Hello", agent="example", wait=False).id for _ in range(3)
    )
    asked = agents.question(approved)
    assert asked.title == "Modifying critical configuration file" and "new-host" in asked.context
    assert asked.action.writes == ("/home/user/project/config.json",)
    main.run("update", asked.id, "--answer", "approve")
    hitl.answer(agents.question(rejected).id, "reject")
    withdrawn = agents.question(stopped)
    assert hitl.sessions.stop(stopped).status == "stopped"
    assert hitl.show(withdrawn.id).status == "cancelled"
    agents.reply_with(approved, "successfully updated")
    agents.reply_with(rejected, "skip the configuration update")
    agents.reaches(approved, "idle")
    assert len(agents.said(approved)) == 3 and hitl.sessions.reports() == []
