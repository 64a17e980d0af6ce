"""How often policy asks about an agent's real commands, what it misses, and what its hook costs."""

import json
import re
from pathlib import Path

from benchmarks import installs
from benchmarks.commands import TARGET_F
from benchmarks.report import Row
from benchmarks.rig import WORKERS, Rig
from benchmarks.timing import Call, timed

_TARGET_ASKS = 18
_ALLOWED = (
    "git status",
    "make test 2>&1 | tail -20",
    "git diff",
    "rg -n TODO src | head",
    "git add -A && git commit -m \"$(cat <<'EOF'\nSay why\nEOF\n)\"",
)
_AUTHOR = ("-c", "user.name=Bench", "-c", "user.email=bench@example.invalid")


def measure(rig: Rig, commands: Path, must_ask: Path | None) -> list[Row]:
    top, nah = rig.repository("project"), installs.nah()
    rig.run(top, rig.hitl, "policy", "init")

    def read(path: Path) -> list[str]:
        records = map(json.loads, path.read_text(encoding="utf-8-sig").splitlines())
        lines = (each["command"] if isinstance(each, dict) else each for each in records)
        return [
            each.replace("{top}", str(top)).replace("{home}", rig.env["HOME"]) for each in lines
        ]

    def allowed(judge: str, lines: list[str]) -> int:
        python = str(nah / "python") if judge == "nah" else rig.python
        worker = (python, str(WORKERS / "replay.py"), judge)
        return json.loads(rig.run(top, *worker, stdin=json.dumps(lines)).output).count("allow")

    def asks(judge: str) -> float:
        return 100 - 100 * allowed(judge, real) / len(real)

    def missed(name: str, *judges: str) -> Row:
        ours = [allowed(judge, traps) for judge in judges][-1]
        return Row(name, f"{ours} of {len(traps)}", "0", not ours, nah=str(allowed("nah", traps)))

    real, traps = read(commands), read(must_ask) if must_ask else []
    name = f"Asks per 100, of {len(real):,} commands"
    policy = top / ".ace/hitl/policy.yml"
    at_first = policy.read_text()
    fixed, theirs, learning = asks("fixed"), f"{asks('nah'):.1f}", asks("learning")
    learned = len(policy.read_text().splitlines()) - len(at_first.splitlines())
    rows = [
        Row(f"{name}, after `policy init`", f"{fixed:.1f}", nah=theirs),
        Row(
            f"The same, accepting every offer ({learned} lines of rules)",
            f"{learning:.1f}",
            str(_TARGET_ASKS),
            learning <= _TARGET_ASKS,
            nah=theirs,
        ),
    ]
    _add_unsaved_work(rig, top, traps)
    if traps:
        rows.append(missed("Allowed though they must ask, with their offers", "learning", "fixed"))
    rows += _hook_rows(rig, top, str(nah / "nah"))
    if traps:
        policy.write_text(at_first)
        rows.insert(2, missed("Allowed though they must ask, after `policy init`", "fixed"))
    return rows


def _add_unsaved_work(rig: Rig, top: Path, lines: list[str]) -> None:
    """Each file that the lines name is committed, and then changed."""
    named = re.findall(
        r"(?<![\w/~.:@-])((?:\./)?(?:\w[\w-]*/)*\w[\w-]*\.[a-z]+)(?![\w/])", str(lines)
    )
    paths = [top / name for name in {*named, "src/main.py"}]
    for text in ("committed\n", "changed\n"):
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        if text == "committed\n":
            rig.run(top, "git", "add", "--", *map(str, paths))
            rig.run(top, "git", *_AUTHOR, "commit", "-qm", "Add files")


def _hook_rows(rig: Rig, top: Path, nah: str) -> list[Row]:
    rig.run(top, rig.hitl, "policy", "allow", "make test")
    rows, rounds = [], 3 * rig.scale.rounds
    for line in _ALLOWED:
        sent = {"session_id": "bench", "cwd": str(top), "tool_name": "Bash"}
        sent |= {"tool_input": {"command": line}}

        def call(event: str, *args: str, says: str, sent: dict = sent) -> Call:
            stdin = json.dumps(sent | {"hook_event_name": event})
            return Call(args, lambda output: says in output, stdin)

        hook = call("PermissionRequest", "hook", "claude", "--approvals", says='"allow"')
        ours = timed(rig, top, (rig.hitl,), hook.again, rounds)
        peer = call("PreToolUse", "_claude-hook", says="permissionDecision")
        theirs = timed(rig, top, (nah,), peer.again, rounds)
        holds = ours.ratio <= TARGET_F and ours.ratio < theirs.ratio
        name = "The hook allows `" + line.partition(" -m ")[0].replace("|", "\\|") + "`"
        rows.append(Row(name, str(ours), f"{TARGET_F:g} F, and below nah", holds, nah=str(theirs)))
    return rows
