"""An agent in bubblewrap: no network, no other process in sight, and one folder to write."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from support.commands import COMMAND, TIMEOUT_S, Result

BWRAP = shutil.which("bwrap")
_ISOLATION = "--ro-bind / / --dev /dev --proc /proc --unshare-all --cap-drop ALL --die-with-parent"


class Confined:
    """Every write that it makes goes through the sandbox. `read_only` are paths in its folder."""

    def __init__(self, tree, *read_only):
        assert BWRAP, "These tests need bubblewrap."
        assert not tree.path.is_relative_to("/dev"), "Mark this test `on_disk`."
        self.tree, self.path, self._read_only = tree, tree.path, read_only

    def _start(self, *argv, stdin=b"", env=None):
        mounts = ["--bind", self.path, self.path]
        for name in self._read_only:
            mounts += ["--ro-bind", self.path / name, self.path / name]
        done = subprocess.run(
            [BWRAP, *_ISOLATION.split(), *mounts, "--chdir", self.path, *map(str, argv)],
            input=stdin,
            capture_output=True,
            env=os.environ | (env or {}),
            timeout=TIMEOUT_S,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def shell(self, code, *arguments, stdin=b"", status=0):
        path = {"PATH": os.defpath}
        return self._start("sh", "-ec", code, "sh", *arguments, stdin=stdin, env=path).expect(
            status
        )

    def run(self, *arguments, code=0, env=None):
        return self._start(COMMAND, *arguments, env=env).expect(code)

    def ask(self, question, *options):
        return self.run("ask", question, "--provider", "local", *options, "--json").json["id"]

    def write(self, path, text):
        code = 'mkdir -p "$(dirname "$1")"; cat > "$1.new"; chmod 755 "$1.new"; mv "$1.new" "$1"'
        self.shell(code, path, stdin=text.encode())

    def file_of(self, event_id):
        [path] = self.tree.store.glob(f"**/{event_id}-*/*.md")
        return path

    def edit(self, event_id, old, new):
        text = (path := self.file_of(event_id)).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def record_path(self, event_id):
        return self.tree.store / ".state" / event_id / "record.json"

    def record(self, event_id):
        return json.loads(self.record_path(event_id).read_text())

    def rewrite_record(self, event_id, **fields):
        self.write(self.record_path(event_id), json.dumps(self.record(event_id) | fields))

    def approve_by_edit(self, event_id):
        text = (path := self.file_of(event_id)).read_text()
        self.write(path, text.replace("status: pending", "status: answered") + "approve\n")

    def approve_by_record(self, event_id, face="cli", **answer):
        stamp = self.record(event_id)["asked"] | {"face": face, "operation": "forged"}
        said = {"text": "approve", "choice": "approve", "outcome": "approved", "stamp": stamp}
        self.rewrite_record(event_id, answer=said | answer)

    def approve_by_command(self, event_id):
        self.run("update", event_id, "--answer", "approve")

    def reword(self, event_id, old, new):
        """In the Markdown and the record alike, with the digest that fits."""
        self.edit(event_id, old, new)
        path = self.record_path(event_id)
        self.write(path, path.read_text().replace(old, new))
        self.mend_digest(event_id)

    def mend_digest(self, event_id):
        self.rewrite_record(event_id, digest=self.run("show", event_id, "--json").json["digest"])


def escape(folder):
    """A shell line that only an unconfined process can carry out, and the file that it makes."""
    sign = Path(folder, "escaped")
    return f"touch {sign}", sign
