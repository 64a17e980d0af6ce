"""What macOS and Windows do otherwise, put into the real command where Python meets the system."""

import subprocess
import sys

import pytest

from ace_hitl import Hitl

from support.commands import Result, shell_effect

NO_FSEVENTS = """
from watchdog.observers import api

def refuse(_):
    raise SystemError("Cannot start fsevents stream. Use a kqueue or polling observer instead.")

api.EventEmitter.start = refuse
"""
# Notes each sync, with its file's inode. A full one fails with the error that FULL_SYNC names.
FULL_SYNC = """
import errno, fcntl, os

fcntl.F_FULLFSYNC, control, plain = 51, fcntl.fcntl, os.fsync

def note(kind, fd):
    with open(os.environ["SYNCS"], "a") as log:
        print(kind, os.fstat(fd).st_ino, file=log)

def full(fd, request, *more):
    if request != fcntl.F_FULLFSYNC:
        return control(fd, request, *more)
    if number := getattr(errno, os.environ.get("FULL_SYNC", ""), None):
        raise OSError(number, os.strerror(number))
    note("full", fd)

fcntl.fcntl, os.fsync, os.sync = full, lambda fd: note("plain", fd), None
"""
WINDOWS = """
import sys
sys.platform = "win32"
sys.modules.update(dict.fromkeys(["fcntl", "grp", "pwd", "resource", "termios"]))
from ace_hitl.cli import main
main()
"""


@pytest.fixture
def injected(tmp_path):
    def environment(code):
        (tmp_path / "sitecustomize.py").write_text(code)
        return {"PYTHONPATH": str(tmp_path), "SYNCS": str(tmp_path / "syncs")}

    return environment


def syncs(tmp_path):
    lines = (tmp_path / "syncs").read_text().splitlines()
    return [(kind, int(inode)) for kind, inode in map(str.split, lines)]


def test_a_wait_needs_no_notices(main, hitl, injected):
    event = hitl.ask("Which?", provider="local")
    main.run("wait", event.id, "--timeout", "0.2", env=injected(NO_FSEVENTS), code=5)

    waiter = main.start_waiting(event.id, env=injected(NO_FSEVENTS))
    hitl.answer(event.id, "That one")
    assert "That one" in waiter.finish(0).out


def test_every_sync_reaches_past_the_drives_cache(main, tmp_path, injected):
    env = injected(FULL_SYNC)
    event = main.ask("Go?", *shell_effect("true"), env=env)
    main.run("update", event["id"], "--answer", "approve", env=env)
    main.run("wait", event["id"], env=env)

    done = syncs(tmp_path)
    assert {kind for kind, _ in done} == {"full"}
    record = main.store / ".state" / event["id"] / "record.json"
    assert {("full", path.stat().st_ino) for path in (record, record.parent)} <= {*done}


def test_a_first_backup_of_many_events_is_synced_whole(main, tmp_path, injected):
    hitl = Hitl(main.path)
    for number in range(50):
        hitl.create(f"Number {number}")
    backups = main.path / ".git/ace-hitl-backups"
    backups.rename(tmp_path / "earlier")

    main.run("create", "One more", env=injected(FULL_SYNC))

    done = syncs(tmp_path)
    copies = {path.stat().st_ino for path in backups.rglob("*.md")}
    assert len(copies) == 51 and copies <= {inode for _, inode in done}
    assert done[-1][0] == "full"


def test_only_a_disk_that_knows_no_full_sync_gets_a_plain_one(main, tmp_path, injected):
    env = injected(FULL_SYNC)
    main.run("create", "On a share", env=env | {"FULL_SYNC": "ENOTSUP"})
    assert {kind for kind, _ in syncs(tmp_path)} == {"plain"}

    failed = main.run("create", "On a bad disk", env=env | {"FULL_SYNC": "EIO"}, code=1)
    assert "Input/output error" in failed.err


@pytest.mark.parametrize("arguments", [["list"], ["hook", "claude"]])
def test_windows_is_sent_to_wsl(arguments):
    done = subprocess.run([sys.executable, "-c", WINDOWS, *arguments], capture_output=True)
    [line] = Result(done.returncode, done.stdout, done.stderr).expect(1).err.splitlines()
    assert "needs WSL" in line
