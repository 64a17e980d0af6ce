"""Messages on an ordinary event, between the person and the asker."""

import pytest

from ace_hitl import ConflictError, Hitl, NoAnswerError


def test_the_waiting_asker_learns_of_a_question_and_replies(main):
    agent = main.worktree("agent")
    event = agent.ask("Deploy?", "--confirm")
    asker, onlooker = agent.start_waiting(event["id"]), main.start_waiting(event["id"])

    main.run("thread", "reply", event["id"], "To which region?")

    ended = asker.finish(5)
    assert "    To which region?\n" in ended.out
    assert f"ace-hitl thread reply {event['id']} --from asker" in ended.err
    assert "asked back" in main.run("list").out
    waiter = main.start("thread", "wait-reply", event["id"], "--json")
    agent.run("thread", "reply", event["id"], "--from", "asker", "--body", "Europe")
    assert waiter.finish().json["message"]["body"] == "Europe"

    asker = agent.start_waiting(event["id"])
    assert "the asker wrote" in main.run("list").out
    main.run("update", event["id"], "--answer", "approve", "--expect", event["digest"])
    assert "region" not in asker.finish().out + onlooker.finish().out
    assert [m["body"] for m in main.show(event["id"])["messages"]] == ["To which region?", "Europe"]


def test_a_message_is_given_beside_the_answer_if_it_was_not_read(main, hitl):
    event = hitl.ask("Deploy?", confirm=True, provider="local")
    hitl.threads.reply(event.id, "Mind the cache")
    hitl.answer(event.id, "approve")

    taken = main.run("consume", event.id, "--json")

    assert (taken.json["outcome"], "Mind the cache" in taken.err) == ("approved", True)
    with pytest.raises(ConflictError, match="takes no more"):
        hitl.threads.reply(event.id, "Too late")


def test_a_message_answers_nothing_and_is_delivered_until_it_was_written_out(main, hitl):
    event, received = hitl.ask("Deploy?", confirm=True, provider="local"), []
    hitl.threads.reply(event.id, "approve", kind="answer")

    def killed(*_):
        raise KeyboardInterrupt

    def ending(**how):
        with pytest.raises(NoAnswerError) as error:
            hitl.wait(event.id, timeout=0.01, **how)
        return error.value.code

    assert ending() == "no_answer"
    with pytest.raises(KeyboardInterrupt):
        hitl.wait(event.id, on_messages=killed)
    codes = [ending(on_messages=lambda _, messages: received.extend(messages)) for _ in "12"]
    assert (codes, [message.summary for message in received]) == (
        ["message", "no_answer"],
        ["approve"],
    )


def test_who_speaks_when_nobody_says(main, hitl):
    def addressee(who, event):
        return who.threads.reply(event.id, "Hello").messages[0].to_agent

    agent = Hitl(main.path, session="s1")
    by_session = agent.create("Which?")
    assert [addressee(who, by_session) for who in (agent, hitl, agent)] == [
        "human",
        "asker",
        "human",
    ]

    in_turn = hitl.create("Which?")
    assert [addressee(hitl, in_turn) for _ in "12"] == ["asker", "asker"]
    assert main.run("wait", in_turn.id, "--json", code=5).error["code"] == "message"
    assert "to asker" in main.on_terminal("thread", "reply", in_turn.id, "Typed")
    main.run("wait", in_turn.id, code=5)
    assert [addressee(hitl, in_turn) for _ in "12"] == ["human", "asker"]


def test_a_restarted_asker_gets_it_too_and_consume_still_prints_json(main, hitl):
    event = Hitl(main.path, session="before").create("Which?")
    hitl.threads.reply(event.id, "Which what?")
    [message] = main.run("consume", event.id, "--session", "after", code=5).json["messages"]
    assert message["summary"] == "Which what?"
    assert "Which what?" in main.run("wait", event.id, "--session", "before", code=5).out


def test_a_question_is_not_work(hitl):
    with pytest.raises(ConflictError, match="not work for an agent"):
        hitl.threads.claim(hitl.create("Which?").id, agent="ada")
