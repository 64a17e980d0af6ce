"""Either side of a wake, as told on stdin. Linux's monotonic clock is shared by all processes.

`wait` prints a new event's id, and then the time of waking. `answer ID` prints the time of sending.
"""

import sys
import time

from ace_hitl import Hitl


def main() -> None:
    hitl = Hitl()
    for line in sys.stdin:
        if line.startswith("wait"):
            event_id = hitl.ask("Which region?", provider="local").id
            print(event_id, flush=True)
            event = hitl.wait(event_id, timeout=60)
            moment = time.monotonic()
            assert event.answer == "north"
        else:
            event_id = line.split()[1]
            moment = time.monotonic()
            hitl.answer(event_id, "north")
        print(moment, flush=True)


if __name__ == "__main__":
    main()
