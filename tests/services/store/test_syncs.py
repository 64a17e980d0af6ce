"""What a command acknowledges would survive a power cut: write, sync, rename, sync the folder."""

import json
from pathlib import Path

import pytest

from ace_hitl import Hitl

from support.commands import answer_by_hand, backup_of, effect
from support.torture.scenarios import waiter_lease
from support.torture.syncs import Replay, check_an_answer_lasts, state_of

pytestmark = pytest.mark.on_disk


def test_a_first_event_and_every_folder_above_it(main):
    created = Replay(main, "create", "Which one?")

    event, disk = json.loads(created.out), created.at_success()
    disk.require_lasting(event["path"])
    disk.require_lasting(state_of(main, event["id"]))
    for path in (Path(event["path"]), state_of(main, event["id"])):
        disk.require_lasting(backup_of(main) / path.relative_to(main.store))
    disk.require_lasting(backup_of(main).with_name("journal"))
    disk.require_lasting(main.store / ".state/.backup")


def test_a_request_and_its_key(main):
    asked = Replay(main, "ask", "Run?", "--provider=local", "--key=k", *effect("true"))

    event, disk = json.loads(asked.out), asked.at_success()
    [key] = (path for path in main.store.glob(".state/.keys/*") if path.read_text() == event["id"])
    for path in (event["path"], state_of(main, event["id"]), key):
        disk.require_lasting(path)


def test_an_answer(main):
    check_an_answer_lasts(main)


def test_an_answer_to_a_waiter(main, hitl):
    event = hitl.update(main.ask()["id"], set=waiter_lease())

    disk = Replay(main, "deliver", event.id, stdin="yes").at_success()

    disk.require_lasting(state_of(main, event.id))
    disk.require_lasting(event.path)


def test_a_cancel(main):
    event_id = main.ask()["id"]
    Replay(main, "cancel", event_id).at_success().require_lasting(state_of(main, event_id))


@pytest.mark.parametrize("command", ["wait", "consume"])
def test_a_receipt(main, hitl, command):
    event_id = hitl.answer(main.ask()["id"], "yes").id
    Replay(main, command, event_id).at_success().require_lasting(state_of(main, event_id))


def test_an_edit_that_only_the_markdown_holds(main):
    event = main.create()
    disk = Replay(main, "update", event["id"], "--add", "tags=kept").at_success()
    disk.require_lasting(event["path"])


@pytest.mark.parametrize("command", ["deliver", "consume"])
def test_the_mark_before_the_effect_starts_and_its_result_before_success(main, command):
    event = main.ask("Run?", *effect("true"))
    if command == "consume":
        answer_by_hand(event["path"], "approve")

    replay = Replay(main, command, event["id"], stdin="approve")

    disk = replay.at_start_of(event["effect"]["argv"][0])
    disk.require_lasting(state_of(main, event["id"]))
    disk.require_lasting(state_of(main, event["id"], "effect-started"))
    disk.require_lasting(backup_of(main) / ".state" / event["id"] / "effect-started")
    disk.require_lasting(main.store / ".state/.duty" / event["id"])
    replay.at_success().require_lasting(state_of(main, event["id"]))


def test_both_ends_of_a_move(main):
    event = main.create()

    moved = Replay(main, "update", event["id"], "--move-to", "archive")

    disk = moved.at_success()
    disk.require_lasting(Path(json.loads(moved.out)["path"]).parent)
    disk.require_lasting(Path(event["path"]).parent)


def test_a_message_and_its_removal(main):
    sent = Replay(main, "overseer-send", stdin="The release is out.")

    [path] = main.store.glob(".mail/overseer/*.md")
    sent.at_success().require_lasting(path)
    Replay(main, "overseer-ack", json.loads(sent.out)["id"]).at_success().require_lasting(path)


def posts(tree, mailbox):
    return sorted(tree.store.glob(f".mail/{mailbox}/*.md"))


def test_a_new_thread_and_its_first_post(main):
    sent = Replay(main, "thread", "send", "--subject=Fix it")

    thread_id, disk = json.loads(sent.out)["id"], sent.at_success()
    for path in (main.show(thread_id)["path"], *posts(main, thread_id)):
        disk.require_lasting(path)
    assert len(posts(main, thread_id)) == 1


def test_each_step_of_a_thread(main, hitl):
    thread_id = hitl.threads.send(subject="Fix it", agent="lead").id
    for verb, *options in (["claim"], ["reply", "--summary=Soon"], ["done"]):
        disk = Replay(main, "thread", "--agent=ada", verb, thread_id, *options).at_success()
        disk.require_lasting(posts(main, thread_id)[-1])


def test_a_told_message(main):
    Hitl(main.path, session="s1").sessions.ping()
    disk = Replay(main, "tell", "s1", "Do not push").at_success()
    disk.require_lasting(*posts(main, "session-*"))


@pytest.mark.parametrize("reader", ["thread", "session"])
def test_a_cursor_moves_after_the_output_and_then_lasts(main, reader):
    hitl = Hitl(main.path, session="s1")
    if reader == "thread":
        thread_id = hitl.threads.send(subject="Fix it", agent="lead").id
        hitl.threads.reply(thread_id, "Version 2", agent="lead")
        replay = Replay(main, "thread", "wait-reply", thread_id, "--agent=ada")
    else:
        hitl.sessions.tell(hitl.sessions.ping().id, "Do not push")
        replay = Replay(main, "session", "inbox", "--session=s1")

    [cursor] = main.store.glob(".mail/*/.read-*")
    assert not replay.at_success().has_changed(cursor)
    replay.at_exit().require_lasting(cursor)


def test_a_task_is_in_an_inbox_before_it_leaves_the_queue(main, hitl):
    hitl.sessions.tell(None, "The task")
    [queued] = posts(main, "tasks")

    replay = Replay(main, "session", "inbox", "--session=s1")

    replay.at_removal_of(queued).require_lasting(*posts(main, "session-*"))


def test_a_later_step_in_the_backup_and_the_stamp_before_its_line(main, hitl):
    thread_id = hitl.threads.send(subject="Fix it", agent="lead").id
    stamp, journal = main.store / ".state/.backup", backup_of(main).with_name("journal")

    replay = Replay(main, "thread", "reply", thread_id, "--agent=lead", "--summary=Soon")

    replay.at_write_of(journal).require_lasting(stamp)
    copy = backup_of(main) / posts(main, thread_id)[-1].relative_to(main.store)
    replay.at_success().require_lasting(copy)
    assert copy.stat().st_nlink == 2
