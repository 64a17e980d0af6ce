import shutil

import pytest

from hosts.claude_host import Claude
from hosts.codex_host import Codex
from hosts.gemini_host import Gemini
from hosts.real_host import PROGRAMS
from support.commands import COMMAND
from support.scratch import DISK, scratch_folder

HOSTS = {host.name: host for host in (Claude, Codex, Gemini)}
# Found on import, before a test's own PATH replaces the real one.
NODE = shutil.which("node")


@pytest.fixture
def tmp_path():
    """On disk, since a host's sandbox has a /dev of its own."""
    with scratch_folder(DISK) as folder:
        yield folder


@pytest.fixture
def place():
    """Where the agent works. The linked worktree is the harder case: it is older than `init`."""
    return "linked"


@pytest.fixture
def host(name, place, main, home, bin_dir):
    # Links, as node's own folder may hold the developer's real agents.
    for program, path in {"ace-hitl": COMMAND, "node": NODE, name: PROGRAMS / name}.items():
        (bin_dir / program).symlink_to(path)
    tree = main.worktree("agent") if place == "linked" else main
    with HOSTS[name](main, tree, home) as host:
        yield host
        assert not host.faults.exists(), host.faults.read_text()
