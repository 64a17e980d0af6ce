"""The `ace-hitl` command. Each subcommand parses, calls `Hitl` and prints."""

import gc
import sys


def main() -> None:
    if sys.platform == "win32":
        sys.exit("ace-hitl needs WSL on Windows. Install it, and run it and your agents, in there.")
    # Nearly all that a command makes lives until it exits, so collecting it is wasted time:
    # both while modules load and in the last collections at exit.
    gc.set_threshold(200_000)
    sys.unraisablehook = _interrupt_again
    try:
        code = _hook(sys.argv[2:]) if sys.argv[1:2] == ["hook"] else _run()
    except KeyboardInterrupt:
        code = 130
    gc.freeze()
    sys.exit(code)


def _run() -> int:
    from ace_hitl.cli.app import run

    return run(sys.argv[1:])


def _hook(arguments: list[str]) -> int:
    """A host's call never reaches Click, which is slow to import. Nor may a mistyped one exit 2,
    which tells the host to block."""
    from ace_hitl.agents.hooks.call import HOSTS

    word = next((word for word in arguments if not word.startswith("-")), "")
    if word in HOSTS and {"-h", "--help"}.isdisjoint(arguments):
        from ace_hitl.agents.hooks.entry import main

        return main([word, *(option for option in arguments if option != word)])
    code = _run()
    return 1 if code == 2 and word not in ("install", "status", "uninstall") else code


def _interrupt_again(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that strikes inside a finaliser, and every import runs one."""
    if dropped.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(dropped)
        return
    import signal

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.01)
