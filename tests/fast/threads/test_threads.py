"""Work between agents. In the scenarios, each role has its own worktree and processes."""

import json
import time
from pathlib import Path

import pytest

from ace_hitl import (
    BrokenFileError,
    ConflictError,
    Content,
    DeclinedError,
    EventCancelledError,
    Hitl,
    InvalidInputError,
    NoAnswerError,
    NotFoundError,
)

from support.commands import TIMEOUT_S, answer_by_hand, eventually, header
from support.file_store import build_index

AN_INSTANT = 0.001


class Role:
    def __init__(self, main, name):
        self.tree, self.name = main.worktree(name), name

    def start(self, verb, *arguments):
        return self.tree.start("thread", verb, *arguments, "--agent", self.name, "--json")

    def __call__(self, verb, *arguments, code=0):
        done = self.start(verb, *arguments).finish(code)
        return done.error if code else done.json


@pytest.fixture
def lead(main):
    return Role(main, "lead")


@pytest.fixture
def ada(main):
    return Role(main, "ada")


@pytest.fixture
def threads(hitl):
    return hitl.threads


def task(threads, to="ada", **how):
    return threads.send(agent="lead", to=to, subject="Fix it", **how).id


def story(thread):
    return [(message["from_agent"], message["kind"]) for message in thread["messages"]]


def test_scenario_round_trip(main, lead, ada):
    ref = lead("send", "--to", "ada", "--subject", "Fix login", "--run", "r1", "--task", "T1")["id"]
    assert [(found["id"], found["status"]) for found in ada("fetch")] == [(ref, "pending")]
    assert ada("claim", ref)["status"] == "claimed"
    assert ada("update", ref, "--status", "in_progress")["status"] == "in_progress"
    watching = lead.start("watch", "--status", "blocked")
    ada("update", ref, "--status", "blocked", "--summary", "Which API?")
    waiting = ada.start("wait-reply", ref)

    assert watching.finish().json["message"]["summary"] == "Which API?"
    assert (main.json("pending"), main.json("list")) == ([], [])
    lead("reply", ref, "--summary", "Version 2")
    woken = waiting.finish().json
    assert (woken["woke"], woken["message"]["summary"]) == (True, "Version 2")
    ada("done", ref, "--summary", "Fixed")

    shown = main.json("thread", "show", ref)
    assert (shown["status"], shown["lease"], shown["task_id"]) == ("done", None, "T1")
    assert story(shown) == [
        ("lead", "task"),
        ("ada", "event"),
        ("ada", "progress"),
        ("ada", "question"),
        ("lead", "answer"),
        ("ada", "result"),
    ]
    assert header(main.show(ref)["path"])["thread_status"] == "done"


def test_scenario_claim_conflict(main, lead, ada):
    ref, bob = lead("send", "--to", "ada", "--subject", "Fix login")["id"], Role(main, "bob")
    ada("claim", ref)

    assert [bob(verb, ref, code=4)["code"] for verb in ("claim", "done")] == ["lease_conflict"] * 2
    assert lead("show", ref)["lease"]["holder"] == "ada"


def test_scenario_no_reply(lead, ada):
    ref = lead("send", "--to", "ada", "--subject", "Fix login")["id"]
    ada("claim", "--next")
    ada("update", ref, "--status", "blocked", "--summary", "Which API?")

    error = ada("wait-reply", ref, "--timeout-seconds", "0.05", code=5)

    assert f"ace-hitl thread wait-reply {ref} --agent ada --timeout 0.05s\n" in error["message"]
    shown = lead("show", ref)
    assert (shown["status"], shown["messages"][-1]["summary"]) == ("blocked", "Which API?")


def test_scenario_cancel(lead, ada):
    ref = lead("send", "--to", "ada", "--subject", "Fix login")["id"]
    ada("claim", ref)
    waiting = ada.start("wait-reply", ref)

    lead("cancel", ref, "--reason", "Out of scope")

    assert waiting.finish(6).json["message"]["summary"] == "Out of scope"
    assert [role("show", ref)["status"] for role in (lead, ada)] == ["cancelled"] * 2
    assert ada("done", ref, code=4)["code"] == "invalid_state"


def test_scenario_artifacts_come_back_byte_for_byte(main, lead, ada):
    body = "\ufeff\n  ---\r\nid: no\r\n## Answer\n\\n \x1b[2J é\u2028 \n\n"
    payload, metadata = '{ "n" : 1.10, "big": 123456789012345678901234567890 }\n', '{"b":1,  "a":2}'
    content = ("--body-file", "text.md", "--payload-json", payload, "--artifact", "out/a b.log")
    content += ("--artifact-kind", "log", "--artifact-metadata-json", metadata)
    for role in (lead, ada):
        (role.tree.path / "text.md").write_bytes(body.encode())

    ref = lead("send", "--subject", "Fix login", *content)["id"]
    ada("claim", ref)
    ada("done", ref, *content)
    main.git("worktree", "remove", "--force", "../ada")

    sent, _, result = main.json("thread", "show", ref)["messages"]
    for message, role in ((sent, lead), (result, ada)):
        assert (message["body"], message["payload_json"]) == (body, payload)
        assert message["artifacts"] == [
            {
                "path": "out/a b.log",
                "kind": "log",
                "metadata_json": metadata,
                "absolute_path": f"{role.tree.path}/out/a b.log",
            }
        ]
    assert "\x1b" not in main.run("thread", "show", ref).out
    assert header(main.store / ".mail" / ref / "0000000001.md")["payload_json"] == payload


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("send --subject x --payload-json {", 2, "payload is not valid JSON"),
        ("send --subject x --body a --body-file b", 2, "not both"),
        ("send --subject x --artifact-kind log", 2, "goes with --artifact"),
        ("send --to ada", 2, "needs --subject"),
        ("claim --next", 2, "add --agent NAME"),
        ("--agent ada claim --next", 5, "no matching work for ada"),
        ("fetch --status open", 2, "Allowed: pending, claimed"),
        ("reply zzzzzz Hello", 3, "not found"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(main, threads, arguments, code, message):
    assert message in main.run("thread", *arguments.split(), code=code).err
    assert threads.list() == []


def test_an_expired_lease_serves_until_the_thread_is_claimed_again(threads):
    kept, lost = task(threads), task(threads)
    for ref in (kept, lost):
        threads.claim(ref, agent="ada", lease=AN_INSTANT)
    time.sleep(AN_INSTANT)
    with pytest.raises(ConflictError, match="Nobody holds"):
        threads.renew(kept, agent="ada")

    assert threads.done(kept, agent="ada").status == "done"
    assert threads.claim(agent="bob", pools="ada").id == lost
    for step in (threads.done, threads.fail, threads.renew):
        with pytest.raises(ConflictError) as refusal:
            step(lost, agent="ada")
        assert refusal.value.code == "lease_conflict"
    assert threads.renew(lost, agent="bob", lease=7200).status == "claimed"


def test_next_takes_the_most_urgent_of_ones_own_work(main, threads):
    low, old, _ = (
        task(threads, priority="low"),
        task(threads),
        task(threads, "bob", priority="urgent"),
    )
    anyones, high = task(threads, None), task(threads, priority="high")
    build_index(main)

    order = [high, old, anyones, low]
    assert [thread.id for thread in threads.fetch(agent="ada")] == order
    assert [threads.claim(agent="ada").id for _ in order] == order
    with pytest.raises(NoAnswerError):
        threads.claim(agent="ada")
    assert len(threads.fetch(agent="ada", statuses="claimed", limit=3)) == 3


def test_each_reader_has_a_cursor(threads):
    ref = task(threads)
    threads.claim(ref, agent="ada")
    for text in ("one", "two"):
        threads.reply(ref, text, agent="lead")

    def unread(agent):
        return [thread.unread for thread in threads.fetch(agent=agent, unread=True)]

    def killed(_):
        raise KeyboardInterrupt

    assert (unread("ada"), unread("lead")) == ([2], [1])
    with pytest.raises(KeyboardInterrupt):
        threads.wait_reply(ref, agent="ada", deliver=killed)
    first = threads.wait_reply(ref, agent="ada")
    assert (first.message.summary, unread("ada")) == ("one", [1])
    assert threads.wait_reply(ref, agent="ada").message.summary == "two"
    assert threads.wait_reply(ref, after_message=first.message.id).message.summary == "two"
    assert threads.wait_reply(ref, after_event=0, kinds="event").message.number == 2
    with pytest.raises(NotFoundError):
        threads.wait_reply(ref, after_message="msg-0000000000000000")

    threads.show(ref, agent="lead", mark_read=True)
    assert (unread("ada"), unread("lead")) == ([], [])


def test_an_old_answer_ends_no_new_wait_and_nothing_unread_is_passed_over(threads):
    ref = threads.claim(task(threads), agent="ada").id
    threads.update(ref, "blocked", "Run the tests?", agent="ada")
    threads.reply(ref, "yes", agent="lead")
    threads.update(ref, "blocked", "Drop the table?", agent="ada")
    threads.send("Do not touch production", thread=ref, agent="lead")
    with pytest.raises(NoAnswerError):
        threads.wait_reply(ref, agent="ada", timeout=AN_INSTANT)

    threads.reply(ref, "no", agent="lead")

    wake = threads.wait_reply(ref, agent="ada")
    said = [message.summary for message in (*wake.earlier, wake.message)]
    assert said == ["yes", "Do not touch production", "no"]


def blocked_on_a_person(threads):
    ref = threads.claim(task(threads), agent="ada").id
    return ref, threads.update(ref, "blocked", "Drop it?", agent="ada", to="human").question_id


def test_a_persons_no_is_printed_and_exits_7(main, hitl, threads):
    ref, asked = blocked_on_a_person(threads)
    hitl.answer(asked, "no", note="thanks")

    done = main.run("thread", "wait-reply", ref, "--agent=ada", "--json", code=7)
    received = done.json["message"]
    assert (received["body"], received["payload_json"]) == (
        "no\n\nnote: thanks",
        '{"go_ahead": false}',
    )
    assert done.error["code"] == "declined"
    assert "thanks" in main.run("thread", "wait-reply", ref, "--after-event=0", "--any-answer").out


@pytest.mark.parametrize("way", ["reject", "cancel", "reply"])
def test_no_other_refusal_of_a_persons_is_an_approval(hitl, threads, way):
    ref, asked = blocked_on_a_person(threads)
    {
        "reject": lambda: hitl.answer(asked, choices="reject", note="Keep it"),
        "cancel": lambda: hitl.cancel(asked, reason="Keep it"),
        "reply": lambda: threads.reply(ref, Content(body="No. Keep it"), question=asked),
    }[way]()
    with pytest.raises(DeclinedError) as declined:
        threads.wait_reply(ref, agent="ada")
    assert "Keep it" in str(declined.value.wake.message)


def test_an_answer_that_only_starts_with_no_is_an_approval(hitl, threads):
    ref, asked = blocked_on_a_person(threads)
    hitl.answer(asked, "no cache needed")
    assert threads.wait_reply(ref, agent="ada").message.payload_json is None


def test_a_person_and_a_blocked_worker_can_talk_before_the_answer(hitl, threads):
    ref = threads.claim(task(threads), agent="ada").id
    asked = threads.update(ref, "blocked", "Drop it?", agent="ada", to="human").question_id

    threads.reply(asked, "Which table?")
    assert threads.wait_reply(ref, agent="ada").message.summary == "Which table?"
    threads.reply(ref, "Orders", agent="ada")
    assert threads.wait_reply(asked).message.summary == "Orders"

    hitl.answer(asked, "No")
    assert threads.wait_reply(ref, agent="ada", any_answer=True).message.body == "No"


def test_a_watcher_is_told_once_of_a_lease_that_runs_out(threads):
    ref = threads.claim(task(threads, None), agent="ada", lease=0.2).id
    wake = threads.watch(agent="bob", statuses="pending", timeout=TIMEOUT_S)
    assert (wake.thread.id, wake.thread.lease.expired) == (ref, True)
    with pytest.raises(NoAnswerError):
        threads.watch(agent="bob", statuses="pending", timeout=AN_INSTANT)


def test_watching_in_a_loop_gives_each_change_once(threads):
    first, second = task(threads), task(threads)
    for ref in (first, second):
        threads.claim(ref, agent="ada")
    threads.update(first, "blocked", "Which?", agent="ada")
    threads.renew(first, agent="ada")
    threads.send("By the way", thread=first, agent="lead")
    threads.fail(second, "No", agent="ada")

    def watch():
        return threads.watch(agent="lead", statuses=["blocked", "failed"], timeout=AN_INSTANT)

    assert [watch().message.summary for _ in "12"] == ["Which?", "No"]
    with pytest.raises(NoAnswerError):
        watch()


@pytest.mark.parametrize("way", ["deliver", "thread's id", "hand edit"])
def test_a_question_for_a_person_is_pending_and_its_answer_wakes_the_worker(main, hitl, ada, way):
    ref = hitl.threads.send(to="ada", subject="Fix it").id
    hitl.threads.claim(ref, agent="ada")
    asked = ada("update", ref, "--status", "blocked", "--summary", "Which API?")["question_id"]
    waiting = ada.start("wait-reply", ref)
    [question] = eventually(lambda: [event for event in hitl.pending() if event.waiting])
    assert (question.id, question.questions, question.thread_id) == (asked, ("Which API?",), ref)
    assert question.session == "ada"

    if way == "hand edit":
        answer_by_hand(question.path, "Version 2")
    else:
        hitl.threads.show(ref)
        main.run("deliver", asked if way == "deliver" else ref, stdin="Version 2")

    assert waiting.finish().json["message"]["body"] == "Version 2"
    thread = hitl.threads.show(ref)
    assert (thread.status, thread.message_count, hitl.pending()) == ("blocked", 4, [])
    with pytest.raises(ConflictError):
        hitl.answer(asked, "Version 3", amend=True)


def test_a_broken_question_stops_neither_the_workers_wait_nor_its_steps(hitl, threads):
    ref = threads.claim(task(threads), agent="ada").id
    asked = threads.update(ref, "blocked", "Which API?", agent="ada", to="human").question_id
    Path(hitl.show(asked).path).write_text("")

    with pytest.raises(NoAnswerError):
        threads.wait_reply(ref, agent="ada", timeout=AN_INSTANT)
    threads.reply(ref, "More context", agent="ada")
    assert threads.done(ref, agent="ada").status == "done"


def test_a_question_for_a_person_goes_when_its_thread_moves_on(hitl, threads):
    ref = task(threads)
    threads.claim(ref, agent="ada")
    steps = [
        lambda: threads.reply(ref, "Version 2", agent="lead"),
        lambda: threads.update(ref, "in_progress", agent="ada"),
        lambda: hitl.cancel(hitl.pending()[0].id, reason="not mine"),
        lambda: hitl.cancel(ref),
    ]
    for step in steps:
        threads.update(ref, "blocked", "Which API?", agent="ada", to="operator")
        assert len(hitl.pending()) == 1
        step()
        assert hitl.duty()[:3] == ([], [], [])
    assert "Your question was cancelled: not mine" in [
        m.summary for m in threads.show(ref).messages
    ]


def test_a_thread_is_an_event(main, hitl, threads):
    done, failed, cancelled = (task(threads) for _ in range(3))
    with pytest.raises(ConflictError, match="thread reply"):
        hitl.answer(done, "approve")
    with pytest.raises(ConflictError, match="must stay"):
        hitl.update(done, move_to="archive")
    with pytest.raises(InvalidInputError, match="for work between agents"):
        hitl.create("Hidden from pending?", folder="_threads")
    answer_by_hand(hitl.show(done).path, "By hand")
    assert "An edit cannot end a thread" in hitl.show(done).problem
    for ref, end in ((done, threads.done), (failed, threads.fail), (cancelled, threads.cancel)):
        threads.claim(ref, agent="ada")
        end(ref, "Why", agent="ada")

    assert (hitl.wait(done).outcome, hitl.wait(done).answer) == ("done", "Why")
    for ref, ending in ((failed, DeclinedError), (cancelled, EventCancelledError)):
        with pytest.raises(ending):
            hitl.wait(ref)
    assert (len(hitl.archive(0).archived), threads.list(), hitl.doctor()) == (3, [], [])
    assert threads.show(failed).status == "failed"


def test_an_unknown_id_names_a_new_thread(threads):
    opened = threads.send(thread="login-fix", subject="Fix it", agent="lead")
    again = threads.send("One more thing", thread="login-fix", agent="lead")
    assert (again.id, again.name, again.message_count) == (opened.id, "login-fix", 2)
    assert threads.claim("login-fix", agent="ada").id == opened.id
    assert threads.send(thread=opened.id[-2:], subject="Not its ending").message_count == 1
    with pytest.raises(InvalidInputError, match="To ask a person"):
        task(threads, "human")


def test_a_broken_message_is_named_and_hides_no_other(main, threads):
    ref, other, warnings = task(threads), task(threads), []
    threads.reply(ref, Content(body="Hello"), agent="lead")
    first, last = sorted(Path(main.store, ".mail", ref).glob("*.md"))
    watchful = Hitl(main.path, on_warning=warnings.append).threads

    first.write_text("---\nkind: task\n---\n")
    assert [message.body for message in watchful.show(ref).messages] == ["Hello"]
    last.write_text("")
    with pytest.raises(BrokenFileError, match=last.name):
        watchful.claim(ref, agent="ada")
    assert watchful.claim(agent="ada").id == other
    assert f"{first}:2: " in warnings[0]


def test_a_lost_hint_loses_no_message(main, threads):
    ref = task(threads)
    hint = main.store / ".state" / ref / ".last"
    for number, text in enumerate(("", "1", "junk"), 2):
        hint.write_text(text)
        assert threads.reply(ref, "More", agent="lead").messages[0].number == number
    assert json.loads(hint.read_text()) == 4
