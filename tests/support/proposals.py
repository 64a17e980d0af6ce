"""Makes diffs as people do: with git."""

import os
import subprocess

from ace_hitl import Hitl

LINES = "".join(f"line {number}\n" for number in range(1, 10))
FIFTH = "--- a/a.txt\n+++ b/a.txt\n@@ -4,3 +4,3 @@\n line 4\n-line 5\n+five\n line 6\n"
CHANGED = LINES.replace("line 5", "five")


def adding(path, text="new", mode="100644"):
    ending = "\\ No newline at end of file\n" * (mode == "120000")
    return (
        f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
        f"@@ -0,0 +1 @@\n+{text}\n{ending}"
    )


def diff_of(tree, before, change):
    """Runs two shell scripts, and leaves the files as the first made them."""
    commit = "git add -A && git -c user.name=t -c user.email=t@t commit -qm start --allow-empty"
    script = (
        f"set -e; {before}; {commit}; {change}; git add -A; "
        "git diff --cached --binary -C -C; git reset -q --hard"
    )
    tools = os.environ | {"PATH": f"{os.environ['PATH']}:{os.defpath}"}
    return subprocess.run(
        ["sh", "-c", script], cwd=tree.path, env=tools, capture_output=True, check=True
    ).stdout


def approved(tree, diff, **options):
    hitl = Hitl(tree.path)
    return hitl.answer(hitl.propose(diff, **options).id, "approve")


def files_in(tree):
    found = {}
    for path in tree.path.rglob("*"):
        name = str(path.relative_to(tree.path))
        if name.split("/")[0] not in (".git", ".ace-local"):
            is_plain = path.is_file() and not path.is_symlink()
            link = os.readlink(path) if path.is_symlink() else None
            found[name] = (path.read_bytes(), path.stat().st_mode) if is_plain else link
    return found
