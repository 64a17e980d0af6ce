"""The `ace-hitl` command. Each subcommand parses, calls `Hitl` and prints."""

import gc
import sys


def main() -> None:
    # Nearly all that a command makes lives until it exits, so collecting it is wasted time:
    # both while modules load and in the last collections at exit.
    gc.set_threshold(200_000)
    try:
        from ace_hitl.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    gc.freeze()
    sys.exit(code)
