import gc
import shutil
import signal
from contextlib import chdir

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("support")

from support.commands import Tree  # noqa: E402
from support.scratch import DISK, MEMORY, init_repository, isolated, scratch_folder  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Each worker loads every test and library. Collecting those again and again is wasted time.
gc.set_threshold(50_000)

# `nohup` and `&` ignore these. A child would inherit that, but not a handler.
for ending in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(ending) == signal.SIG_IGN:
        signal.signal(ending, lambda *_: None)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def tmp_path(request):
    on_disk = request.node.get_closest_marker("on_disk")
    with scratch_folder(DISK if on_disk else MEMORY) as folder:
        yield folder


@pytest.fixture(autouse=True)
def home(tmp_path):
    """A scratch HOME and a clean environment."""
    with isolated(tmp_path), chdir(tmp_path):
        yield tmp_path / "home"


@pytest.fixture
def bin_dir(tmp_path, home):
    """The test's own PATH. Stand-ins for other programs go here."""
    return tmp_path / "bin"


@pytest.fixture
def started():
    """Background commands. Those that a failed test leaves running are ended."""
    processes = []
    yield processes
    for process in processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def repository_template():
    with scratch_folder() as folder:
        with isolated(folder):
            init_repository(folder / "main")
        yield folder / "main"


@pytest.fixture
def main(tmp_path, home, started, repository_template):
    """The main checkout of a new repository."""
    return Tree(shutil.copytree(repository_template, tmp_path / "main"), started)


@pytest.fixture
def hitl(main):
    from ace_hitl import Hitl

    return Hitl(main.path)
