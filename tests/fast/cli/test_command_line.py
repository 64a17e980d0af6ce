"""What holds for every command: parsing, help, errors, completion and start-up."""

import os
import re
import subprocess
import sys

import click
import pytest

import ace_hitl
from ace_hitl.cli.app import app

from support.commands import COMMAND


def command_names(tree):
    return re.findall(r"(?m)^  (?!ace-hitl)([a-z-]+)  +[A-Z]", tree.run("help", "--all").out)


def test_help_is_grouped_and_each_command_explains_its_options(main):
    overview = main.run().out
    assert overview == main.run("help").out == main.run("--help").out
    assert re.search(r"(?s)For agents:.*ask.*For people:.*inbox.*help --all.*Examples:", overview)
    assert len(re.findall(r"(?m)^  [a-z-]+  +[A-Z]", overview)) == 12
    names = command_names(main)
    assert names == app.list_commands(None)
    for name in names:
        text = main.run(name, "-h").out
        assert "Examples:\n" in text or name == "version"
        command = app.get_command(None, name)
        for each in (command, *getattr(command, "commands", {}).values()):
            options = [param for param in each.params if isinstance(param, click.Option)]
            assert [o.name for o in options if not (o.help or o.hidden)] == [], each.name
    assert main.run("help", "ask").out == main.run("ask", "--help").out
    assert main.run("help", "thread", "send").out == main.run("thread", "send", "-h").out
    members = main.run("session").out.partition("Commands:")[2]
    assert members.split()[0] == "list" and "..." not in members


def test_version(main):
    expected = f"ace-hitl {ace_hitl.__version__}\n"
    assert main.run("version").out == main.run("--version").out == expected


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("lsit", 2, "unknown command 'lsit'. Did you mean 'list'?"),
        ("approve abc123", 2, "Did you mean 'update ID --answer approve'?"),
        ("ask Deploy now", 2, "Unexpected arguments: now\nPut quotes around a text"),
        ("help thread sned", 2, "unknown command 'thread sned'. Known: send,"),
        ("create", 2, "Title required"),
        ("show", 2, "Missing required argument: ref"),
        ("show a b", 2, "Unexpected arguments: b"),
        ("update abc123", 2, "No update operations specified"),
        ("create x -k big", 2, "Invalid kind 'big'. Allowed: clarification, decision, approval"),
        ("update abc123 --set x", 2, "Invalid format 'x': expected key=value"),
        ("update abc123 --answer=", 2, "may not be empty"),
        ("ask x --timeout 5", 2, "--timeout goes with --wait"),
        ("ask x --body-file nowhere", 2, "Cannot read --body-file nowhere"),
        ("show abc123", 3, "HITL event 'abc123' not found"),
    ],
)
def test_errors_go_to_stderr_as_text_or_json(main, arguments, code, message):
    plain = main.run(*arguments.split(), code=code)
    as_json = main.run(*arguments.split(), "--json", code=code)

    assert message in plain.err
    assert as_json.error["message"] + "\n" == plain.err
    assert plain.out == as_json.out == ""


def test_the_ruby_tools_ways_of_giving_options_work(main):
    event = main.run("--json", "create", "-qvd", "--ki=decision", "--", "--title").json
    assert (event["title"], event["kind"]) == ("--title", "decision")

    main.run("update", event["id"], "--resume", "--no-resume", "--ans", "--no-resume")

    assert main.show(event["id"])["answer"] == "--no-resume"
    assert main.run("show", event["id"], "--pa").out == f"{event['path']}\n"
    assert main.run("show", event["id"], "--path", "--no-path").out.startswith("ID: ")


def test_an_argument_that_is_not_utf8_is_refused_by_name(main):
    assert "title is not UTF-8" in main.run("create", "caf\udce9", code=2).err


def test_a_closed_pipe_is_no_error_message(main):
    main.create()
    reader = main.start("list")
    reader.process.stdout.close()
    assert reader.process.stderr.read() == b""


def test_bash_completes_commands_options_and_ids(main):
    event = main.worktree("agent").create()
    code = f"""
        ace-hitl() {{ {COMMAND} "$@"; }}; eval "$(ace-hitl completion bash)"
        try() {{
            COMP_WORDS=(ace-hitl "$@"); COMP_CWORD=$#; COMPREPLY=()
            _ace_hitl_completion {COMMAND}; echo "${{COMPREPLY[*]}}"
        }}
        try del; try update x --ans; try show ""; try duty --ack {event["id"][:2]}
    """
    done = subprocess.run(["bash", "-c", code], cwd=main.path, capture_output=True, text=True)
    assert done.stdout.split() == ["deliver", "--answer", event["id"], event["id"]], done.stderr


def test_everyday_commands_import_nothing_heavy(main):
    event = main.ask()
    heavy = {"dataclasses", "importlib.metadata", "logging", "pathlib", "subprocess", "watchdog"}
    heavy.add("frontmatter")
    heavy |= {"hashlib", "sqlite3", "tempfile"}
    baseline = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", "import click, yaml"], capture_output=True
    )
    commands = [
        ("create", "x"),
        ("ask", "x", "--provider", "auto"),
        ("list",),
        ("show", event["id"]),
        ("deliver", event["id"]),
        ("update", event["id"], "--answer", "x"),
        ("wait", event["id"], "--session", "s1"),
        ("session", "ping", "--session", "s1"),
        ("tell", "s1", "x"),
        ("session", "inbox", "--session", "s1"),
        ("thread", "send", "--subject", "x"),
        ("thread", "claim", "--next", "--session", "s1"),
    ]

    def imported(report):
        return set(re.findall(r"(?m)\| +(\S+)$", report))

    for command in commands:
        report = main.run(*command, stdin="x", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
        added = imported(report) - imported(baseline.stderr.decode())
        assert "ace_hitl.api" in added
        assert not added & heavy, command


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a device that is full")
def test_output_that_cannot_be_written_says_that_the_step_may_stand(main):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [COMMAND, "create", "x"], cwd=main.path, stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
    assert b"may have taken effect" in done.stderr


def test_a_ctrl_c_inside_a_finaliser_still_ends_a_wait(main):
    code = """
import signal, sys
class Strike:
    def __del__(self): signal.raise_signal(signal.SIGINT)
sys.addaudithook(lambda name, about: name == "import" and about[0] == "watchdog" and Strike())
from ace_hitl.cli import main
main()
"""
    waiting = [sys.executable, "-c", code, "wait", main.create()["id"], "--timeout", "20"]
    done = subprocess.run(waiting, cwd=main.path, capture_output=True)
    assert (done.returncode, done.stderr.strip()) == (130, b"")
