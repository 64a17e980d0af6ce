"""Empties a secret's file when its time is up, even if nobody runs a command until then.

The timer holds the open file and no path, so it can touch nothing else. It ends as soon as the
secret has been taken.
"""

import os
import subprocess
import sys
from contextlib import suppress

from ace_hitl.store.files import disk
from ace_hitl.system.privileges import regained

_TIMER = """
import os, sys, time
if os.fork():
    os._exit(0)
deadline = time.time() + float(sys.argv[1])
while os.fstat(0).st_nlink and time.time() < deadline:
    time.sleep(0.25)
if os.fstat(0).st_nlink:
    os.ftruncate(0, 0)
"""


def expire_later(path: str, seconds: float) -> None:
    """If the timer cannot start, the next read of the event still drops the secret."""
    with suppress(OSError):
        fd = disk.open_file(path, os.O_WRONLY | os.O_NONBLOCK)
        try:
            with regained():
                subprocess.run(
                    [sys.executable, "-I", "-S", "-c", _TIMER, str(seconds)],
                    stdin=fd,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    cwd="/",
                    start_new_session=True,
                    check=False,
                )
        finally:
            os.close(fd)
