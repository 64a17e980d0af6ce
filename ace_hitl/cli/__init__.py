"""The `ace-hitl` command. Each subcommand parses, calls `Hitl` and prints."""

import sys


def main() -> None:
    try:
        from ace_hitl.cli.app import run

        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
