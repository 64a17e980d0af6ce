"""Input past the limits is refused by name, and no name or link leads a write out of the store.

A command that takes too much memory or processor time is killed, so nothing here is timed.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ace_hitl import Action, Effect, HitlError, Input, InvalidInputError, NotFoundError

from support.commands import COMMAND, TIMEOUT_S, Result, effect, rewrite
from support.ruby_files import answered, put, ruby_text

MIB = 1024 * 1024
MEMORY, CPU_S = 256 * MIB, 3
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
BAD_YAML = {
    "lists": ("deep: " + "[" * 100_000 + "]" * 100_000 + "\n", "nesting"),
    "maps": ("deep: " + "{a: " * 100_000 + "}" * 100_000 + "\n", "nesting"),
    "indents": ("".join(f"{' ' * n}a:\n" for n in range(1000)), "nesting"),
    "aliases": (BOMB, "aliases"),
    "invalid lines": ("".join(f"k{n}: [@]\n" for n in range(MIB // 4)), "invalid YAML"),
    "one invalid line repeated": ("questions: [@]\n" * (MIB // 15), "invalid YAML"),
}


def _cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_S, CPU_S))
    if sys.platform == "linux":  # macOS refuses this limit.
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))


def capped(tree, *arguments, code, stdin=os.devnull):
    with open(stdin, "rb") as source:
        done = subprocess.run(
            [COMMAND, *map(str, arguments), "--json"],
            cwd=tree.path,
            stdin=source,
            capture_output=True,
            preexec_fn=_cap,
            timeout=TIMEOUT_S,
        )
    return Result(done.returncode, done.stdout, done.stderr).expect(code)


@pytest.mark.parametrize("size", ["just over", "endless"])
def test_huge_text_is_refused(main, hitl, tmp_path, size):
    source = Path("/dev/zero") if size == "endless" else tmp_path / "huge"
    event, ask = hitl.create("Which?"), ("ask", "Go?", "--provider", "local", "--body-file")
    for what, limit, arguments in [
        ("answer", 1, ("deliver", event.id)),
        ("message", 1, ("overseer-send",)),
        ("", 4, (*ask, "-")),
        ("", 4, (*ask, source)),
    ]:
        if size != "endless":
            source.write_bytes(b"x" * (limit * MIB + 1))
        error = capped(main, *arguments, stdin=source, code=2).error
        assert error["code"] == "too_large"
        assert f"{what} is over the limit of" in error["message"]
    assert (hitl.list(), hitl.overseer_pending()) == ([event], [])


def test_a_huge_file_is_refused_unread(main, hitl):
    event, whole = hitl.create("Huge"), hitl.create("Whole")
    os.truncate(event.path, 64 * 1024 * MIB)

    listed = capped(main, "list", code=0)
    assert [row["id"] for row in listed.json] == [whole.id]
    assert f"{event.path}: is over the limit of 4 MiB" in listed.err
    assert capped(main, "doctor", code=1).json[0]["message"] == "is over the limit of 4 MiB"

    main.configure("")
    settings = main.path / ".ace/hitl/config.yml"
    os.truncate(settings, 64 * 1024 * MIB)
    assert f"{settings}: is over the limit of 4 MiB" in capped(main, "list", code=2).err
    settings.unlink()
    settings.symlink_to("/dev/zero")
    assert f"{settings}: is not a regular file" in capped(main, "list", code=2).err


@pytest.mark.parametrize("name", BAD_YAML)
def test_costly_yaml_is_refused_in_a_header_and_in_settings(main, name):
    text, cause = BAD_YAML[name]
    path = put(main, ruby_text(more=text))

    error = capped(main, "show", "8p2dv0", code=1).error
    assert error["message"].startswith(f"{path}:")
    assert cause in error["message"]

    main.configure(text)
    error = capped(main, "list", code=2).error
    assert error["code"] == "invalid_settings"
    assert cause in error["message"]


def test_deep_nesting_in_set_is_refused_or_kept_as_text(main, hitl):
    event, brackets = hitl.create("Which?"), "[" * 50_000 + "]" * 50_000

    refused = capped(main, "update", event.id, "--set", "a." * 50_000 + "a=1", code=2)
    assert refused.error["message"].startswith("Invalid key")
    assert hitl.show(event.id) == event
    kept = capped(main, "update", event.id, "--set", f"a={brackets}", code=0)
    assert kept.json["metadata"] == {"a": [brackets[1:-1]]}


def test_a_regular_expression_that_never_ends_is_given_up(main):
    event = main.ask("Name?", "--effect-match", "(a+)+b", *effect("touch", main.path / "ran"))

    result = capped(main, "update", event["id"], "--answer", "a" * 100, code=0).json["effect"]

    assert result["state"] == "mismatch"
    assert "--effect-match took over a second" in result["detail"]
    assert not (main.path / "ran").exists()


@pytest.fixture
def outside(tmp_path):
    folder = tmp_path / "outside"
    folder.mkdir()
    return folder


def contents(folder):
    paths = (folder, *folder.rglob("*"))
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def write_in_every_way(hitl, event_id):
    """Any of these may be refused, but only by one of our errors."""
    for step in (
        lambda: hitl.list(folder="all"),
        lambda: [hitl.overseer_ack(message.id) for message in hitl.overseer_pending()],
        lambda: hitl.overseer_send("Hello"),
        lambda: hitl.create("New", folder="later"),
        lambda: hitl.wait(event_id, timeout=0.01),
        lambda: hitl.update(event_id, set={"a": "b"}, answer="reject"),
        lambda: hitl.update(event_id, move_to="later"),
        lambda: hitl.archive(0),
        lambda: hitl.doctor(fix=True),
    ):
        with suppress(HitlError):
            step()


@pytest.mark.parametrize(
    "name",
    [
        "{folder}",
        "{file}",
        "_later",
        "_archive",
        ".gitignore",
        ".state",
        ".state/{id}",
        ".state/{id}/lock",
        ".state/{id}/record.json",
        ".state/{id}/location",
        ".state/.index",
        ".state/.duty",
        ".mail",
        ".mail/overseer",
        ".mail/overseer/.lock",
        ".audit.jsonl",
    ],
)
def test_a_link_leads_no_write_out_of_the_store(main, hitl, outside, name):
    event = hitl.ask("Go?", effect=Effect(("true",)), provider="local")
    hitl.update(event.id, set={"a": "a"})
    hitl.overseer_send("Hello")
    for folder in ("_later", "_archive", ".state/.duty"):
        (main.store / folder).mkdir()
    (main.store / ".state/.duty" / event.id).touch()
    (main.store / ".state/.index").touch()
    (main.store / ".audit.jsonl").write_text("spooled\n")
    file = Path(event.path)
    link = main.store / name.format(id=event.id, folder=file.parent, file=file)
    target = Path(shutil.move(link, outside / "target"))
    link.symlink_to(target)
    if target.is_dir():
        (target / ".tmp-4194305-00000000").touch()
        os.utime(target / ".tmp-4194305-00000000", (0, 0))
    if name == ".state/.index":
        for number in range(60):
            put(main, ruby_text(), f"8p2d{number:02}")
    before = contents(outside)

    write_in_every_way(hitl, event.id)

    assert contents(outside) == before


def test_a_location_that_points_outside_is_not_followed(main, hitl, outside):
    event = hitl.create("Which?")
    folder = Path(event.path).parent
    copy = shutil.copytree(folder, outside / folder.name)
    before = contents(outside)

    for number, hint in enumerate((os.path.relpath(copy, main.store), str(copy))):
        (main.store / ".state" / event.id / "location").write_text(hint)
        assert hitl.update(event.id, set={"n": number}).path == event.path
    assert contents(outside) == before


def test_an_id_or_a_folder_name_leads_nowhere_outside(main, hitl, outside):
    event = hitl.create("../../../../outside/x")
    path = put(main, answered(ruby_text(), "Oats"))
    rewrite(path, "id: 8p2dv0", "id: ../../../../outside/x")
    way = os.path.relpath(outside, main.store)
    before = contents(outside)

    assert hitl.update("8p2dv0", move_to="archive").id == "8p2dv0"
    for folder in (way, f"a/../{way}", outside, ".state"):
        with pytest.raises(InvalidInputError, match="Invalid folder"):
            hitl.update(event.id, move_to=str(folder))
    assert "Invalid folder" in main.run("create", "x", "-m", way, code=2).err
    for ref in (f"../{way}", "../../"):
        for verb in (hitl.cancel, hitl.overseer_ack):
            with pytest.raises(NotFoundError):
                verb(ref)
    assert contents(outside) == before
    assert Path(event.path).parents[1] == main.store


def test_a_long_run_of_blanks_in_a_list_is_read_within_the_cap(main):
    item = f"a{' ' * 120_000}b"
    updated = capped(main, "update", main.create()["id"], "--set", f"k=[{item}, c]", code=0)
    assert updated.json["metadata"] == {"k": [item, "c"]}


@pytest.mark.parametrize("named", [True, False])
def test_an_endless_line_to_the_prompt_is_refused(main, hitl, named):
    event = hitl.create("Which?")
    done = capped(main, "answer", *[event.id] * named, stdin="/dev/zero", code=2)
    assert done.error["code"] == "too_large" and hitl.show(event.id).open


def test_an_input_of_endless_lines_is_refused(main, hitl):
    hitl.ask("Go?", inputs=[Input("notes", kind="multiline")], provider="local")
    code = "while True: print('x' * 9999)"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as lines:
        done = capped(main, "answer", stdin=os.dup(lines.stdout.fileno()), code=2)
        lines.kill()
    assert done.error["code"] == "too_large"


def test_a_hook_refuses_endless_input(main, tmp_path):
    log = tmp_path / "log"
    env = os.environ | {"ACE_HITL_HOOK_LOG": str(log), "ACE_HITL_HOOK_SLACK": "30"}
    with open("/dev/zero") as endless:
        argv = [COMMAND, "hook", "gemini", "--approvals"]
        said = subprocess.check_output(argv, cwd=main.path, stdin=endless, env=env, preexec_fn=_cap)
    assert b'"deny"' in said and "over the limit of 64 MiB" in log.read_text()


@pytest.mark.parametrize("name", ["choices", "inputs", "tags", "pins", "approvers"])
def test_a_list_holds_500(hitl, name):
    items = [Input(f"n{n}") if name == "inputs" else f"n{n}" for n in range(501)]
    with pytest.raises(InvalidInputError, match=f"501 {name} are over the limit of 500"):
        hitl.ask("Go?", provider="local", **{name: items})


def test_a_long_list_in_an_update_costs_little(main, hitl):
    event, items = hitl.create("Which?"), ",".join(f"t{n}" for n in range(10_000))
    refused = capped(main, "update", event.id, "--add", f"tags=[{items}]", code=2)
    assert "10,000 tags are over the limit" in refused.error["message"]
    for verb in ("--add", "--remove"):
        capped(main, "update", event.id, verb, f"own=[{items}]", code=0)


def test_a_long_form_and_a_long_answer_to_it_cost_little(main, tmp_path):
    form, ask = tmp_path / "form.json", ("ask", "Go?", "--provider=local", "--form")
    ids = [f"n{n}" for n in range(20_000)]
    form.write_text(json.dumps({"choices": ids}))
    assert "form.json:1: choices: 20,000" in capped(main, *ask, form, code=2).error["message"]
    form.write_text(json.dumps({"choices": [*ids[:300], "N7", *ids[300:400], "a b"]}))
    assert "choices[300]: The choice 'N7'" in capped(main, *ask, form, code=2).error["message"]

    form.write_text(json.dumps({"choices": ids[:500], "multiple": True}))
    event = capped(main, *ask, form, code=0).json
    form.write_text("n1,n2," * 50_000)
    capped(main, "deliver", event["id"], stdin=form, code=0)
    assert main.show(event["id"])["selected"] == ["n1", "n2"]


def test_a_long_title_is_refused_unless_it_was_made_or_is_stored(main, hitl):
    long, event = "Is it so? " * 12_000 + "Say.", hitl.create("Which?")
    for give in (
        lambda: hitl.create(long),
        lambda: hitl.ask("Go?", title=long, provider="local"),
        lambda: hitl.update(event.id, set={"title": long}),
    ):
        with pytest.raises(InvalidInputError, match="title is over the limit of 1,000 characters"):
            give()

    asked = hitl.ask(long, provider="local")
    assert (asked.title, asked.questions) == (f"{long[:199]}…", (long,))
    leave = hitl.authorize(Action(f"echo {long}")).event
    assert len(leave.title) <= 200 and leave.action.command.endswith(long)

    rewrite(event.path, "Which?", long)
    assert capped(main, "update", event.id, "--answer=Yes", code=0).json["title"] == long
