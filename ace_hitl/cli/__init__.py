"""The `ace-hitl` command. Each subcommand parses, calls `Hitl` and prints."""

import gc
import sys


def main() -> None:
    # Nearly all that a command makes lives until it exits, so collecting it is wasted time:
    # both while modules load and in the last collections at exit.
    gc.set_threshold(200_000)
    sys.unraisablehook = _interrupt_again
    try:
        from ace_hitl.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    gc.freeze()
    sys.exit(code)


def _interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that strikes inside a finaliser, and every import runs one."""
    if dropped.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(dropped)
        return
    import signal

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
