"""Runs lines in real shells, and says what they ran and wrote.

The shells find no programs but `cat` and stand-ins that record how they were run. They have no
network, and can write only in a folder that ends with them. This file is also what runs in there.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_BWRAP = shutil.which("bwrap")
SHELLS = {"bash": [shutil.which("bash"), "--norc"], "zsh": [shutil.which("zsh"), "-f"]}
ROOT = "/mnt"
TOP, HOME = f"{ROOT}/files/top", f"{ROOT}/files/home"
FILES = {"a.txt": "a\nsub\n", "b.txt": "b\n", "sub/c d.txt": "c\n", "sub/sub/a.txt": "a\n"}

_CAT = shutil.which("cat")
_BIN, _RUNS = Path(ROOT, "bin"), Path(ROOT, "runs")
_ENVIRONMENT = {"PATH": str(_BIN), "HOME": HOME, "LANG": "C.UTF-8"}
_ENVIRONMENT |= {"TMPDIR": "/dev/shm", "TMPPREFIX": "/dev/shm/zsh"}
SHELLS_OWN = {*_ENVIRONMENT, "PWD", "OLDPWD", "SHLVL", "LOGNAME", "_"}
# Its arguments start with the program's name.
_RECORD = f"""\
text=
if [ "$1" = eat ]; then while IFS= read -r row; do text="$text$row\n"; done; fi
{{ printf '%s\\0' "$(pwd -P)" "$text" "$@"; export -p; }} > {_RUNS}/$$
echo "from $1"
[ "$1" != no ]
"""
# With no such program, a shell would only complain.
_MISSING = {
    "bash": f'command_not_found_handle() {{ {_BIN}/.missing "$@"; }}\n',
    "zsh": f'command_not_found_handler() {{ {_BIN}/.missing "$@"; }}\n',
}


def run_lines(lines, programs):
    """For each line and shell: `runs`, the files `written`, and its `errors`."""
    assert _BWRAP and SHELLS["zsh"][0], "These tests need bubblewrap and zsh."
    sandbox = [_BWRAP, "--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"]
    sandbox += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", ROOT]
    done = subprocess.run(
        [*sandbox, sys.executable, "-I", __file__],
        input=json.dumps([lines, programs, SHELLS, _CAT]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def make_files(top):
    for name, text in FILES.items():
        Path(top, name).parent.mkdir(parents=True, exist_ok=True)
        Path(top, name).write_text(text)


def _contents():
    folders = os.walk(ROOT)
    paths = (Path(folder, name) for folder, _, names in folders for name in names)
    return {str(path): path.read_bytes() for path in paths if path.parent not in (_BIN, _RUNS)}


def _reset():
    for path in Path(ROOT).iterdir():
        if path.is_file():
            path.unlink()
    shutil.rmtree(f"{ROOT}/files", ignore_errors=True)
    os.makedirs(HOME)
    make_files(TOP)


def _run(shell, line, before):
    with subprocess.Popen(
        [*shell, "-c", line],
        cwd=TOP,
        env=_ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        errors = b""
        with suppress(subprocess.TimeoutExpired):
            errors = process.communicate(timeout=2)[1]
        _end_group(process)
    after = _contents()
    written = {
        path: "append" if text.startswith(before.get(path, b"")) else "write"
        for path, text in after.items()
        if text != before.get(path)
    }
    if written:
        _reset()
    return {
        "runs": list(_take_runs()),
        "written": written,
        "errors": errors.decode(errors="replace"),
    }


def _end_group(process):
    """Waits for what a process substitution left running, or it would count for the next line."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    with suppress(ChildProcessError):
        while True:
            os.waitpid(-process.pid, 0)


def _take_runs():
    for path in _RUNS.iterdir():
        *fields, exported = path.read_bytes().decode(errors="replace").split("\0")
        path.unlink()
        if exported:
            variables = dict(word.split("=", 1) for word in shlex.split(exported) if "=" in word)
            yield {
                "folder": fields[0],
                "input": fields[1],
                "words": fields[2:],
                "variables": variables,
            }


def _main():
    lines, programs, shells, cat = json.load(sys.stdin)
    _BIN.mkdir()
    _RUNS.mkdir()
    (_BIN / "cat").symlink_to(cat)
    for name in (*programs, ".missing"):
        named = "" if name == ".missing" else f'set -- {name} "$@"\n'
        (_BIN / name).write_text(f"#!/bin/sh\n{named}{_RECORD}")
        (_BIN / name).chmod(0o755)
    _reset()
    before = _contents()
    seen = [
        {name: _run(shell, _MISSING[name] + line, before) for name, shell in shells.items()}
        for line in lines
    ]
    json.dump(seen, sys.stdout)


if __name__ == "__main__":
    _main()
