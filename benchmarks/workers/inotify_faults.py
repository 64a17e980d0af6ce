"""Takes inotify from this process and its children alone, with a seccomp filter.

At the level of system calls, the fault holds whichever library the product watches with.
"""

import ctypes
import errno
import platform
import struct
import sys

_INIT: dict[str, tuple[int, ...]] = {"x86_64": (253, 294), "aarch64": (26,)}
_ADD_WATCH: dict[str, tuple[int, ...]] = {"x86_64": (254,), "aarch64": (27,)}
# "Error 0" skips the call and reports success: a watch that never has anything to say.
_FAULTS = {"no-instance": (_INIT, errno.EMFILE), "silent": (_ADD_WATCH, 0)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ERRNO, _ALLOW = 0x00050000, 0x7FFF0000
_SET_SECCOMP, _MODE_FILTER, _SET_NO_NEW_PRIVS = 22, 2, 38


def install(mode: str) -> None:
    calls, error = _FAULTS[mode]
    if platform.machine() not in calls:
        sys.exit(f"The numbers of inotify's system calls on {platform.machine()} are not known")
    steps = [(_LOAD, 0, 0, 0)]
    for number in calls[platform.machine()]:
        steps += [(_JUMP_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _ERRNO | error)]
    steps.append((_RETURN, 0, 0, _ALLOW))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    _prctl(_SET_NO_NEW_PRIVS, 1, 0)
    _prctl(_SET_SECCOMP, _MODE_FILTER, ctypes.addressof(program))


def _prctl(option: int, first: int, second: int) -> None:
    arguments = map(ctypes.c_ulong, (first, second, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(option, *arguments):
        raise OSError(ctypes.get_errno(), "Cannot install a seccomp filter")
