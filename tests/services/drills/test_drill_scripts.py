"""A script or an option that could not work is refused, with its place, before anything starts."""

import json
import os

import pytest

from ace_hitl import InvalidInputError
from ace_hitl.drills.script import Options, load

from support.drills import Drill, choices, free_port, gate, shell

FIELD = {"id": "a", "label": "A"}
HOOK = {"name": "Seed", "run": "true"}


def read(text, name="drill.json", command=()):
    options = Options(os.getcwd(), command, None, None, False, 180, 500, None, None)
    return load(text if isinstance(text, str) else json.dumps(text, indent=1), name, options)


def test_defaults():
    fields = {"choices": [FIELD], "inputs": [FIELD], "clipboard": {"label": "L", "value": "v"}}
    script = read({"setup": [HOOK], "gates": [gate(selector=None, **fields)]})

    [hook], [only] = script.setup, script.gates
    assert (hook.program, hook.timeout_ms, hook.always) == ((("true",), os.getcwd()), 30000, False)
    assert (only.timeout_ms, only.manual_continue, only.watch) == (300000, True, None)
    assert only.choices == (("a", "A", "continue"),)
    assert only.inputs == (("a", "A", "text", False, True),)
    assert only.clipboard == ("L", "v", True, "attempt")


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ({"gate": []}, "drill.json:2: gate: is not a known key"),
        ({"gates": {}}, "gates: must be a list"),
        ({"gates": [gate(timeout=1)]}, "drill.json:6: gates[0].timeout: is not a known key"),
        ({"gates": [gate(" ")]}, "gates[0].name: is required"),
        ({"gates": [gate(instructions="")]}, "gates[0].instructions: is required"),
        ({"gates": [gate(instructions="a\0")]}, "gates[0].instructions: The text holds a NUL"),
        ({"gates": [gate(timeoutMs=0)]}, "gates[0].timeoutMs: must be a whole number above 0"),
        ({"gates": [gate(manualContinue=False)]}, "gates[0]: nothing could meet this gate"),
        ({"gates": [gate(expectText="Hi")]}, "expectText: there is no app whose output"),
        ({"gates": [gate(file="f", expectText=" ")]}, "expectText: may not be blank"),
        ({"gates": [gate(selector="p", file="f")]}, "file: only one thing can be watched"),
        ({"gates": [gate(args=["x"])]}, "args: goes with run"),
        ({"gates": [gate(selector="p", manualContinue=False)]}, "selector: there is no page"),
        ({"gates": [gate(selector="p", choices=choices("retry"))]}, "selector: there is no page"),
        ({"gates": [gate(choices=[FIELD, FIELD])]}, "choices[1].id: 'a' is there twice"),
        ({"gates": [gate(choices=choices("maybe"))]}, "outcome: 'maybe' is not one of"),
        ({"gates": [gate(choices=[{"id": "a"}])]}, "choices[0].label: is required"),
        ({"gates": [gate(inputs=[FIELD, FIELD])]}, "inputs[1].id: 'a' is there twice"),
        ({"gates": [gate(inputs=[FIELD | {"hidden": True}])]}, "hidden: is not a known key"),
        ({"gates": [gate(clipboard={"label": "L", "value": ""})]}, "clipboard.value: is required"),
        ({"gates": [gate(showOutput=True), gate(inputs=[FIELD])]}, "gates[0].showOutput: the"),
        ({"setup": [HOOK | {"run": " "}]}, "setup[0].run: is required"),
        ({"setup": [HOOK | {"args": "a b"}]}, "setup[0].args: must be a list"),
        ({"setup": [HOOK | {"cwd": "nowhere"}]}, "nowhere is not a folder"),
        ({"teardown": [HOOK | {"cwd": ".."}]}, "is outside the workspace"),
        ({"teardown": [HOOK | {"cwd": "exit"}]}, "is outside the workspace"),
        ({"ready": {}}, "ready: needs expectText or one of"),
        ({"checks": [{"name": "C", "selector": "p"}]}, "checks[0].selector: there is no page"),
        ('{"gates": [],\n"gates": []}', "'gates' is there twice"),
        ('{"gates": [\n}', "drill.json:2: invalid JSON"),
        ("# nothing yet\n", "the script is empty"),
    ],
)
def test_faults(tmp_path, script, fault):
    (tmp_path / "exit").symlink_to(tmp_path.parent)
    with pytest.raises(InvalidInputError) as refusal:
        read(script)
    assert fault in str(refusal.value)


def test_yaml_keeps_text_as_written_and_a_selector_is_not_lost_to_a_comment():
    text = "gates:\n- name: no\n  instructions: 12:30\n  expectText: 012\n  selector: '#id'\n"
    [only] = read(text, "drill.yml").gates
    assert (only.name, only.instructions, *only.watch[:2]) == ("no", "12:30", "012", "#id")

    with pytest.raises(InvalidInputError, match=r"drill.yml:5: .* cut at '#id'.* in quotes"):
        read(text.replace("'", ""), "drill.yml", command=("app",))


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ("--script bad.json", "bad.json:1: gates[0].name: is required"),
        ("--script none.json", "Cannot read --script none.json"),
        ("--script good.json --require-frontend", "--require-frontend only makes sense for a Tau"),
        ("--script good.json --require-drive-bridge", "--require-drive-bridge only makes sense"),
        ("--script good.json --selector p", "--selector: there is no page to watch"),
        ("--script good.json --url 127.0.0.1:1", "--url takes an address such as"),
        ("--script good.json --report good.json", "would overwrite the script"),
        ("--script good.json --report bad.json/r.json", "cannot be written"),
    ],
)
def test_nothing_starts(main, options, fault):
    steps = {"setup": [shell(": > ran")], "teardown": [shell(": > ran")]}
    (main.path / "good.json").write_text(json.dumps(steps))
    (main.path / "bad.json").write_text(json.dumps(steps | {"gates": [{}]}))

    result = main.run("drill", "run", *options.split(), "--", "touch", "ran", code=2)

    assert fault in result.err
    assert not (main.path / "ran").exists()


def test_only_a_page_that_is_watched_needs_the_extra(main, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['playwright'] = None")
    base_install = {"PYTHONPATH": str(tmp_path)}
    page = ("--url", f"http://127.0.0.1:{free_port()}/", "--selector", "p")

    refused = main.run("drill", "run", *page, "--", "touch", "ran", env=base_install, code=1)
    assert "needs the extra 'browser'" in refused.err
    assert not (main.path / "ran").exists()

    drill = Drill(main, {"gates": [gate(selector="p")]}, app=(), env=base_install)
    drill.pass_gate()
    drill.finish()


def test_a_drill_with_nothing_to_do_does_not_pass(main):
    assert "nothing to do" in main.run("drill", "run", code=2).err


def test_ids_that_an_event_cannot_have_are_renamed_and_reported_as_written(main):
    names = ("all good", "all-good", "ALL-GOOD", "no")
    offered = [{"id": name, "label": "L", "outcome": "continue"} for name in names]
    fields = [{"id": "your note?", "label": "Note", "sensitive": False}]
    drill = Drill(main, {"gates": [gate(choices=offered, inputs=fields)]}, app=())

    event = drill.next_gate()
    ids = [choice.id for choice in event.choices]
    assert ids == ["all-good-3", "all-good", "ALL-GOOD-2", "no-continue"]
    main.run("update", event.id, "--choice", "no-continue", "--input", "your-note=fine")

    [entry] = drill.finish()["script"]["gates"]
    assert entry["selectedChoice"] == {"id": "no", "label": "L", "outcome": "continue"}
    assert [(field["id"], field["value"]) for field in entry["inputs"]] == [("your note?", "fine")]
