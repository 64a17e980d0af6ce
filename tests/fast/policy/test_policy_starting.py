"""The first policy, and the project's own tasks."""

import json

import pexpect
import pytest

from ace_hitl import Hitl, NotPermittedError
from ace_hitl.model.values import Action
from ace_hitl.policy.project_tasks import tasks_in

from support.commands import COMMAND, TIMEOUT_S
from support.policy import decisions, write_policy
from support.terminal import spawn


def in_force(hitl):
    return [rule.text for rule in hitl.policy.show().of("allow", "preset")]


def test_the_first_policy_counts_at_once_and_denies_credentials(main, hitl):
    assert "Created" in main.run("policy", "init").out
    assert in_force(hitl) == ["read", "edit", "agent"]
    paths = "app/.env", ".env.test.local", "~/.ssh/id_rsa", "~/.config/gh/hosts.yml"
    actions = (Action(**{use: (path,)}) for path in paths for use in ("reads", "writes"))
    assert set(decisions(hitl, *actions)) == {"deny"}
    assert "deny" not in decisions(hitl, *(Action(reads=(p,)) for p in (".env.example", "a.pem")))


def test_a_policy_is_never_replaced_and_an_agents_is_not_trusted(main, hitl):
    agent = Hitl(main.path, session="one")
    with pytest.raises(NotPermittedError):
        agent.policy.init(user=True)
    assert agent.policy.init().added
    assert not hitl.policy.init().added
    assert in_force(hitl) == []
    path = write_policy(main.path, "presets: [edit]\n")
    assert "policy allow preset:read preset:agent\n" in main.run("policy", "init").out
    assert path.read_text() == "presets: [edit]\n"


def test_approvals_bring_a_policy_that_undoing_takes_away_unless_it_was_edited(main, hitl, home):
    path = main.path / ".ace/hitl/policy.yml"
    hitl.plug_in("claude")
    hitl.plug_in("claude", approvals=True, hooks_only=True)
    assert not path.exists()
    assert str(path) in hitl.plug_in("claude", approvals=True).commit
    assert in_force(hitl) == ["read", "edit", "agent"]
    Hitl(main.path, session="one").unplug("claude")
    assert path.exists()
    hitl.unplug("claude")
    assert not path.exists() and hitl.policy.show().untrusted == ()

    hitl.plug_in("claude", approvals=True)
    hitl.policy.allow("make test")
    assert f"The policy stays in {path}" in hitl.unplug("claude").notes[0]
    path.unlink()
    write_policy(home, "deny: [rm]\n", trusted=False)
    hitl.plug_in("claude", approvals=True)
    assert not path.exists()


def test_a_terminal_is_offered_the_tasks_and_only_what_is_chosen_is_allowed(main, hitl):
    (main.path / "Makefile").write_text("test:\nlint:\nbuild-and-deploy:\n")
    assert hitl.policy.init().offers == ("make test", "make lint")
    (main.path / ".ace/hitl/policy.yml").unlink()
    first = ["init", "--agent", "claude", "--approvals"]
    for command, answers in ((first, ["1 3", "2"]), (["policy", "init"], [""])):
        with spawn(COMMAND, command, cwd=main.path, timeout=TIMEOUT_S) as terminal:
            for answer in answers:
                terminal.expect_exact("[y/N, or numbers] ")
                terminal.sendline(answer)
            terminal.expect(pexpect.EOF)
            assert terminal.wait() == 0
        assert decisions(hitl, "make test", "make lint") == ["ask", "allow"]


SCRIPTS = {"scripts": dict.fromkeys(("test:unit", "deploy", "test", "lint", "test; rm"), "x")}


@pytest.mark.parametrize(
    ("project", "tasks"),
    [
        ({"package.json": json.dumps(SCRIPTS)}, "npm test, npm run lint, npm run test:unit"),
        ({"package.json": '{"scripts": {"test": ""}}', "bun.lock": ""}, "bun run test"),
        (
            {"package.json": '{"scripts": {"build": ""}, "packageManager": "pnpm@9"}'},
            "pnpm run build",
        ),
        ({"Makefile": "test lint: a\n\tbuild: x\ncheck := 1\nrelease:\n"}, "make test, make lint"),
        ({"justfile": "@test *args:\nlint := 'x'\npublish:\n"}, "just test"),
        ({"mise.toml": '[tasks.build]\n[tasks."deploy"]\n'}, "mise run build"),
        (
            {"pyproject.toml": "dev = ['pytest>=8']\n[tool.mypy]", "uv.lock": ""},
            "uv run pytest, uv run mypy",
        ),
        ({"package.json": "{", "mise.toml": "[", "flake.nix": ""}, "nix flake check, nix build"),
    ],
)
def test_a_projects_tasks_are_found(tmp_path, project, tasks):
    for name, text in project.items():
        (tmp_path / name).write_text(text)
    assert ", ".join(tasks_in(str(tmp_path))) == tasks


def test_approvals_for_the_user_bring_a_policy_and_leave_this_folder_alone(tmp_path, home):
    (folder := tmp_path / "anywhere").mkdir()
    hitl = Hitl(folder)
    hitl.plug_in("claude", user=True, approvals=True)
    assert (in_force(hitl), [*folder.iterdir()]) == (["read", "edit", "agent"], [])
    (home / ".ace/hitl/policy.yml").write_bytes(b"\xff")
    assert hitl.unplug("claude", user=True).steps
