"""A kill, a full disk or an I/O error at any file-changing system call loses nothing."""

import random
from collections import Counter

import pytest

from ace_hitl.store.files import layout

from support.scratch import FULL
from support.torture import mail_scenarios, scenarios
from support.torture.sweep import FAULTS, Sweep

TARGETS = {
    "create": (scenarios.Create, "command"),
    "ask": (scenarios.Ask, "command"),
    "deliver": (scenarios.Deliver, "command"),
    "deliver-runner": (scenarios.Deliver, "runner"),
    "deliver-plain": (scenarios.DeliverPlain, "command"),
    "deliver-to-waiter": (scenarios.DeliverToWaiter, "command"),
    "consume": (scenarios.Consume, "command"),
    "consume-due": (scenarios.ConsumeDue, "command"),
    "consume-due-runner": (scenarios.ConsumeDue, "runner"),
    "ask-attach": (scenarios.AskWithAttachment, "command"),
    "deliver-secret": (scenarios.DeliverSecret, "command"),
    "consume-secret": (scenarios.ConsumeSecret, "command"),
    "cancel": (scenarios.Cancel, "command"),
    "move": (scenarios.Move, "command"),
    "restore": (scenarios.Restore, "command"),
    "deliver-to-backup": (scenarios.DeliverToBackup, "command"),
    "prune": (scenarios.Prune, "command"),
}
MAIL_TARGETS = {
    "thread-send": (mail_scenarios.Send, "command"),
    "thread-claim": (mail_scenarios.Claim, "command"),
    "thread-reply": (mail_scenarios.Reply, "command"),
    "thread-block": (mail_scenarios.Block, "command"),
    "thread-unblock": (mail_scenarios.Unblock, "command"),
    "thread-done": (mail_scenarios.Done, "command"),
    "tell": (mail_scenarios.Tell, "command"),
    "session-inbox": (mail_scenarios.Take, "command"),
    "session-task": (mail_scenarios.TakeTask, "command"),
}


@pytest.mark.parametrize("target", TARGETS | MAIL_TARGETS)
def test_a_fault_at_any_call_loses_nothing(main, monkeypatch, target):
    monkeypatch.setattr(layout, "QUIET_S", 0.015)
    scenario, process = (TARGETS | MAIL_TARGETS)[target]
    share = 1 if FULL else 0.006 if target in MAIL_TARGETS else 0.01
    sweep = Sweep(main, scenario(), process)
    cases = [(call, fault) for call in sweep.calls for fault in FAULTS]
    chosen = random.Random(target).sample(cases, max(1, round(len(cases) * share)))

    failures = []
    for call, fault in sorted(chosen, key=cases.index):
        try:
            sweep.inject(call, fault)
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
    sweep = Sweep(main, scenarios.Deliver(), "runner")
    copied = next(
        n
        for n, call in enumerate(sweep.calls)
        if "ace-hitl-backups" in call.paths[-1] and call.paths[-1].endswith("/effect-started")
    )
    sweep.inject(next(call for call in sweep.calls[copied:] if call.name == "fsync"), "ENOSPC")
