"""A question reaches the operator from any ordinary layout."""

import os
import shutil
import subprocess

from ace_hitl import Hitl

from support.commands import Tree

LOCAL_FILES = ("-c", "protocol.file.allow=always")


def ask(tree, question="Go ahead?"):
    return Hitl(tree.path).ask(question, provider="local")


def on_duty(tree):
    hitl = Hitl(tree.path)
    duty = hitl.duty()
    assert duty.lost == [] and [e.id for e in hitl.list(status="pending")] == [
        e.id for e in duty.pending
    ]
    return [event.title for event in duty.pending]


def test_a_submodules_question_is_the_superprojects_and_outlives_its_worktree(
    main, tmp_path, bin_dir
):
    # `git submodule` is a shell script.
    for name in ("basename", "dirname", "expr", "sed", "uname", "wc"):
        (bin_dir / name).symlink_to(shutil.which(name, path=os.defpath))
    main.git("clone", "-q", ".", tmp_path / "library")
    main.git(*LOCAL_FILES, "submodule", "add", "-q", tmp_path / "library", "vendor/my library")
    main.git("commit", "-qm", "Add a library")
    agent = main.worktree("agent")
    agent.git(*LOCAL_FILES, "submodule", "update", "-q", "--init")
    alone = Tree(tmp_path / "library", [])
    earlier = ask(alone, "From before it was a submodule?")
    (alone.path / ".git/ace-hitl").rename(main.path / ".git/modules/vendor/my library/ace-hitl")
    inner, agents_inner = main.below("vendor/my library"), agent.below("vendor/my library")
    ask(inner, "In main's?")
    event = ask(agents_inner, "In the agent's?")
    ask(main, "Above?")
    assert Hitl(main.path).acknowledge(earlier.id) == Hitl(main.path).log(earlier.id)[0].id

    assert on_duty(main) == on_duty(inner) == ["In main's?", "In the agent's?", "Above?"]
    assert on_duty(agent) == on_duty(agents_inner) == ["In the agent's?"]
    Hitl(main.path).answer(event.id, "This")
    assert Hitl(agents_inner.path).consume(event.id).answer == "This"
    main.git("worktree", "remove", "--force", agent.path)
    assert Hitl(main.path).show(event.id).worktree_gone
    steps = [step.name.rpartition(".")[2] for step in Hitl(main.path).log(event.id)]
    assert steps == ["created", "answered", "collected", "consumed"]


def test_with_a_bare_repository_any_worktree_is_the_operators(main, started):
    main.git("clone", "-q", "--bare", ".", "../bare.git")
    bare = Tree(main.path.parent / "bare.git", started)
    one, two = bare.worktree("one"), bare.worktree("two")
    ask(one)

    assert on_duty(two) == on_duty(bare) == ["Go ahead?"]
    assert Hitl(two.path).list(scope="current") == []


def test_a_separate_git_folder_still_has_its_main_checkout(tmp_path, started):
    main = Tree(tmp_path.resolve() / "work", started)
    options = ["-q", "--template=", "--separate-git-dir", tmp_path / "store.git"]
    subprocess.run(["git", "init", *options, main.path], check=True)
    main.git("commit", "-q", "--allow-empty", "-m", "Start")
    agent = main.worktree("agent")
    main.configure("default_kind: decision\n")
    ask(main, "Here?")
    Hitl(agent.path).overseer_send("Hello")

    assert Hitl(agent.path).create("There?").kind == "decision"
    assert on_duty(main) == [e.title for e in Hitl(agent.path).list(scope="all")]
    assert on_duty(main) == ["Here?", "There?"]
    assert [message.text for message in Hitl(main.path).overseer_pending()] == ["Hello"]


def test_with_no_git_the_folder_where_init_ran_sees_those_below(tmp_path, started):
    project = Tree(tmp_path.resolve(), started).below("project")
    earlier = project.below("earlier")
    ask(earlier, "Before init?")
    Hitl(project.path).init()
    (project.below("web").path / "package.json").touch()
    events = [ask(project.below(name), name) for name in ("a/b", "web", "earlier")]

    assert on_duty(project) == ["Before init?", "a/b", "web", "earlier"]
    assert [event.worktree for event in events] == [*[str(project.path)] * 2, str(earlier.path)]
    assert not (project.path / "a/b/.ace-local").exists()


def test_the_users_own_settings_make_no_project_of_the_home_folder(home, started):
    Tree(home, started).configure("provider: local\n")
    notes = Tree(home.resolve(), started).below("notes")
    assert ask(notes).worktree == str(notes.path)


def test_a_link_that_git_tracks_makes_no_store_outside(main, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (main.path / ".ace-local").symlink_to(outside)
    main.git("add", ".ace-local")

    assert "mkdir -p" in main.run("create", "Which?", code=None).err
    assert list(outside.iterdir()) == []
    main.git("rm", "-q", "--cached", ".ace-local")
    assert ask(main).id in str(list(outside.glob("hitl/*")))
