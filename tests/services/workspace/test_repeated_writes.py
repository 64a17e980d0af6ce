"""What is sent again after a lost reply arrives once, and each message shows who wrote it."""

# ruff: noqa: F811

from support.acp import agents  # noqa: F401
from support.inbox import SEND, in_loop, inbox
from support.retries import proxy
from support.server import Server

ONCE = {"Idempotency-Key": "1"}


def test_a_task_that_was_delivered_meanwhile_is_not_queued_again(either_team):
    page = either_team.server.signed_in(either_team.token("on-call", "operator"))
    agent = either_team.machine("builder").hitl(session="s-1")
    assert page.get("/page/writes/1").json() == {"arrived": False}

    first = page.post("/api/v1/tasks", json={"text": "Tidy up"}, headers=ONCE).json()
    assert [message.text for message in agent.sessions.inbox().messages] == ["Tidy up"]
    again = page.post("/api/v1/tasks", json={"text": "Tidy up"}, headers=ONCE).json()

    assert again["id"] == first["id"] and page.get("/api/v1/tasks").json() == []
    assert page.get("/page/writes/1").json() == {"arrived": True}


def test_an_instruction_that_was_withdrawn_meanwhile_is_not_queued_again(either_team):
    page = either_team.server.signed_in(either_team.token("on-call", "operator"))
    agent = either_team.machine("builder").hitl(session="s-1")
    agent.sessions.ping()
    path = "/api/v1/sessions/s-1/messages"

    first = page.post(path, json={"text": "Push it"}, headers=ONCE).json()
    assert page.delete(f"{path}/{first['id']}").is_success
    again = page.post(path, json={"text": "Push it"}, headers=ONCE).json()

    assert again["id"] == first["id"] and not agent.sessions.inbox().messages


def test_the_page_can_learn_of_each_write_to_a_blocked_thread(team):
    page, other = (team.server.signed_in(team.token(name, "operator")) for name in ("a", "b"))
    threads = team.machine("builder").hitl().threads
    ref = threads.send(subject="Build", agent="lead").id
    threads.claim(ref, agent="worker")
    question = threads.update(ref, "blocked", "Which API?", agent="worker", to="human").question_id

    for key, event, path, body in (
        ("ask", question, f"threads/{question}/reply", {"body": "Why?"}),
        ("answer", ref, f"threads/{ref}/reply", {"body": "The new one", "question": question}),
        ("cancel", ref, f"threads/{ref}/cancel", {}),
    ):
        outcome = f"/page/writes/{key}?event={event}"
        assert not page.get(outcome).json()["arrived"]
        for _ in range(2):
            sent = page.post(f"/api/v1/{path}", json=body, headers={"Idempotency-Key": key})
            assert sent.is_success, sent.text
        assert page.get(outcome).json()["arrived"] and not other.get(outcome).json()["arrived"]

    said = [each for each in threads.show(ref).messages if each.from_agent == "human"]
    assert [(each.body, each.author) for each in said] == [
        ("Why?", "a"),
        ("The new one", "a"),
        ("", "a"),
    ]


def test_a_repeated_start_gives_the_first_session(main, agents):
    agents.add_settings("max_sessions: 1")
    with Server(main) as server:
        first, again = (
            server.api.post("/sessions", json={"prompt": "Go"}, headers=ONCE) for _ in range(2)
        )
        assert (again.status_code, again.json()["id"]) == (201, first.json()["id"])
        assert server.api.post(f"/sessions/{first.json()['id']}/clear").is_success


def test_only_ones_own_words_are_from_you(team):
    own, other = (team.server.signed_in(team.token(name, "operator")) for name in ("a", "b"))
    agent = team.machine("builder").hitl(session="s-1")
    event, thread = agent.ask("Which?"), agent.threads.send(subject="Build", agent="lead")
    for page in (own, other):
        for path, body in {
            "/tasks": {"text": "Later"},
            "/sessions/s-1/messages": {"text": "Now"},
            f"/threads/{event.id}/reply": {"body": "Why?"},
            f"/threads/{thread.id}/reply": {"body": "Hurry"},
        }.items():
            assert page.post(f"/api/v1{path}", json=body).is_success

    def people(page, path):
        remarks = page.get(f"/page/{path}").json()["conversation"]["remarks"]
        return [remark["sender"] for remark in remarks if remark["by_person"]]

    for path in ("sessions/s-1", f"events/{event.id}", f"threads/{thread.id}"):
        assert (people(own, path), people(other, path)) == (["you", "b"], ["a", "you"])
    assert people(own, "next-session") == ["you (task)", "b (task)"]


@in_loop
async def test_the_terminal_inbox_asks_back_once_however_often_it_is_sent(team, monkeypatch):
    agent, machine = team.machine("builder").hitl(), team.machine("on-call", "operator")
    event, lost = agent.ask("Migrate?", confirm=True), {"threads.reply"}

    with proxy(team.server, lambda verb, reply: None if verb in lost else reply) as lossy:
        for name, value in (machine.variables | lossy | {"ACE_HITL_RETRY_FOR": "0.01"}).items():
            monkeypatch.setenv(name, value)
        async with inbox(machine, event, size=(200, 40)) as person:
            await person.drawn()
            await person.press("m", *"Why?", SEND)
            await person.sees("cannot be reached")
            lost.clear()
            await person.press(SEND)
            await person.until(lambda: not person.app.state.drafts.unsent())
            await person.sees("you · ")
    assert [message.body for message in agent.threads.show(event.id).messages] == ["Why?"]
