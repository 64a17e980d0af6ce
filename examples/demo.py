"""A real ask, answer and effect, in a scratch repository that is removed afterwards.

On a terminal you are the operator. Otherwise this plays both sides.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("ace-hitl"))
INVALID_ANSWER = 2


def announce(who: str, *arguments: str) -> list[str]:
    print(f"\n{who} $ {shlex.join(['ace-hitl', *arguments])}", flush=True)
    return [COMMAND, *arguments]


def make_worktrees(scratch: Path) -> tuple[Path, Path]:
    main, linked = scratch / "shop", scratch / "shop-release"
    git = ["git", "-C", str(main), "-c", "user.name=Demo", "-c", "user.email=demo@example.invalid"]
    main.mkdir()
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    subprocess.run([*git, "worktree", "add", "-q", "-b", "release", str(linked)], check=True)
    deploy = linked / "deploy.sh"
    deploy.write_text('#!/bin/sh\necho "Version 1.4 is live."\n')
    deploy.chmod(0o755)
    return main, linked


def answer(event_id: str, main: Path) -> None:
    while True:
        typed = input("\nYour answer (approve or reject): ") if sys.stdin.isatty() else "approve"
        command = announce("operator", "update", event_id, "--answer", typed or " ")
        status = subprocess.run(command, cwd=main, check=False).returncode
        if status != INVALID_ANSWER:
            return


def play(scratch: Path) -> int:
    main, linked = make_worktrees(scratch)
    print("An agent in the worktree 'release' wants to deploy. It asks, and blocks.")
    question = ("ask", "Deploy version 1.4?", "--effect-arg", "./deploy.sh", "--wait")
    with subprocess.Popen(
        announce("agent", *question),
        cwd=linked,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as agent:
        assert agent.stderr
        try:
            first_line = agent.stderr.readline()
            print(first_line, end="")
            event_id = first_line.split()[-1]
            print("\nThe operator, in the main checkout, sees what would run.")
            subprocess.run(announce("operator", "show", event_id), cwd=main, check=True)
            answer(event_id, main)
            woken = agent.communicate(timeout=60)[0]
        finally:
            agent.kill()
    print(f"\nThe agent wakes, with exit code {agent.returncode}:\n{woken}", end="")
    log = subprocess.run([COMMAND, "log", "--json"], cwd=main, check=True, capture_output=True)
    runs = sum(step["name"] == "hitl.event.effect_started" for step in json.loads(log.stdout))
    print(f"\nTimes that deploy.sh ran, by the audit log: {runs}")
    return 0 if agent.returncode in (0, 7) else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="ace-hitl-demo-") as folder:
        # Neither your settings nor git's take part.
        for name in [name for name in os.environ if name.startswith(("ACE_", "GIT_", "CLAUDE_"))]:
            del os.environ[name]
        os.environ.update(HOME=folder, XDG_CONFIG_HOME=folder, ACE_HITL_PROVIDER="local")
        try:
            sys.exit(play(Path(folder)))
        except (EOFError, KeyboardInterrupt):
            sys.exit("\nNo answer, so nothing ran.")
