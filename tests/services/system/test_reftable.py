"""Git's reftable format, which needs a newer git than Debian's."""

import subprocess

import pytest

from support.commands import PROJECT, Tree, shell_effect


@pytest.fixture
def main(tmp_path, bin_dir, started):
    (bin_dir / "git").unlink()
    (bin_dir / "git").symlink_to(PROJECT / ".tools/git/bin/git")
    tree = Tree(tmp_path.resolve() / "main", started)
    options = ["-q", "--template=", "-b", "main", "--ref-format=reftable"]
    subprocess.run(["git", "init", *options, tree.path], check=True)
    tree.git("commit", "-q", "--allow-empty", "-m", "Start")
    return tree


def test_events_have_their_branch_and_an_effect_is_bound_to_it(main):
    agent = main.worktree("agent")
    main.ask()
    event = agent.ask("Push?", *shell_effect("true"))
    assert [each["branch"] for each in main.json("list")] == ["main", "agent"]

    agent.git("switch", "-qc", "other")
    assert main.show(event["id"])["branch"] == "other"
    assert "other" in main.run("deliver", event["id"], stdin="approve", code=4).err


def test_a_stash_comes_back(main):
    event = main.ask()
    main.git("stash", "--all")
    main.run("deliver", event["id"], stdin="This")
    main.git("stash", "pop")
    assert main.run("consume", event["id"]).json["answer"] == "This"
