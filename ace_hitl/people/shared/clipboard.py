"""Puts a value on the desktop's clipboard, through a program's stdin and never its arguments."""

import subprocess
from contextlib import suppress

_PROGRAMS = (
    ("pbcopy",),
    ("wl-copy",),
    ("xclip", "-selection", "clipboard"),
    ("xsel", "--clipboard", "--input"),
)
_TIMEOUT_S = 3


def copy(value: str) -> bool:
    """False if no program could. Their output is dropped, since it might repeat the value."""
    for argv in _PROGRAMS:
        with suppress(OSError, subprocess.SubprocessError):
            subprocess.run(
                argv,
                input=value.encode(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=_TIMEOUT_S,
                start_new_session=True,  # Some stay on to serve the clipboard.
                check=True,
            )
            return True
    return False
