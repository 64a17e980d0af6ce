"""Choosing a provider, and the contract that one from another package gets."""

import re

import pytest

from support.commands import PROJECT, effect, eventually, header

LAB = {"HERDR_SESSION": "lab", "HERDR_PANE": "w1:p2"}
PAGERS = """\
from pathlib import Path
from ace_hitl import InvalidRefError, Provider, Ref

def note(text):
    with Path(__file__).with_name("calls").open("a") as calls:
        calls.write(f"{text}\\n")

note("imported")

class Pager(Provider):
    def ref(self, environ):
        return Ref(session="pagers", pane="7")

    def deliver(self, ref, answer):
        note(f"deliver {ref.session}/{ref.pane} {answer.id} {answer.answer}")

class Homeless(Provider):
    def ref(self, environ):
        raise InvalidRefError("No pager here.")

class Early(Provider):
    def ask(self, question, submit):
        raise OSError("no signal")

class Idle(Provider):
    def ask(self, question, submit):
        return None

class Late(Provider):
    def ask(self, question, submit):
        submit()
        raise OSError("no signal")

class Deaf(Pager):
    def deliver(self, ref, answer):
        raise RuntimeError("flat battery")
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Installs a package of providers, and gives the file in which they note their calls."""
    site = tmp_path / "site"
    info = site / "pagers-1.0.dist-info"
    info.mkdir(parents=True)
    (site / "pagers.py").write_text(PAGERS)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: pagers\nVersion: 1.0\n")
    names = ("Pager", "Homeless", "Early", "Idle", "Late", "Deaf", "Missing")
    entries = "".join(f"{name.lower()} = pagers:{name}\n" for name in names)
    (info / "entry_points.txt").write_text(f"[ace_hitl.providers]\n{entries}")
    monkeypatch.setenv("PYTHONPATH", str(site))
    return site / "calls"


def chosen(tree, *options, env=None):
    return header(tree.json("ask", "Go?", *options, env=env)["path"])["provider"]


def test_the_flag_outranks_the_variable_then_the_settings_then_lab(main, calls):
    assert chosen(main, env=LAB) == "lab"
    main.configure("provider: local\n")
    assert chosen(main, env=LAB) == "local"
    env = LAB | {"ACE_HITL_PROVIDER": "pager"}
    assert chosen(main, env=env) == "pager"
    assert chosen(main, "--provider", "lab", env=env) == "lab"


def test_after_init_the_environment_picks_in_every_worktree(main, tmp_path):
    main.run("init")
    tree = main.worktree("task")
    tmux = {"TMUX": f"{tmp_path}/no-server,1,0", "TMUX_PANE": "%3"}

    assert chosen(tree, env=LAB | tmux) == "lab"
    assert chosen(tree, env=tmux | {"HERDR_SESSION": "no-pane"}) == "tmux"
    assert chosen(tree) == "local"


def test_an_unknown_provider_is_refused_with_those_that_exist(main, calls):
    error = main.run("ask", "Go?", "--provider", "pigeon", "--json", code=2).error

    assert error["code"] == "unknown_provider"
    assert re.search(r"'pigeon'.*auto, lab, tmux, local, .*pager", error["message"])
    assert not main.store.exists()


def test_tmux_outside_a_pane_is_refused(main):
    refused = main.run("ask", "Go?", "--provider", "tmux", code=2)

    assert "TMUX_PANE" in refused.err
    assert not main.store.exists()


def test_local_has_no_pane_and_its_answer_warns_of_nothing(main):
    asked = main.run("ask", "Go?", "--provider", "local").out.splitlines()

    assert asked[1] == "Provider: local (no pane, ace.hitl.ref/v1)"
    assert main.run("deliver", asked[0].removeprefix("HITL event: "), stdin="go").err == ""


def test_another_packages_provider_gets_its_ref_back_with_the_answer(main, calls):
    event = main.json("ask", "Go?", "--provider", "pager")

    main.run("deliver", event["id"], stdin="go")

    assert calls.read_text().endswith(f"deliver pagers/7 {event['id']} go\n")


def test_a_wait_goes_through_no_provider(main, hitl, calls):
    event = main.json("ask", "Go?", "--provider", "pager")
    calls.unlink()
    waiter = main.start("wait", event["id"], "--provider", "pager")
    eventually(lambda: hitl.show(event["id"]).waiting)

    main.run("deliver", event["id"], stdin="go")

    assert "Answer: go" in waiter.finish().out
    assert not calls.exists()


@pytest.mark.parametrize(
    ("name", "code", "error", "cause"),
    [
        ("homeless", 2, "invalid_ref", "No pager here."),
        ("missing", 1, "provider_unavailable", "cannot be loaded"),
        ("early", 1, "provider_unavailable", "no signal. Nothing was written."),
        ("idle", 1, "provider_unavailable", "made no request"),
    ],
)
def test_a_provider_that_fails_first_leaves_nothing(main, calls, name, code, error, cause):
    refused = main.run("ask", "Go?", "--provider", name, "--json", code=code).error

    assert refused["code"] == error
    assert cause in refused["message"]
    assert not main.store.exists()


def test_an_orphan_is_named_and_cannot_be_approved(main, hitl, calls):
    options = ("--provider", "late", "--json", *effect("touch", "ran"))

    error = main.run("ask", "Go?", *options, code=1).error

    [orphan] = hitl.list()
    assert error["code"] == "provider_unavailable"
    assert f"{orphan.id} was left as an orphan" in error["message"]
    assert orphan.status == "cancelled"
    assert "no signal" in orphan.cancel_reason
    main.run("deliver", orphan.id, stdin="approve", code=4)
    assert not (main.path / "ran").exists()


def test_a_failed_repeat_leaves_the_earlier_request_open(main, hitl, calls):
    event = main.ask("Go?", "--key", "k")

    repeat = main.run("ask", "Go?", "--key", "k", "--provider", "late", code=1)

    assert f"{event['id']} stands" in repeat.err
    assert [pending.id for pending in hitl.pending()] == [event["id"]]


@pytest.mark.parametrize(("env", "cause"), [({}, "flat battery"), ({"PYTHONPATH": ""}, "Unknown")])
def test_the_answer_stands_when_the_provider_fails_or_is_gone(main, hitl, calls, env, cause):
    event = main.json("ask", "Go?", "--provider", "deaf")

    assert f"not nudged: {cause}" in main.run("deliver", event["id"], stdin="go", env=env).err
    assert hitl.show(event["id"]).answer == "go"


def test_only_the_lab_provider_knows_labd_and_herdr():
    package = PROJECT / "ace_hitl"
    knowing = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if re.search(r"labd|herdr", path.read_text(encoding="utf-8"), re.IGNORECASE)
    }

    assert knowing == {"providers/lab.py"}
