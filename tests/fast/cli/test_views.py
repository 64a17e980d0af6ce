"""What relays and scripts read: the Ruby tool's JSON, the outbox and the audit log."""

from support.commands import effect


def test_the_views_cover_requests_and_created_events(main):
    request = main.ask("Deploy?", "--confirm", "--work", "W1", env={"LAB_ATTEMPT_ID": "A-1"})
    created = main.create("Which?", "-Q", "This or that?", "-m", "maybe")
    main.create("Parked", "-m", "archive")

    first, second = main.run("pending").json

    expected = {"id": request["request_id"], "ace_hitl_id": request["id"], "work": "W1"}
    expected |= {"attempt": "A-1", "project": "ace", "harness": "lab-admin", "kind": "confirm"}
    expected |= {"plan": "ace-hitl ask", "question": "Deploy?", "options": ["approve", "reject"]}
    assert expected.items() <= first.items()
    assert isinstance(first["created_at"], int)
    assert (second["id"], second["question"]) == (created["id"], "This or that?")
    assert main.run("duty").json == {"pending": [first, second], "escalated": []}
    assert main.run("deliver", created["id"], stdin="This").json == {
        "id": created["id"],
        "ace_hitl_id": created["id"],
        "work": None,
        "attempt": None,
        "delivered": True,
        "sensitive": False,
    }
    assert main.run("consume", created["id"]).json["answer"] == "This"


def test_states_uses_the_ruby_words_and_never_shows_an_answer(main, hitl):
    events = [main.ask("Word?", *effect("printf", "{answer}"))["id"] for _ in range(4)]
    hitl.answer(events[1], "swordfish")
    hitl.consume(hitl.answer(events[2], "swordfish").id)
    hitl.update(hitl.cancel(events[3]).id, move_to="archive")

    states = main.run("states")

    words = ["created", "answer-delivered", "consumed", "cancelled"]
    assert [row["state"] for row in states.json] == words
    assert (states.json[1]["effect_state"], states.json[3]["reason"]) == (
        "callback-ok",
        "unspecified",
    )
    assert "swordfish" not in states.out + main.on_terminal("states") + repr(hitl.states())


def test_a_terminal_gets_words_unless_json_is_asked_for(main):
    assert main.on_terminal("duty") == "Nothing needs you.\n"
    assert main.on_terminal("pending", "--json") == "[]\n"


def test_the_outbox_keeps_messages_in_order_until_they_are_acknowledged(main):
    agent = main.worktree("agent")
    texts = ["W685 is at " + "a" * 40, "---\nid: x\n---\n\n## Answer\n012345", "no"]
    sent = [agent.run("overseer-send", "--reply-to", "0047", stdin=text).json for text in texts]
    main.git("worktree", "remove", str(agent.path))

    pending = main.run("overseer-pending").json

    assert sent[0] == {"id": pending[0]["id"], "queued": True, "reply_to_message_id": "0047"}
    assert [(row["response"], row["reply_to_message_id"]) for row in pending] == [
        (text, "0047") for text in texts
    ]
    assert main.run("overseer-ack", sent[1]["id"]).json == {
        "id": sent[1]["id"],
        "acknowledged": True,
    }
    assert main.run("overseer-pending").json == [pending[0], pending[2]]
    for unknown in (sent[1]["id"], "../../.gitignore"):
        main.run("overseer-ack", unknown, code=3)
    main.run("overseer-send", stdin=" \n", code=2)
    assert main.json("list") == []


def test_senders_at_once_lose_no_message(main):
    senders = [main.start("overseer-send") for _ in range(6)]
    for number, sender in enumerate(senders):
        sender.process.stdin.write(b"%d" % number)
        sender.process.stdin.close()
        sender.process.stdin = None
    ids = {sender.finish().json["id"] for sender in senders}
    assert {row["id"] for row in main.run("overseer-pending").json} == ids
    assert len(ids) == 6


def test_the_log_tells_the_whole_story(main):
    other = main.create("Another")
    event = main.ask("Deploy?", *effect("true"))
    main.run("wait", event["id"], "--timeout", "0.05", code=5)
    main.run("update", event["id"], "--answer", "approve note: now")
    main.run("consume", event["id"])
    main.run("update", event["id"], "--set", "a=1", "-m", "archive")

    steps = main.json("log", event["request_id"])

    story = "created wait_started wait_timed_out answered effect_started effect_finished"
    names = f"{story} collected consumed updated archived".split()
    assert [step["name"] for step in steps] == [f"hitl.event.{name}" for name in names]
    assert (steps[3]["details"]["questions"], steps[3]["details"]["answer"]) == (
        ["Deploy?"],
        "approve",
    )
    assert steps[3]["details"]["note"] == "now"
    assert main.run("log").out.splitlines()[0].split()[1:3] == [other["id"], "hitl.event.created"]
    main.run("log", "nosuch", code=3)


def test_half_a_line_in_the_log_swallows_nothing(main):
    main.create("Before")
    with open(main.path / ".git/ace-hitl/audit.jsonl", "a") as log:
        log.write('{"at": "2026-')
    main.create("After")
    assert [step["title"] for step in main.json("log")] == ["Before", "After"]
