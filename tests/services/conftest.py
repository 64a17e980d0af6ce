import tempfile
from pathlib import Path

import pytest

from support.slack.workspace import slack  # noqa: F401


@pytest.fixture
def tmp_path():
    """Unlike pytest's own, short enough to hold a socket, and open to a second user."""
    with tempfile.TemporaryDirectory(prefix="hitl-", dir="/tmp") as folder:
        path = Path(folder).resolve()
        path.chmod(0o755)
        yield path


@pytest.fixture(scope="session")
def postgres():
    """Shared by a worker's tests. One that stops its database makes a cluster of its own."""
    from support.postgres import cluster

    with cluster(fsync="off") as made:
        yield made


@pytest.fixture
def database(postgres):
    """The URL of an empty one."""
    return postgres.new_database()


@pytest.fixture
def team(main, database):
    from support.team import Team

    with Team(main, database) as made:
        yield made


@pytest.fixture(params=["files", "postgres"])
def either_team(request, main):
    from support.team import Team

    with Team(
        main, request.getfixturevalue("database") if request.param != "files" else None
    ) as made:
        yield made
