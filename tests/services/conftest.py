import pytest

from support.ntfy import ntfy, phone  # noqa: F401
from support.scratch import MEMORY
from support.slack.workspace import slack  # noqa: F401
from support.tmux import tmux  # noqa: F401


@pytest.fixture(scope="session")
def postgres():
    """Shared by a worker's tests. One that stops its database makes a cluster of its own."""
    from support.postgres import cluster

    with cluster(MEMORY, fsync="off") as made:
        yield made


@pytest.fixture
def database(postgres):
    """The URL of an empty one."""
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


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
