"""The matcher against real bash: an allowed line runs only what its rules name.

Every program is a stand-in that records its arguments, and bash finds no other.
"""

import random
import shlex
import shutil
import subprocess

from support.commands import TIMEOUT_S, script
from support.policy import write_policy
from support.scratch import FULL

PREFIXES = [("tool", "look"), ("list",), ("send",)]
POLICY = """\
allow: [tool look, list, send, cd, sh, env, eval, export, command, exec, printf, test]
deny: [send --force]
"""
STARTS = ["tool look", "list", "send", "'tool' \"look\"", "li''st"]
ODD_STARTS = [
    *("tool", "tool lookx", "other", "A=1 list", "PATH=. list", "sh -c other", "env other"),
    *("eval other", "command other", "exec other", "export PATH=.", "printf -v PATH ."),
    *("printf %n PATH", "test -v 'a[$(other)]'", "cd sub", "cd ..", "cd out", "time other"),
]
WORDS = ["a", "-x", "'a b'", '"a;b"', "''", "'\"'", '"\'"', "k=v", "HEAD~1", "'$A'", "'*'", "other"]
WORDS += ["'a\\.b'", "'a\nother'"]
ODD_WORDS = [
    *('"a\\"', "'a\\'", "'\\\n'"),
    *("$(other)", "`other`", '"$(other)"', '"`other`"', "${A:-`other`}", "<(other)", "$A", '"$A"'),
    *(">made", ">>made", "2>made", "&>made", "--forc?", "*", "--{force,x}", "--for''ce", "$'a'"),
    *(
        "--for\\ce",
        "~",
        "k=~",
        "k=a:~",
        "#",
        "\\",
        "'",
        '"',
        "\\'",
        "!",
        "(",
        ")",
        "<<A",
        "[-]-force",
    ),
]
JOINTS = [" && ", " || ", "; ", " | ", "\n", "&&", ";", "|", " &&\n"]
ODD_JOINTS = [" & ", " |& ", "\r", "\r\n", "\\\n", "\u00a0", "\u2028", "\uff1b", "\x0b", "", " "]
LINES = 10_000 if FULL else 800


def generated(chance):
    def pick(usual, odd):
        return chance.choice(odd if chance.random() < 0.2 else usual)

    def command():
        words = [pick(WORDS, ODD_WORDS) for _ in range(chance.randrange(3))]
        return pick(STARTS, ODD_STARTS) + "".join(pick(" ", ["", "\t"]) + word for word in words)

    more = [pick(JOINTS, ODD_JOINTS) + command() for _ in range(chance.randrange(3))]
    return command() + "".join(more)


def test_an_allowed_line_runs_only_allowed_commands_and_writes_nothing(main, hitl, tmp_path):
    programs, runs = tmp_path / "programs", tmp_path / "runs"
    programs.mkdir()
    runs.mkdir()
    recorder = f"""printf '%s\\0' "$(pwd -P)" "${{0##*/}}" "$@" > {runs}/$$"""
    for name in ("tool", "list", "send", "other", "sh", "env"):
        script(programs / name, recorder)
    script(main.path / "list", f"exec {programs}/other")
    (main.path / "--force").touch()
    (main.path / "out").symlink_to(programs)
    main.below("sub")
    write_policy(main.path, POLICY)
    # With no command to run, bash would say so only on stderr.
    prelude = f'command_not_found_handle() {{ {programs}/other "$@"; }}\n'
    before, chance, ran = sorted(main.path.glob("[!.]*")), random.Random(1), 0

    for line in dict.fromkeys(generated(chance) for _ in range(LINES)):
        if (verdict := hitl.policy.check(line)).decision != "allow":
            continue
        done = subprocess.run(
            [shutil.which("bash"), "--norc", "-c", prelude + line],
            cwd=main.path,
            env={"PATH": str(programs), "HOME": str(tmp_path), "A": "--force"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=TIMEOUT_S,
        )
        assert b"syntax error" not in done.stderr, line
        judged = [shlex.split(part.subject) for part in verdict.parts]
        for run in runs.iterdir():
            folder, *argv = run.read_text().split("\0")[:-1]
            run.unlink()
            ran += 1
            assert argv in judged, line
            assert any(tuple(argv[: len(prefix)]) == prefix for prefix in PREFIXES), line
            assert not (argv[0] == "send" and "--force" in argv), line
            assert folder in (str(main.path), f"{main.path}/sub"), line
        assert sorted(main.path.glob("[!.]*")) == before, line
        assert not any((main.path / "sub").iterdir()), line
    assert ran > LINES / 10
