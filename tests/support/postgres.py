"""A real PostgreSQL of the tests' own, in a scratch folder and on a free loopback port."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path

_ON_PATH = shutil.which("initdb")  # Looked up now, as each test has a PATH of its own.
# PostgreSQL refuses to run as root.
_AS_OWNER = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}


def programs():
    """The folder that has `initdb`. Debian keeps it off the PATH."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), *filter(None, [_ON_PATH])]
    assert found, "These tests need PostgreSQL's server: apt-get install postgresql"
    return Path(found[-1]).resolve().parent


class Cluster:
    def __init__(self, folder, settings):
        self._folder, self._numbers = folder, count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._run("initdb", "--no-sync", "-U", "hitl", "-A", "trust", "-E", "UTF8", "--no-locale")
        lines = {"port": self.port, "listen_addresses": "127.0.0.1", **settings}
        lines["unix_socket_directories"] = ""
        with open(f"{folder}/data/postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in lines.items())

    def _run(self, program, *arguments, check=True):
        done = subprocess.run(
            [programs() / program, "-D", f"{self._folder}/data", *arguments],
            cwd=self._folder,
            env={"PATH": "/usr/bin:/bin"},
            capture_output=True,
            **_AS_OWNER,
        )
        assert done.returncode == 0 or not check, done.stderr.decode()

    def start(self):
        self._run("pg_ctl", "start", "--wait", "--log", f"{self._folder}/log")

    def stop(self, mode="immediate"):
        """`immediate` is a crash: the next start recovers from the write-ahead log."""
        self._run("pg_ctl", "stop", "--mode", mode, check=False)

    def url(self, name):
        return f"postgresql://hitl@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """Its URL."""
        name = f"team_{next(self._numbers)}"
        subprocess.run(
            [programs() / "createdb", f"--maintenance-db={self.url('postgres')}", name], check=True
        )
        return self.url(name)

    def drop_database(self, url):
        sql(self.url("postgres"), f"DROP DATABASE IF EXISTS {url.rpartition('/')[2]} WITH (FORCE)")


@contextmanager
def cluster(parent="/tmp", **settings):
    with tempfile.TemporaryDirectory(prefix="ace-hitl-postgres-", dir=parent) as folder:
        if _AS_OWNER:
            shutil.chown(folder, _AS_OWNER["user"])
        made = Cluster(folder, settings)
        try:
            made.start()
            yield made
        finally:
            made.stop()


def sql(url, statement, *values):
    import psycopg  # The benchmark uses this file too, with nothing installed.

    with psycopg.connect(url, autocommit=True, options="-c search_path=ace_hitl") as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


def dump(url):
    return subprocess.run([programs() / "pg_dump", url], capture_output=True, check=True).stdout
