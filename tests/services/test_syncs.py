"""What a command acknowledges would survive a power cut: write, sync, rename, sync the folder."""

import json
from pathlib import Path

import pytest
from services.torture.scenes import waiter_lease
from services.torture.syncs import Replay, check_an_answer_lasts, state_of

from support import answer_by_hand, effect


def test_a_first_event_and_every_folder_above_it(main):
    created = Replay(main, "create", "Which one?")

    event, disk = json.loads(created.out), created.at_success()
    disk.require_lasting(event["path"])
    disk.require_lasting(state_of(main, event["id"]))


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
