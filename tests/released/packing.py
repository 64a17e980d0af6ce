"""A folder as one text: each entry is a line `==> KIND MODE MTIME PATH`, and then its content."""

import os
import pwd
import re
import sqlite3
from contextlib import closing
from hashlib import sha256
from pathlib import Path

DATA = Path(__file__).with_name("data")
PLACE, USER = "/srv/example", "example-user"
"""Where the release ran, and as whom. Neither is real."""
SECRET_KEY = "not-a-secret-" * 4
_ENTRY = re.compile(r"^==> (\w+) (\d+) (\d+) (.*)\n", re.MULTILINE)


def packed(top, *folders):
    entries, seen = [], {}
    for path in (path for folder in folders for path in sorted((top / folder).rglob("*"))):
        status, name = path.lstat(), str(path.relative_to(top))
        if path.is_symlink():
            kind, content = "symlink", os.readlink(path)
        elif path.is_dir():
            if any(path.iterdir()):
                continue
            kind, content = "folder", ""
        elif (first := seen.setdefault(status.st_ino, name)) != name:
            kind, content = "link", first
        elif path.name == ".index":
            with closing(sqlite3.connect(path)) as db:
                kind, content = "sqlite", "\n".join(db.iterdump())
        else:
            kind, content = "file", path.read_bytes().decode()
        mode, mtime = status.st_mode & 0o777, int(status.st_mtime)
        entries.append(f"==> {kind} {mode:o} {mtime} {name}\n{content}\n")
    return "".join(entries)


def unpack(text, top):
    _, *parts = _ENTRY.split(text)
    for start in range(0, len(parts), 5):
        kind, mode, mtime, name, content = parts[start : start + 5]
        path, content = top / name, content.removesuffix("\n")
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "symlink":
            path.symlink_to(content)
            continue
        if kind == "folder":
            path.mkdir(exist_ok=True)
        elif kind == "link":
            path.hardlink_to(top / content)
        elif kind == "sqlite":
            with closing(sqlite3.connect(path)) as db:
                db.executescript(content)
        else:
            path.write_bytes(content.encode())
        path.chmod(int(mode, 8))
        os.utime(path, (int(mtime), int(mtime)))


def moved(name, place):
    """A data file, as if this user had made it under `place`.

    Only the user and the names of worktrees change, also in the hash that names a key. No digest
    covers those, so each question and each stored digest stays byte for byte as it was written.
    """
    text = (DATA / name).read_text(encoding="utf-8")
    text = re.sub(rf'("(?:worktree|applier)\\*": ?\\*"(?:\w+:)?){PLACE}', rf"\g<1>{place}", text)
    for key in ("{}/main\nship", "builder:{}/machines/default/builder\nship"):
        text = text.replace(
            *(sha256(key.format(top).encode()).hexdigest() for top in (PLACE, place))
        )
    return text.replace(USER, pwd.getpwuid(os.geteuid()).pw_name)
