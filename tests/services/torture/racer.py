"""One rival. For each job on stdin it says `ready`, waits at the barrier, and says how it went."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from ace_hitl import Hitl, HitlError

barrier, gate = map(int, sys.argv[1:])
holding = False


def say(value):
    print(json.dumps(value), flush=True)


def hold_before_the_record(event, arguments):
    """Stop between the check and the change, where only the lock keeps a rival out."""
    global holding
    if holding and event == "os.rename" and str(arguments[1]).endswith("record.json"):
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
    try:
        event = getattr(hitl, verb)(*arguments, **options)
    except HitlError as error:
        return {"verb": verb, "error": error.code, "message": str(error)}
    return {"verb": verb, "id": event.id, "said": event.answer or event.cancel_reason}


sys.addaudithook(hold_before_the_record)
for line in sys.stdin:
    directory, steps, holding = json.loads(line)
    hitl = Hitl(directory)
    say("ready")
    os.read(barrier, 1)
    say([step(hitl, *each) for each in steps])
