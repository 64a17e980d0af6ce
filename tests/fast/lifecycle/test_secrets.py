"""A secret reaches its one taker, and nothing else."""

import json
import os
import select
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from ace_hitl import (
    Clipboard,
    ConflictError,
    Effect,
    EscalatedError,
    HitlError,
    Input,
    InvalidAnswerError,
    NotFoundError,
)
from ace_hitl.lifecycle import secrets
from ace_hitl.model.receipts import receipt_steps

from support.commands import (
    COMMAND,
    TIMEOUT_S,
    age_answer,
    answer_by_hand,
    effect,
    eventually,
    header,
    rewrite,
    shell_effect,
)

CODE = "012345"
TOKEN = "s3cr3t-token"
FORM = {
    "choices": ["go", "reject"],
    "inputs": [Input("user"), Input("token", required=True, sensitive=True, pattern="s.*")],
}


def holders(tree, secret):
    """Every file of the repository that has it, git's folder and the log included."""
    files = (path for path in tree.path.rglob("*") if path.is_file())
    # The digits of a time or a hash may spell a code by chance, but not between these marks.
    marks = [f"{before}{secret}".encode() for before in ("\n", '"', " ", "=")]
    return [path for path in files if any(mark in path.read_bytes() for mark in marks)]


def secret_file(tree, event_id):
    return tree.store / ".state" / event_id / "secret"


@pytest.fixture
def ask(hitl):
    return lambda **how: hitl.ask("Code?", provider="local", **(how or {"secret": True}))


def test_one_consume_gets_it_and_no_view_does(main):
    event = main.ask("Code?", "--secret")
    waiter = main.start_waiting(event["id"])
    assert main.run("deliver", event["id"], stdin=f"{CODE}\r\n").json["sensitive"] is True

    waited = waiter.finish().out
    assert "Answer: [REDACTED]\nThe secret is not printed here. Take it, once: ace-hitl" in waited
    views = ("show ID", "show ID --content --json", "wait ID --json", "list --json", "log")
    for view in views:
        assert f'"{CODE}' not in main.run(*view.replace("ID", event["id"]).split()).out
    assert holders(main, CODE) == [secret_file(main, event["id"])]
    assert stat.S_IMODE(secret_file(main, event["id"]).stat().st_mode) == 0o600

    main.worktree("other").run("consume", event["id"], code=9)
    taken = main.run("consume", event["id"]).json
    assert (taken["answer"], taken["sensitive"]) == (CODE, True)
    assert CODE not in main.run("consume", event["id"], code=4).out
    assert holders(main, CODE) == []


def test_a_waiting_consume_gets_it(main, hitl, ask):
    event = ask()
    taker = main.start_waiting(event.id, command="consume")
    assert hitl.answer(event.id, "no more secrets").answer == "[REDACTED]"
    assert taker.finish().json["answer"] == "no more secrets"
    assert holders(main, "no more secrets") == []


def test_an_effect_gets_it_on_stdin_and_then_nobody_does(main, tmp_path):
    got = tmp_path / "got"
    event = main.ask("Code?", "--secret", *shell_effect('cat > "$1"; cat "$1"; exit 3', got))
    assert event["choices"] == []

    result = main.run("deliver", event["id"], stdin=CODE).json["effect"]

    assert (got.read_text(), result["exit_status"], result["output"]) == (f"{CODE}\n", 3, None)
    assert holders(main, CODE) == []
    assert main.run("consume", event["id"], code=8).json["answer"] == "[REDACTED]"
    refusal = main.run("ask", "?", "--secret", *effect("cat", "{answer}"), code=2).err
    assert "cannot go into {answer}" in refusal


def test_one_that_does_not_match_runs_nothing_and_is_dropped(main, hitl, ask):
    event = ask(secret=True, effect=Effect(("true",), match=r"\d{6}"))
    assert hitl.answer(event.id, TOKEN).effect.state == "mismatch"
    assert holders(main, TOKEN) == []


def test_any_second_answer_is_a_conflict_that_repeats_neither(main, hitl, ask):
    event = ask()
    hitl.answer(event.id, CODE)
    for text, amend in ((CODE, False), (TOKEN, False), (TOKEN, True), ("[REDACTED]", False)):
        with pytest.raises(ConflictError, match=r"refused: \[REDACTED]$"):
            hitl.answer(event.id, text, amend=amend)
    assert hitl.consume(event.id).answer == CODE
    assert holders(main, CODE) + holders(main, TOKEN) == []


def test_as_an_argument_it_is_refused_with_the_right_way(main, hitl, ask):
    event, form = ask(), ask(**FORM)
    ways = [
        ("update", event.id, "--answer", TOKEN),
        ("update", form.id, "--choice", "go", "--input", f"token={TOKEN}"),
        ("update", form.id, "--answer", f"go\ntoken: {TOKEN}"),
        ("update", event.id, "--input", f"code={TOKEN}"),
        ("edit", event.id),
    ]
    for way in ways:
        error = main.run(*way, "--json", code=2).error
        assert error["code"] == "secret_exposed"
        assert f"ace-hitl deliver {way[1]}" in error["message"]
        assert TOKEN not in error["message"]
    for command in ("deliver", "answer"):
        assert TOKEN not in main.run(command, event.id, TOKEN, code=2).err
    assert "would show on the screen" in main.on_terminal("deliver", event.id)
    assert (len(hitl.pending()), holders(main, TOKEN)) == (2, [])

    main.run("update", event.id, "--answer", "no")
    main.run("consume", event.id, code=7)


def test_typed_into_the_file_it_is_refused_and_removed(main, hitl, ask):
    event = ask()
    waiter = main.start_waiting(event.id, command="consume")
    answer_by_hand(event.path, TOKEN)

    assert f"ace-hitl answer {event.id}" in waiter.process.stderr.readline().decode()
    shown = hitl.show(event.id)
    assert (shown.open, shown.draft, header(event.path)["status"]) == (True, None, "pending")
    assert "refused and removed" in shown.problem
    assert holders(main, TOKEN) == []

    hitl.answer(event.id, CODE)
    assert waiter.finish().json["answer"] == CODE


@pytest.mark.parametrize("fate", ["draft", "late", "unmarked", "cancelled", "recordless"])
def test_no_way_of_typing_it_into_the_file_passes_it_on(main, hitl, ask, fate):
    event = ask()
    path, stale = Path(event.path), Path(event.path).read_text()
    if fate == "late":
        hitl.answer(event.id, CODE)
    edits = {"unmarked": ("secret: true\n", ""), "cancelled": (": pending", ": cancelled")}
    path.write_text(stale.replace(*edits.get(fate, ("", ""))) + TOKEN)
    if fate == "recordless":
        (main.store / ".state" / event.id / "record.json").unlink()

    seen = (hitl.list(), hitl.show(event.id), hitl.content(event.id), hitl.log())

    assert TOKEN not in repr(seen)
    assert holders(main, TOKEN) == [path] * (fate == "recordless")


def test_taking_the_mark_out_of_the_header_does_not_expose_it(main, hitl, ask):
    event = ask()
    rewrite(event.path, "secret: true\n", "")
    hitl.answer(event.id, TOKEN)
    assert (header(event.path)["secret"], holders(main, TOKEN)) == (
        True,
        [secret_file(main, event.id)],
    )


PLACES = {
    "title": ('title: "Code?"', f'title: "Code? {TOKEN}"'),
    "key": ("tags: []", f"tags: []\ncode: {TOKEN}"),
    "status": ("status: pending", f"status: {TOKEN}"),
    "lease": ("tags: []", f"tags: []\nwaiter_provider: {TOKEN}"),
    "no yaml": ("tags: []", f"tags: []\n{TOKEN}"),
    "above": ("---\nid:", f"{TOKEN}\n---\nid:"),
    "bullet": ("- Code?", f"- Code? {TOKEN}"),
    "context": ("By text.", f"By text. {TOKEN}"),
    "hint": (" -->", f" {TOKEN} -->"),
    "section": ("\n## Answer", f"\n## Refused edits\n\n{TOKEN}\n\n## Answer"),
    "heading": ("\n## Answer", f"\n## Answer {TOKEN}"),
    "reason": ("status: pending", f"status: cancelled\ncancel_reason: {TOKEN}"),
}


@pytest.mark.parametrize(
    ("place", "is_late"), [*((place, False) for place in PLACES), ("title", True), ("reason", True)]
)
def test_typed_anywhere_in_the_file_it_is_removed(main, hitl, ask, monkeypatch, place, is_late):
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 0)
    event = hitl.update(ask(secret=True, body="By text.").id, set={"ticket": "T-1"})
    path, stale = Path(event.path), Path(event.path).read_text()
    if is_late:
        hitl.answer(event.id, CODE)
    path.write_text(stale)
    rewrite(path, *PLACES[place])
    for copy in (f"{path.name}~", f".{path.name}.swp"):
        path.with_name(copy).write_text(path.read_text())

    seen = (hitl.list(), shown := hitl.show(event.id), hitl.content(event.id), hitl.log())

    assert TOKEN not in repr(seen)
    assert holders(main, TOKEN) == []
    assert (shown.title, shown.context, shown.metadata["ticket"]) == ("Code?", "By text.", "T-1")
    assert place == "lease" or "refused and removed" in shown.refused[-1].text
    if place == "reason" and not is_late:
        assert shown.state == "cancelled"
    else:
        assert is_late or hitl.answer(event.id, CODE)
        assert hitl.consume(event.id).answer == CODE


def test_a_stale_save_is_put_right_without_a_word_and_a_no_by_hand_counts(hitl, ask):
    event = ask()
    path, stale = Path(event.path), Path(event.path).read_text()
    hitl.update(event.id, add={"tags": "kept"})
    path.write_bytes(stale.replace("\n", "\r\n").encode())
    answer_by_hand(path, "no")

    shown = hitl.show(event.id)

    assert (shown.outcome, shown.refused, header(path)["tags"]) == ("rejected", (), ["kept"])


def consume_into(main, event_id, **how):
    return subprocess.Popen(
        [COMMAND, "consume", event_id], cwd=main.path, stderr=subprocess.PIPE, **how
    )


def is_filled(pipe):
    return select.select([pipe], [], [], TIMEOUT_S)[0]


# There a pipe's writer learns its content from `fstat` alone, and only while it has a reader.
MACOS_PIPES = """
import fcntl, os, select, stat, sys, termios

fstat, ioctl, sys.platform = os.fstat, fcntl.ioctl, "darwin"
sys.modules["watchdog.observers.fsevents"] = sys.modules["watchdog.observers.kqueue"] = None

def with_size(fd):
    status, hang_up = fstat(fd), select.poll()
    hang_up.register(fd, 0)
    if not stat.S_ISFIFO(status.st_mode) or hang_up.poll(0):
        return status
    size = int.from_bytes(ioctl(fd, termios.FIONREAD, bytes(4)), sys.byteorder)
    return os.stat_result((*status[:6], size, *status[7:]))

os.fstat, fcntl.ioctl = with_size, lambda *_: bytes(4)
"""
NO_PROC = """
import os

def without_proc(call):
    return lambda path, *more, **how: call(
        "/missing" if path == "/proc/self/fd/1" else path, *more, **how
    )

os.open, os.access = map(without_proc, (os.open, os.access))
"""
PIPES = {"native": "", "macOS": MACOS_PIPES, "no /proc": NO_PROC}


@pytest.fixture(params=PIPES)
def pipes(request, tmp_path, monkeypatch):
    if PIPES[request.param] and sys.platform == "linux":
        (tmp_path / "sitecustomize.py").write_text(PIPES[request.param])
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return request.param if sys.platform == "linux" else "macOS"


def named_pipe(path):
    os.mkfifo(path)
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK), os.open(path, os.O_WRONLY)


@pytest.mark.usefixtures("pipes")
@pytest.mark.parametrize(
    "reader", ["gone", "leaves", "leaves late", "leaves a named pipe", "full disk", "closed"]
)
def test_one_that_nothing_read_is_kept_for_the_next_consume(main, hitl, ask, reader, tmp_path):
    event = ask(**FORM)
    hitl.answer(event.id, f"go\ntoken: {TOKEN}")
    read_end, write_end = named_pipe(tmp_path / "fifo") if "named" in reader else os.pipe()
    with open(read_end, "rb") as pipe, open(write_end, "wb") as out, ExitStack() as stack:
        how = {
            "stdout": stack.enter_context(open("/dev/full", "wb")) if reader == "full disk" else out
        }
        if reader == "closed":
            how["preexec_fn"] = lambda: os.close(1)
        if reader == "gone":
            pipe.close()
        taker = stack.enter_context(consume_into(main, event.id, **how))
        if reader == "leaves late":
            assert taker.wait(TIMEOUT_S) == 0
        if reader.startswith("leaves"):
            assert is_filled(pipe)
            pipe.close()
        said = taker.communicate(timeout=TIMEOUT_S)[1].decode()
    if not reader.startswith("leaves"):
        assert (taker.returncode, "was not taken" in said) == (1, True)

    eventually(lambda: not hitl.show(event.id).consumed_at)
    assert hitl.consume(event.id).values == {"token": TOKEN}
    assert holders(main, TOKEN) == []


@pytest.mark.parametrize("size", [1, -1])
def test_one_that_was_read_even_late_or_in_part_is_never_given_again(main, hitl, ask, size, pipes):
    event = ask()
    hitl.answer(event.id, TOKEN)
    with consume_into(main, event.id, stdout=subprocess.PIPE, bufsize=0) as taker:
        assert (taker.wait(TIMEOUT_S) == 0) if size < 0 else is_filled(taker.stdout)
        assert size > 0 or TOKEN.encode() in taker.stdout.read()
        taker.stdout.read(1)
        if size > 0 and pipes != "native":  # That byte went ahead of the secret.
            taker.stdout.read(1)
        taker.stdout.close()
    with pytest.raises(ConflictError, match="already consumed"):
        hitl.consume(event.id)


def test_a_failure_on_the_way_to_the_caller_keeps_it(hitl, ask):
    def fail(*_):
        raise BrokenPipeError

    event = ask()
    hitl.threads.reply(event.id, "Which account?")
    hitl.answer(event.id, TOKEN)
    with pytest.raises(HitlError):
        hitl.consume(event.id, on_messages=fail)
    assert hitl.consume(event.id).answer == TOKEN


def test_a_sensitive_input_is_kept_the_same_way(main, hitl, ask):
    event = ask(**FORM)
    for typed in (
        TOKEN,
        f"go\ntokn: {TOKEN}",
        f"go\ntoken: x{TOKEN}",
        f"go\n  {TOKEN}\ntoken: s",
        f"go token={TOKEN}\ntoken: s",
        f"go\nuser: a token: {TOKEN}\ntoken: s",
    ):
        with pytest.raises(InvalidAnswerError) as refusal:
            hitl.answer(event.id, typed)
        assert TOKEN not in str(refusal.value)

    answer_by_hand(event.path, f"go\nuser: ada\n  token: {TOKEN}\ntoken: {TOKEN}\ntokn: {TOKEN}")
    assert (hitl.show(event.id).draft, holders(main, TOKEN)) == ("go\nuser: ada", [])

    main.run("deliver", event.id, stdin=f"go\nuser: ada\ntoken: {TOKEN}")
    assert hitl.wait(event.id).values == {"user": "ada", "token": "[REDACTED]"}
    assert holders(main, TOKEN) == [secret_file(main, event.id)]
    assert hitl.consume(event.id).values == {"user": "ada", "token": TOKEN}


def test_a_sensitive_number_keeps_its_zeros_and_a_rejection_keeps_nothing(main, hitl, ask):
    event = ask(inputs=[Input("pin", kind="number", sensitive=True)])
    hitl.answer(event.id, CODE)
    assert hitl.consume(event.id).values == {"pin": CODE}

    hitl.answer(ask(**FORM).id, choices="reject", inputs={"token": TOKEN})
    assert holders(main, TOKEN) == []


def test_after_ten_minutes_it_is_gone(main, hitl, ask):
    event = ask()
    hitl.answer(event.id, TOKEN)
    age_answer(main, event.id)

    hitl.list()

    assert holders(main, TOKEN) == []
    assert main.run("consume", event.id, "--json", code=6).error["code"] == "secret_expired"


def test_one_that_expired_is_shown_as_expired(main, hitl, ask):
    def receipt():
        return receipt_steps(hitl.show(event.id), None)[-1].words

    event = ask(secret=True, key="code")
    hitl.answer(event.id, TOKEN)
    assert (hitl.wait(event.id).secret_expired, receipt()) == (False, "The secret is not taken yet")
    age_answer(main, event.id)

    waited, shown = main.run("wait", event.id, code=6).out, main.run("show", event.id).out

    assert "Expired: " in waited and "consume" not in waited
    assert "Expired: " in shown and "Collected" not in shown
    assert "secret expired" in main.run("list").out
    assert (receipt(), hitl.log(event.id)[-1].name) == ("Expired", "hitl.event.secret_expired")
    assert ask(secret=True, key="code").id != event.id


def test_an_effect_whose_secret_is_gone_does_not_run(main, hitl, ask, monkeypatch):
    def cannot_start(*_, **__):
        raise HitlError("no runner")

    event = ask(secret=True, effect=Effect(("touch", "ran")))
    with monkeypatch.context() as patch:
        patch.setattr("ace_hitl.effects.launch.launch", cannot_start)
        assert hitl.answer(event.id, TOKEN).effect.state == "due"
    age_answer(main, event.id)

    with pytest.raises(EscalatedError, match="its secret expired"):
        hitl.wait(event.id)
    assert (hitl.show(event.id).secret_expired, (main.path / "ran").exists()) == (True, False)


def test_it_leaves_the_disk_in_time_even_if_nobody_looks(main, hitl, ask, monkeypatch):
    event = ask()
    monkeypatch.setattr(secrets, "LIFETIME_S", 1)
    hitl.answer(event.id, TOKEN)
    assert eventually(lambda: holders(main, TOKEN) == [])


def test_a_sensitive_hand_off_is_only_there_to_be_copied(main, hitl, ask):
    event = ask(confirm=True, clipboard=Clipboard("Device code", TOKEN))
    assert (event.clipboard.value, hitl.clipboard(event.id)) == ("[REDACTED]", TOKEN)
    assert TOKEN not in main.run("show", event.id, "--content", "--json").out

    hitl.cancel(event.id)

    assert not secret_file(main, event.id).with_name("clipboard").exists()
    with pytest.raises(NotFoundError):
        hitl.clipboard(event.id)


@pytest.mark.parametrize(
    "place", ["title", "key", "bullet", "context", "hint", "section", "remark"]
)
def test_it_is_removed_too_where_an_earlier_record_has_no_copy_of_the_file(
    main, hitl, ask, place, monkeypatch
):
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 0)
    event = ask(secret=True, body="By text.")
    path = main.store / ".state" / event.id / "record.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"markdown": None}))
    rewrite(event.path, *PLACES.get(place, ("tags: []", f"tags: [] # {TOKEN}")))
    assert "refused and removed" in hitl.show(event.id).problem
    assert holders(main, TOKEN) == []
    hitl.answer(event.id, CODE)
    assert hitl.consume(event.id).answer == CODE
