"""One racer. For each job on stdin it says `ready`, waits at the barrier, and says how it went."""

import json
import os
import sys
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

from ace_hitl import Hitl, HitlError
from ace_hitl.model.threads import Thread

barrier, gate = map(int, sys.argv[1:])
holding = False


def say(value):
    print(json.dumps(value), flush=True)


def hold_before_the_change(event, arguments):
    """Stop between the check and the change, where only the lock keeps a racer out."""
    if holding and event == "open" and isinstance(path := arguments[0], str):
        # A post is written under its id first.
        reached = path.startswith(".msg-") and arguments[2] & os.O_CREAT
    else:
        reached = event == "os.rename" and str(arguments[1]).endswith("record.json")
    if holding and reached:
        hold()


def hold(*_):
    global holding
    if holding:
        holding = False
        say("held")
        os.read(gate, 1)


def save_stale(store, event_id, text):
    """As an editor does: by rename, with no lock."""
    for path in Path(store).glob(f"**/{event_id}-*.hitl.s.md"):
        swap = path.with_name(f".swap-{os.getpid()}")
        swap.write_text(text)
        swap.rename(path)


def step(hitl, verb, arguments, options):
    if verb == "save_stale":
        with suppress(FileNotFoundError):  # A move took the folder away.
            save_stale(*arguments)
        return {"verb": verb}
    if verb == "take":
        taken = Hitl(hitl.worktree, session=arguments[0]).sessions.inbox(deliver=hold)
        return {"verb": verb, "said": [message.text for message in taken.messages]}
    try:
        event = attrgetter(verb)(hitl)(*arguments, **options)
    except HitlError as error:
        return {"verb": verb, "error": error.code, "message": str(error)}
    if isinstance(event, Thread):
        return {"verb": verb, "id": event.id, "said": event.messages[-1].from_agent}
    return {"verb": verb, "id": event.id, "said": event.answer or event.cancel_reason}


if urls := os.environ.get("RACER_URLS", "").split():
    os.environ["ACE_HITL_URL"] = urls[os.getpid() % len(urls)]
sys.addaudithook(hold_before_the_change)
for line in sys.stdin:
    directory, steps, holding = json.loads(line)
    hitl = Hitl(directory)
    say("ready")
    os.read(barrier, 1)
    say([step(hitl, *each) for each in steps])
