"""Where a test runs: its folder, its HOME and PATH, and a repository."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

# Read now, because each test runs in a cleaned environment.
FULL = os.environ.get("ACE_HITL_TORTURE") == "1"
# The only programs that a test can find by name, so none can reach a real agent.
_TOOLS = "bash cat chmod cp env false git head id mv printf sh sleep tmux touch true yes"
_FOUND = {name: path for name in _TOOLS.split() if (path := shutil.which(name))}


def _in_memory():
    """Syncs and a journal are a third of a test's cost. `make torture` pays it all the same."""
    if FULL or not os.access("/dev/shm", os.W_OK):
        return None
    status = os.statvfs("/dev/shm")
    has_room = status.f_bavail * status.f_frsize > 2**30
    return "/dev/shm" if has_room and not status.f_flag & os.ST_NOEXEC else None


DISK = "/tmp"
MEMORY = _in_memory() or DISK


@contextmanager
def scratch_folder(parent=MEMORY):
    """Unlike pytest's own, short enough to hold a socket, and open to a second user."""
    # A detached process of the product may still be writing in it at the end.
    with tempfile.TemporaryDirectory("", "hitl-", parent, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        yield folder


@contextmanager
def isolated(folder):
    """A clean environment, for this process and those that it starts, with `home` and `bin`."""
    if not (folder / "home").exists():
        (folder / "home").mkdir()
        (folder / "home/.gitconfig").write_text(
            "[user]\nname = Test\nemail = test@example.invalid\n"
        )
        (folder / "bin").mkdir()
        for name, path in _FOUND.items():
            (folder / "bin" / name).symlink_to(path)
    variables = {"HOME": folder / "home", "PATH": folder / "bin", "TMPDIR": folder}
    variables |= {"LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": 1, "ACE_HITL_TRACEBACK": 1}
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
            patch.delenv(name)
        for name, value in variables.items():
            patch.setenv(name, str(value))
        umask = os.umask(0o022)
        try:
            yield
        finally:
            os.umask(umask)


def init_repository(path):
    """With one commit, on `main`."""
    subprocess.run(["git", "init", "-q", "--template=", "-b", "main", path], check=True)
    subprocess.run(["git", "commit", "-q", "--allow-empty", "-m", "Start"], cwd=path, check=True)
    return path
