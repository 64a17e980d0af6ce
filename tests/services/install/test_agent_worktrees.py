"""An agent's set-up across worktrees, with the git commands that people run next."""

import os
import pwd
import shutil
import subprocess

import pytest

from ace_hitl import Hitl, HitlError

from support.commands import rewrite

EVERY_AGENT = ("--agent", "claude,codex,gemini")


def commit_as_told(tree, said):
    line = next(line for line in said.splitlines() if line.startswith("  git "))
    subprocess.run(["sh", "-c", line], cwd=tree.path, check=True)
    tree.git("commit", "-qm", "Plug agents in")


def test_copies_stop_no_merge_and_no_removal(main):
    merged, removed = main.worktree("merged"), main.worktree("removed")
    merged.git("commit", "-q", "--allow-empty", "-m", "Work")

    said = merged.run("init", *EVERY_AGENT).out
    assert "An untracked .mcp.json stops git merge" in said
    assert removed.git("status", "--short") == "?? .mcp.json\n"
    for tree in (main, merged, removed):
        assert {Hitl(tree.path).hook_status(h).status for h in ("claude", "codex")} == {"installed"}
    commit_as_told(main, said)
    assert main.git("status", "--short") == ""
    assert "untracked" not in main.run("init", "--agent", "claude").out

    merged.git("merge", "-q", "--no-edit", "main")
    main.git("worktree", "remove", "../removed")
    main.worktree("later")
    assert merged.git("status", "--short") == ""
    assert main.json("doctor") == []


def test_a_change_to_tracked_settings_merges_as_told(main):
    commit_as_told(main, main.run("init", "--agent", "claude").out)
    agent = main.worktree("agent")
    agent.git("commit", "-q", "--allow-empty", "-m", "Work")

    for options in ("--approvals", "--undo"):
        said = main.run("init", "--agent", "claude", options).out
        assert ("--autostash" in said) == (options != "--undo")
        commit_as_told(main, said)
        agent.git("merge", "-q", "--no-edit", "--autostash", "main")
        assert agent.git("status", "--short") == ""
    assert main.git("ls-files") == agent.git("ls-files") == ""


def test_undoing_leaves_every_worktree_clean(main):
    agent = main.worktree("agent")
    main.run("init", *EVERY_AGENT)
    assert "git add" not in agent.run("init", *EVERY_AGENT, "--undo").out
    assert os.listdir(main.path) == os.listdir(agent.path) == [".git"]


def test_files_that_git_ignores_are_named(main):
    (main.path / ".gitignore").write_text(".claude/\n")
    done = main.json("init", "--agent", "claude")
    assert done["commit"] == [f"{main.path}/.ace/hitl/config.yml", f"{main.path}/.mcp.json"]
    assert any(note.startswith("Git ignores .claude/settings.json") for note in done["notes"])


def test_doctor_names_and_covers_a_worktree(main):
    main.run("init", "--agent", "claude,codex", "--approvals")
    old, new = main.worktree("old"), main.worktree("new")
    assert len(old.json("doctor", "--fix")) == 1
    rewrite(old.path / ".mcp.json", '"command": "', '"command": "/gone/')

    found = main.json("doctor", code=1)
    assert [(each["kind"], each["path"]) for each in found] == [
        ("uncovered", str(new.path)),
        ("outdated", str(old.path)),
    ]
    assert found[0]["message"].startswith("claude: no hooks, no MCP server, no skill; codex: ")
    assert os.listdir(new.path) == [".git"]

    main.run("doctor", "--fix")
    assert main.json("doctor") == []
    assert new.json("hook", "status", "claude")["approvals"] is True

    settings = new.path / ".claude/settings.json"
    settings.unlink()
    main.run("doctor", "--fix")
    assert settings.read_text() == (main.path / ".claude/settings.json").read_text()


def test_doctor_is_silent_where_nothing_is_set_up_or_the_user_has_it(main):
    (main.below(".claude").path / "settings.json").write_text("{broken")
    assert main.json("doctor") == []

    main.run("init", "--agent", "gemini")
    main.worktree("agent")
    main.run("init", "--agent", "gemini", "--user")
    assert main.json("doctor") == []

    rewrite(main.path / ".gemini/settings.json", '"hooks": {', '"hooks" {')
    [finding] = main.json("doctor", "--fix", code=1)
    assert (finding["kind"], finding["line"], finding["fixed"]) == ("broken", 2, False)


def test_codex_hooks_go_to_the_main_checkout_where_it_reads_them(main):
    agent = main.worktree("agent")
    agent.run("hook", "install", "codex")
    assert agent.json("hook", "status", "codex")["path"] == f"{main.path}/.codex/hooks.json"

    shutil.rmtree(agent.path / ".codex")
    agent.run("hook", "status", "codex", code=3)


def test_the_worktrees_of_a_bare_repository_are_covered(main, tmp_path):
    main.git("clone", "-q", "--bare", ".", "../bare.git")
    for name in "ab":
        main.git("-C", "../bare.git", "worktree", "add", "-q", f"../{name}")

    done = Hitl(tmp_path / "b").plug_in("codex")

    assert done.folder == str(tmp_path / "b")
    assert Hitl(tmp_path / "a").hook_status("codex").status == "installed"
    assert not (tmp_path / "bare.git/.codex").exists()
    assert Hitl(tmp_path / "a").ask("Which?").request.provider == "local"


def test_a_file_that_cannot_be_written_leaves_nothing_half_done(main, hitl):
    (main.worktree("agent").path / ".gemini").touch()
    with pytest.raises(HitlError, match=r"agent/\.gemini"):
        hitl.plug_in(["claude", "gemini"])
    assert os.listdir(main.path) == [".git"]


def test_root_writes_in_another_users_worktree_as_that_user(main):
    agent, nobody = main.worktree("agent"), pwd.getpwnam("nobody")
    for path in (agent.path, agent.path / ".git"):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)

    main.run("init", *EVERY_AGENT)

    assert {path.stat().st_uid for path in agent.path.rglob("*")} == {nobody.pw_uid}
    assert (agent.path / ".mcp.json").exists() and (main.path / ".mcp.json").stat().st_uid == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("init --agent cursor", "Invalid agent 'cursor'. Allowed: claude, codex, gemini"),
        ("init --undo", "--undo goes with --agent"),
        ("init --agent claude --timeout 5m", "--timeout goes with --approvals"),
        ("hook install claude --approvals --without-approvals", "not both"),
        ("hook install claude --approvals --timeout 30d", "24d at most"),
    ],
)
def test_bad_usage_changes_nothing(main, arguments, message):
    assert message in main.run(*arguments.split(), code=2).err
    assert os.listdir(main.path) == [".git"]
