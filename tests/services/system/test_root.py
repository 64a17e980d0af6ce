"""Root as a broker for other users' stores, and those users among themselves."""

import importlib
import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support.commands import Tree, answer_by_hand, effect, eventually, rewrite, shell_effect
from support.hooks import LONG_HOOK_DEADLINE, decision
from support.policy import write_policy

SYSTEM_PYTHON = "/usr/bin/python3"
OWNER, STRANGER = "nobody", "daemon"
WHO_AM_I = """\
import json, os
try:
    os.setuid(0)
    regained = True
except PermissionError:
    regained = False
ids = {"uids": os.getresuid(), "gids": os.getresgid(), "groups": os.getgroups()}
print(json.dumps({**ids, "regained": regained, "env": dict(os.environ)}))
"""
ROOTS_VARIABLES = {"API_TOKEN": "root's", "SSH_AUTH_SOCK": "root's", "USER": "root"}


def launcher(path, python, **variables):
    settings = " ".join(f"{name}={value}" for name, value in variables.items())
    path.write_text(f'#!/bin/sh\n{settings} exec {python} -S -P -m ace_hitl "$@"\n')
    path.chmod(0o755)
    return path


@pytest.fixture(scope="module")
def commands():
    """Everybody's `ace-hitl`, and root's, whose Python and packages only root can read."""
    assert os.geteuid() == 0, "These tests switch between real users. Run them as root."
    assert os.path.exists(SYSTEM_PYTHON), f"A second user needs {SYSTEM_PYTHON}. Install it."
    with tempfile.TemporaryDirectory(prefix="hitl-", dir="/tmp") as name:
        folder, private = Path(name), Path(name, "private")
        packages = folder / "packages"
        for package in ("ace_hitl", "click", "tree_sitter", "tree_sitter_bash", "watchdog", "yaml"):
            shutil.copytree(importlib.import_module(package).__path__[0], packages / package)
        for path in (folder, *folder.rglob("*")):
            path.chmod(0o755)
        private.mkdir(0o700)
        (private / "python").symlink_to(sys.base_prefix)
        (private / "packages").symlink_to(packages)
        hidden = {"PYTHONHOME": private / "python", "PYTHONPATH": private / "packages"}
        yield {
            "root": launcher(private / "ace-hitl", os.path.realpath(sys.executable), **hidden),
            "others": launcher(folder / "ace-hitl", SYSTEM_PYTHON, PYTHONPATH=packages),
        }


class TreeAs(Tree):
    groups = ()

    def __init__(self, path, started, name, command):
        super().__init__(path, started)
        self._account, self._command = pwd.getpwnam(name), command

    def start(self, *arguments, env=None):
        account = self._account
        own = {"HOME": "/nonexistent"} if account.pw_uid else ROOTS_VARIABLES
        return super().start(
            *arguments,
            env=own | (env or {}),
            executable=self._command,
            user=account.pw_uid,
            group=account.pw_gid,
            extra_groups=[account.pw_gid, *self.groups],
        )


@pytest.fixture
def acting(commands, started):
    def acting(name, tree):
        return TreeAs(tree.path, started, name, commands["root" if name == "root" else "others"])

    return acting


def give(folder, name):
    account = pwd.getpwnam(name)
    for path in (folder, *folder.rglob("*")):
        os.lchown(path, account.pw_uid, account.pw_gid)


def share(store, name, rights):
    """As docs/reference/storage.md says, with that user's group."""
    group = str(pwd.getpwnam(name).pw_gid)
    for line in (["chgrp", "-R", group], ["chmod", "-R", f"g+{rights}"], ["chmod", "g+s"]):
        subprocess.run([shutil.which(line[0], path=os.defpath), *line[1:], store], check=True)


def owners(folder):
    return {pwd.getpwuid(path.lstat().st_uid).pw_name for path in folder.rglob("*")}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def agent(main, acting):
    """The owner of the whole repository, in it."""
    give(main.path, OWNER)
    return acting(OWNER, main)


@pytest.fixture
def broker(main, acting):
    return acting("root", main)


@pytest.fixture
def private(tmp_path):
    (tmp_path / "private").mkdir(0o700)
    return tmp_path / "private"


def assert_is_only_the_owner(report):
    seen, account = json.loads(report), pwd.getpwnam(OWNER)
    assert seen["uids"] == [account.pw_uid] * 3
    assert seen["gids"] == [account.pw_gid] * 3
    assert set(seen["groups"]) == set(os.getgrouplist(OWNER, account.pw_gid))
    assert seen["regained"] is False
    assert (seen["env"]["HOME"], seen["env"]["USER"]) == (account.pw_dir, OWNER)
    assert not {"API_TOKEN", "SSH_AUTH_SOCK", "TMPDIR", "PYTHONHOME"} & set(seen["env"])


def test_an_effect_runs_as_the_owner_and_wakes_the_asker(agent, broker):
    (agent.path / "probe.py").write_text(WHO_AM_I)
    probe = effect(SYSTEM_PYTHON, "probe.py")
    asker = agent.start("ask", "Go?", "--provider", "local", "--wait", "--json", *probe)
    [event] = eventually(lambda: [e for e in broker.json("pending") if e["waiting"]])

    delivered = broker.run("deliver", event["id"], stdin="approve")

    assert (delivered.json["effect"]["state"], delivered.err) == ("succeeded", "")
    woken = asker.finish().json
    assert_is_only_the_owner(woken["effect"]["output"])
    assert woken["answered_by"] == "root"


def test_a_resume_command_runs_as_the_owner(agent, broker):
    (agent.path / "probe.py").write_text(WHO_AM_I)
    event = agent.create("Go?", "--resume", f"{SYSTEM_PYTHON} probe.py > report")

    broker.run("update", event["id"], "--answer", "go", "--resume")

    assert_is_only_the_owner((agent.path / "report").read_text())


def test_a_nudge_is_sent_as_the_owner(agent, broker, bin_dir):
    report = agent.path / "report"
    (bin_dir / "herdr").write_text(
        f"#!{SYSTEM_PYTHON}\nimport sys\nsys.stdout = open('{report}', 'w')\n{WHO_AM_I}"
    )
    (bin_dir / "herdr").chmod(0o755)
    event = agent.json("ask", "Go?", env={"HERDR_SESSION": "lab", "HERDR_PANE": "w1:p2"})

    assert broker.run("deliver", event["id"], stdin="go").err == ""
    assert_is_only_the_owner(report.read_text())


def test_all_that_root_writes_belongs_to_the_owner(agent, broker):
    broker.run("init")
    made, asked = broker.create(), broker.ask("Go?", "--key", "k", *effect("touch", "ran"))
    edited, dropped = agent.create(), agent.ask()
    answer_by_hand(edited["path"], "by hand")

    broker.run("wait", made["id"], "--timeout", "0.1", code=5)
    broker.run("update", made["id"], "--answer", "this", "--set", "a=b", "-m", "archive")
    broker.run("deliver", asked["id"], stdin="approve")
    broker.run("consume", asked["id"])
    broker.run("wait", edited["id"])
    broker.run("cancel", dropped["id"])
    sent = broker.run("overseer-send", stdin="Done.").json
    broker.run("overseer-ack", sent["id"])
    for view in ("list", "pending", "states", "duty", "log", "overseer-pending"):
        assert broker.run(view).err == ""

    assert (agent.path / "ran").exists()
    assert owners(agent.path) == {OWNER}


def test_a_broken_file_is_still_explained_after_root_has_dropped_its_rights(agent, broker):
    broken, whole = agent.create(), agent.create()
    Path(broken["path"]).write_bytes(b"---\n\xff\n---\n")

    listed = broker.run("list")

    assert whole["id"] in listed.out
    assert f"{broken['path']}:2: is not UTF-8" in listed.err


def test_one_broker_serves_the_private_worktrees_of_different_owners(main, acting, broker):
    trees = {name: main.worktree(name) for name in (OWNER, STRANGER)} | {"root": main}
    for name, tree in trees.items():
        give(tree.path, name)
        acting(name, tree).ask(name, *shell_effect("id -un > ran"))
    for name in (OWNER, STRANGER):
        trees[name].path.chmod(0o700)

    pending = broker.json("pending")

    assert [(event["title"], event["requester"]) for event in pending] == [(n, n) for n in trees]
    for event in pending:
        # With no home, and git's folder closed to them, they are as good as confined.
        broker.run("deliver", event["id"], "--outside-sandbox", stdin="approve")
    for name, tree in trees.items():
        assert (tree.path / "ran").read_text() == f"{name}\n"
        assert owners(tree.store.parent) == {name}
    backups = (main.path / ".git/ace-hitl-backups").iterdir()
    assert sorted(map(sorted, map(owners, backups))) == sorted([name] for name in trees)


@pytest.mark.parametrize("link", [".ace-local", ".ace-local/hitl", ".ace-local/hitl/.state"])
def test_a_store_that_links_to_roots_folder_gets_no_write(main, broker, private, link):
    (main.path / link).parent.mkdir(parents=True, exist_ok=True)
    (main.path / link).symlink_to(private)
    give(main.path, OWNER)

    assert broker.run("create", "Go?", code=None).code in (1, 9)
    assert list(private.iterdir()) == []


def test_settings_that_name_roots_folder_get_no_write(main, broker, private):
    main.configure(f"root_dir: {private}\n")
    give(main.path, OWNER)

    assert str(private) in broker.run("create", "Go?").err  # Root's trust is not the owner's.
    assert list(private.iterdir()) == []


@pytest.mark.parametrize("forged", ["root", STRANGER])
def test_a_user_name_in_the_files_does_not_decide_who_runs(agent, broker, forged):
    event = agent.ask("Go?", *shell_effect("id -un"))
    rewrite(event["path"], "status: pending\n", f"status: pending\nrequester: {forged}\n")
    rewrite(agent.store / ".state" / event["id"] / "record.json", f'"{OWNER}"', f'"{forged}"')

    delivered = broker.json("deliver", event["id"], stdin="approve")

    assert delivered["effect"]["output"] == f"{OWNER}\n"


@pytest.mark.parametrize("name", [STRANGER, "root"])
def test_only_the_requester_consumes(agent, acting, name):
    event = agent.ask()
    agent.run("update", event["id"], "--answer", "go")
    share(agent.store, STRANGER, "rX")

    refused = acting(name, agent).run("consume", event["id"], code=9)

    assert "Only its requester" in refused.err
    assert agent.json("consume", event["id"])["answer"] == "go"


def test_a_reader_who_cannot_write_sees_all_and_records_nothing(agent, acting):
    reader, event = acting(STRANGER, agent), agent.ask()
    assert str(agent.store) in reader.run("list", code=9).err
    share(agent.store, STRANGER, "rX")
    before = contents(agent.path)

    assert [listed["id"] for listed in reader.json("list")] == [event["id"]]
    assert reader.show(event["id"])["status"] == "pending"
    reader.run("wait", event["id"], "--timeout", "0.1", code=5)
    assert str(agent.store) in reader.run("update", event["id"], "--answer", "x", code=9).err
    assert contents(agent.path) == before

    waiter = reader.start("wait", event["id"], "--json")
    # It leaves no trace in the store; its watcher's threads show that it blocks.
    eventually(lambda: len(os.listdir(f"/proc/{waiter.process.pid}/task")) > 1)
    answer_by_hand(event["path"], "by hand")
    edited = contents(agent.path)

    assert waiter.finish().json["answer"] == "by hand"
    assert contents(agent.path) == edited


def test_users_who_share_a_store_exchange_answers_and_others_see_nothing(agent, acting):
    agent.create("Before")
    share(agent.store, STRANGER, "rwX")
    agent.groups = [pwd.getpwnam(STRANGER).pw_gid]
    other, event = acting(STRANGER, agent), agent.ask("After")

    other.run("update", event["id"], "--answer", "go")

    assert agent.json("consume", event["id"])["answer"] == "go"
    assert agent.show(other.create("Theirs")["id"])["title"] == "Theirs"
    assert "hitl.event.answered" in other.run("log").out + agent.run("log").out
    other.run("duty")
    assert not [path for path in (agent.store, *agent.store.rglob("*")) if path.stat().st_mode & 7]


@pytest.fixture
def confined(main, acting):
    """An agent that can write its linked worktree, and neither the main checkout nor `.git`."""
    tree = main.worktree("task")
    give(tree.path, OWNER)
    return acting(OWNER, tree)


def test_the_audit_log_spools_until_a_writer_reaches_the_common_folder(main, confined, broker):
    asked = confined.run("create", "Go?", "--json")
    event = asked.json

    assert asked.err == ""
    assert not (main.path / ".git/ace-hitl").exists()
    assert [entry["name"] for entry in confined.json("log")] == ["hitl.event.created"]

    give(main.path / ".git", OWNER)
    confined.run("update", event["id"], "--answer", "go")
    shutil.rmtree(confined.path)

    steps = [entry["name"] for entry in broker.json("log", event["id"])]
    assert steps == ["hitl.event.created", "hitl.event.answered"]


def test_a_broker_saves_a_confined_worktrees_events_by_looking(main, confined, broker):
    event = confined.create("Go?")
    broker.run("pending")

    shutil.rmtree(confined.path)

    assert [row["id"] for row in broker.run("duty").json["pending"]] == [event["id"]]
    assert broker.json("update", event["id"], "--answer", "Later")["worktree_gone"]
    [backup] = (main.path / ".git/ace-hitl-backups").iterdir()
    assert 0 not in {path.lstat().st_uid for path in (backup, *backup.rglob("*"))}


def test_root_writes_another_users_git_folder_only_as_that_user(main, tmp_path):
    linked = main.worktree("roots")
    give(main.path, OWNER)
    (tmp_path / "private").mkdir(0o700)
    (main.path / ".git/ace-hitl").symlink_to(tmp_path / "private")

    event = linked.create("Go?")

    assert not list((tmp_path / "private").iterdir())
    assert event["id"] in (linked.store / ".audit.jsonl").read_text()


def test_an_unwritable_main_checkout_is_named_to_the_overseer(main, confined):
    refused = confined.run("overseer-send", stdin="Done.", code=9)

    assert f"Allow access to {main.store}" in refused.err

    main.store.mkdir(parents=True)
    give(main.store, OWNER)
    confined.run("overseer-send", stdin="Done.")
    assert [message["response"] for message in main.json("overseer-pending")] == ["Done."]


def test_a_confined_agent_is_steered_in_its_own_store_and_told_what_to_allow(
    main, confined, broker
):
    ref = broker.json("thread", "send", "--subject", "Fix it")["id"]
    broker.run("tell", "--next", "Upgrade the linter")
    own = {"ACE_SESSION_ID": "s1"}

    assert f"llow access to {main.store}" in confined.run("session", "ping", env=own).err
    assert confined.show(confined.ask(env=own)["id"])["status"] == "pending"
    for command in ("list", "pending", "duty", "log"):
        confined.run(command, env=own)
    share(main.store, OWNER, "rX")
    assert f"allow {main.store}" in confined.run("session", "ping", env=own).err
    broker.run("tell", "s1", "Hello")
    assert "Hello" in confined.run("session", "inbox", env=own).out
    assert str(main.store) in confined.run("thread", "claim", ref, env=own, code=9).err
    assert owners(confined.store) == {OWNER}


def test_root_passes_a_secret_and_checks_a_pattern_as_the_owner(agent, broker):
    form = "inputs: [{id: code, sensitive: true, pattern: '[0-9]+'}]"
    event = agent.ask("Code?", "--form", "-", stdin=form)

    assert "must match" in broker.run("deliver", event["id"], stdin="abc", code=2).err
    broker.run("deliver", event["id"], stdin="012345")

    assert owners(agent.store) == {OWNER}
    assert agent.json("consume", event["id"])["values"] == {"code": "012345"}


def test_root_is_shown_a_message_while_it_waits_in_anothers_store(agent, broker):
    event_id = broker.json("ask", "Go?", "--provider", "local")["id"]
    agent.run("thread", "reply", event_id, "--from", "human", "--body", "Which branch?")

    waited = broker.run("wait", event_id, "--timeout", "30", code=5)

    assert "Which branch?" in waited.out


def test_roots_hook_judges_and_asks_in_anothers_worktree(main, broker):
    write_policy(Path.home(), "presets: [read]", trusted=False)
    give(main.path, OWNER)

    def hook(line):
        sent = {"session_id": "s-1", "cwd": str(main.path), "hook_event_name": "PreToolUse"}
        sent |= {"tool_name": "Bash", "tool_input": {"command": line}}
        options = ("--approvals", "--timeout", "0.1")
        done = broker.run(
            "hook", "claude", *options, stdin=json.dumps(sent), env=LONG_HOOK_DEADLINE
        )
        return decision(json.loads(done.out))

    assert hook("(rg x)")[0] == "allow"
    assert hook("./deploy")[1].startswith("Nobody approved this in time")
    assert owners(main.path) == {OWNER}
