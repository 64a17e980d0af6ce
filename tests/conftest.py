import os
import shutil
import signal
import subprocess

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

from support.commands import Tree  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# `nohup` and `&` ignore these. A child would inherit that, but not a handler.
for ending in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(ending) == signal.SIG_IGN:
        signal.signal(ending, lambda *_: None)

# The only programs that a test can find by name, so none can reach a real agent.
TOOLS = "bash cat chmod cp env false git head id mv printf sh sleep tmux touch true yes"
REAL_PATH = os.environ["PATH"]


@pytest.fixture
def bin_dir(tmp_path):
    """The test's own PATH. Stand-ins for other programs go here."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in TOOLS.split():
        if found := shutil.which(name, path=REAL_PATH):
            (folder / name).symlink_to(found)
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, bin_dir, monkeypatch):
    """A scratch HOME and a clean environment, for this process and those that it starts."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    variables = {
        "HOME": folder,
        "PATH": bin_dir,
        "LANG": "C.UTF-8",
        "TMPDIR": tmp_path,
        "GIT_CONFIG_NOSYSTEM": "1",
        "ACE_HITL_TRACEBACK": "1",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    (folder / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
    monkeypatch.chdir(tmp_path)
    umask = os.umask(0o022)
    yield folder
    os.umask(umask)


@pytest.fixture
def started():
    """Background commands. Those that a failed test leaves running are ended."""
    processes = []
    yield processes
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def main(tmp_path, home, started):
    """The main checkout of a new repository."""
    path = tmp_path.resolve() / "main"
    subprocess.run(["git", "init", "-q", "--template=", "-b", "main", path], check=True)
    tree = Tree(path, started)
    tree.git("commit", "-q", "--allow-empty", "-m", "Start")
    return tree


@pytest.fixture
def hitl(main):
    from ace_hitl import Hitl

    return Hitl(main.path)
