"""A kill, a full disk or an I/O error at any file-changing system call loses nothing."""

import random
from collections import Counter

import pytest

from ace_hitl.store.files import layout

from support.scratch import FULL
from support.torture import mail_scenes, scenes
from support.torture.sweep import FAULTS, Sweep

TARGETS = {
    "create": (scenes.Create, "command"),
    "ask": (scenes.Ask, "command"),
    "deliver": (scenes.Deliver, "command"),
    "deliver-runner": (scenes.Deliver, "runner"),
    "deliver-plain": (scenes.DeliverPlain, "command"),
    "deliver-to-waiter": (scenes.DeliverToWaiter, "command"),
    "consume": (scenes.Consume, "command"),
    "consume-due": (scenes.ConsumeDue, "command"),
    "consume-due-runner": (scenes.ConsumeDue, "runner"),
    "ask-attach": (scenes.AskWithAttachment, "command"),
    "deliver-secret": (scenes.DeliverSecret, "command"),
    "consume-secret": (scenes.ConsumeSecret, "command"),
    "cancel": (scenes.Cancel, "command"),
    "move": (scenes.Move, "command"),
    "restore": (scenes.Restore, "command"),
    "deliver-to-backup": (scenes.DeliverToBackup, "command"),
    "prune": (scenes.Prune, "command"),
}
MAIL_TARGETS = {
    "thread-send": (mail_scenes.Send, "command"),
    "thread-claim": (mail_scenes.Claim, "command"),
    "thread-reply": (mail_scenes.Reply, "command"),
    "thread-block": (mail_scenes.Block, "command"),
    "thread-unblock": (mail_scenes.Unblock, "command"),
    "thread-done": (mail_scenes.Done, "command"),
    "tell": (mail_scenes.Tell, "command"),
    "session-inbox": (mail_scenes.Take, "command"),
    "session-task": (mail_scenes.TakeTask, "command"),
}


@pytest.mark.parametrize("target", TARGETS | MAIL_TARGETS)
def test_a_fault_at_any_call_loses_nothing(main, monkeypatch, target):
    monkeypatch.setattr(layout, "QUIET_S", 0.015)
    scene, process = (TARGETS | MAIL_TARGETS)[target]
    share = 1 if FULL else 0.006 if target in MAIL_TARGETS else 0.01
    sweep = Sweep(main, scene(), process)
    cases = [(call, fault) for call in sweep.calls for fault in FAULTS]
    chosen = random.Random(target).sample(cases, max(1, round(len(cases) * share)))

    failures = []
    for call, fault in sorted(chosen, key=cases.index):
        try:
            sweep.strike(call, fault)
        except (Exception, pytest.fail.Exception) as error:
            error.add_note(f"After {fault} at {call}")
            failures.append(error)

    counts = Counter(fault for _, fault in chosen)
    tally = ", ".join(f"{counts[fault]} {fault}" for fault in FAULTS)
    print(f"{target}: {len(sweep.calls)} calls; {len(chosen)} cases ({tally})")
    if failures:
        raise BaseExceptionGroup(f"{len(failures)} of {len(chosen)} cases failed", failures)


def test_a_store_and_its_backup_agree_on_a_mark_whose_copy_could_not_be_synced(main, monkeypatch):
    monkeypatch.setattr(layout, "QUIET_S", 0.015)
    sweep = Sweep(main, scenes.Deliver(), "runner")
    copied = next(
        n
        for n, call in enumerate(sweep.calls)
        if "ace-hitl-backups" in call.paths[-1] and call.paths[-1].endswith("/effect-started")
    )
    sweep.strike(next(call for call in sweep.calls[copied:] if call.name == "fsync"), "ENOSPC")
