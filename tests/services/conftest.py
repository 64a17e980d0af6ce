import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def tmp_path():
    """Unlike pytest's own, short enough to hold a socket, and open to a second user."""
    with tempfile.TemporaryDirectory(prefix="hitl-", dir="/tmp") as folder:
        path = Path(folder).resolve()
        path.chmod(0o755)
        yield path
