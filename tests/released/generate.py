"""Writes `data/` with a released install. Needs git, bubblewrap and PostgreSQL.

    cd tests && RELEASED/bin/python -m released.generate

The data stands for stores that users have, so never write it again to make a test pass.
The release runs in a sandbox where the folder, the user and the machine have made-up names.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch

from ace_hitl import Hitl
from ace_hitl.store.files.layout import QUIET_S

from . import scenarios, shapes
from .packing import DATA, PLACE, SECRET_KEY, USER, packed
from support.postgres import cluster, programs

COMMAND = str(Path(sys.executable).with_name("ace-hitl"))
STORE = ".ace-local/hitl"


def run(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def write_lines(name, values):
    lines = (json.dumps(value, ensure_ascii=False) + "\n" for value in values)
    (DATA / name).write_text("".join(lines), encoding="utf-8")


def repository(name):
    top = Path(PLACE, name)
    run("git", "init", "-q", "--template=", "-b", "main", top)
    run("git", "commit", "-q", "--allow-empty", "-m", "Start", cwd=top)
    return top


def write_files():
    top = repository("main")
    (top / ".ace/hitl").mkdir(parents=True)
    (top / ".ace/hitl/config.yml").write_text("provider: local\n")
    (top / ".ace/hitl/policy.yml").write_text(scenarios.POLICY)
    agent, person = Hitl(top, session="s-1"), Hitl(top)
    scenarios.first_events(agent, person)
    time.sleep(QUIET_S + 0.1)
    with patch("ace_hitl.store.files.index.WORTHWHILE", 1):  # Else it takes fifty events.
        person.list(folder="all")
    index = (top / STORE / ".state/.index").rename(top.parent / "index")
    scenarios.events(agent, person)
    scenarios.talk(agent, person)
    write_lines("files-shown.jsonl", scenarios.views(person))
    index.replace(top / STORE / ".state/.index")
    (DATA / "files.txt").write_text(packed(top, ".ace", STORE, ".git/ace-hitl"), encoding="utf-8")


@contextmanager
def serving(database):
    command = [COMMAND, "serve", "--port", "0", "--json", "--database", database]
    with subprocess.Popen(command, cwd=PLACE, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def token(database, name, role, *options):
    return run(COMMAND, "token", "create", name, "--role", role, *options, "--database", database)[
        :-1
    ]


@contextmanager
def clients(url, tokens, place):
    """The agent's variables stay set, for its effects' runners."""
    with patch.dict(os.environ, ACE_HITL_URL=url):
        os.environ.update(ACE_HITL_TOKEN=tokens["lead"], ACE_HITL_MACHINE="lead")
        person = Hitl(repository(f"{place}/lead"))
        os.environ.update(ACE_HITL_TOKEN=tokens["builder"], ACE_HITL_MACHINE="builder")
        yield Hitl(repository(f"{place}/builder"), session="s-1"), person


def write_database(database):
    roles = {"builder": "agent", "lead": "admin", "on-call": "operator", "gone": "operator"}
    tokens = {name: token(database, name, role) for name, role in roles.items()}
    tokens["stranger"] = token(database, "stranger", "admin", "--project", "other")
    run(COMMAND, "token", "revoke", "gone", "--database", database)
    settings = ("--approver", "lead", "--approver", "second", "--policy", "-")
    run(
        COMMAND,
        "project",
        "set",
        "default",
        *settings,
        "--database",
        database,
        input=scenarios.POLICY,
    )
    with serving(database) as url, clients(url, tokens, "machines/default") as (agent, person):
        scenarios.first_events(agent, person)
        scenarios.events(agent, person)
        scenarios.talk(agent, person)
        agent.ask("Open approvers", confirm=True, approvers=["second"])
        write_lines("database-shown.jsonl", scenarios.views(person))
    (DATA / "asker.txt").write_text(packed(Path(agent.worktree), STORE), encoding="utf-8")
    lists = {
        name: json.loads(run(COMMAND, name, "list", "--json", "--database", database))
        for name in ("token", "project")
    }
    (DATA / "roster.json").write_text(json.dumps({"tokens": tokens, **lists}, indent=1) + "\n")
    dump = run(programs() / "pg_dump", "--no-owner", database).splitlines(keepends=True)
    noise = ("--", "\n", "\\restrict", "\\unrestrict")
    text = "".join(line for line in dump if not line.startswith(noise))
    (DATA / "database.sql").write_text(text, encoding="utf-8")


def write_requests(database):
    tokens = {"builder": token(database, "builder", "agent")}
    tokens["lead"] = token(database, "lead", "operator")
    names, exchanges = {f"Bearer {value}": name for name, value in tokens.items()}, []

    class Recorder(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}
            connection = HTTPConnection(url.removeprefix("http://").rstrip("/"))
            connection.request("POST", self.path, body, headers)
            reply = connection.getresponse().read()
            name = names[headers["Authorization"]]
            exchanges.append((name, self.path, json.loads(body), json.loads(reply)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with serving(database) as url, ThreadingHTTPServer(("127.0.0.1", 0), Recorder) as recorder:
        threading.Thread(target=recorder.serve_forever, daemon=True).start()
        with clients(f"http://127.0.0.1:{recorder.server_port}", tokens, "loop") as both:
            scenarios.everyday_loop(*both)
        recorder.shutdown()
    write_lines("requests.jsonl", exchanges)


def write_wire():
    """One line for each verb, record and error."""
    sections = (
        f' "{section}": {{\n'
        + ",\n".join(f'  "{name}": {json.dumps(value)}' for name, value in entries.items())
        + "\n }"
        for section, entries in shapes.described().items()
    )
    (DATA / "wire.json").write_text("{\n" + ",\n".join(sections) + "\n}\n")


def in_sandbox():
    with cluster(fsync="off") as postgres, tempfile.NamedTemporaryFile("w") as passwd:
        print(f"{USER}:x:{os.getuid()}:{os.getgid()}::{PLACE}:/bin/sh", file=passwd, flush=True)
        variables = {"HOME": PLACE, "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        variables |= {"ACE_HITL_SECRET_KEY": SECRET_KEY, "PYTHONDONTWRITEBYTECODE": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {f"GIT_{role}_NAME": USER, f"GIT_{role}_EMAIL": "user@example.invalid"}
        sandbox = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/srv", "--dir", PLACE]
        sandbox += [
            "--ro-bind",
            passwd.name,
            "/etc/passwd",
            "--unshare-uts",
            "--hostname",
            "example",
        ]
        databases = [postgres.new_database() for _ in range(2)]
        run(*sandbox, sys.executable, "-m", __spec__.name, *databases, env=variables, umask=0o022)


if __name__ == "__main__":
    if sys.argv[1:]:
        write_wire()
        write_files()
        write_database(sys.argv[1])
        write_requests(sys.argv[2])
    else:
        in_sandbox()
