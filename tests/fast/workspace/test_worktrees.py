"""Scopes, settings, and finding the store from wherever a command is run."""

import pytest

from ace_hitl.system.worktrees import Checkout

from support.commands import Tree


def titles(tree, *options):
    return [event["title"] for event in tree.json("list", *options)]


def test_the_main_checkout_sees_all_and_a_linked_worktree_itself(main):
    one, two = main.worktree("one"), main.worktree("two")
    events = [tree.create(tree.path.name) for tree in (main, one, two)]

    assert titles(main) == titles(one, "--scope", "all") == ["main", "one", "two"]
    assert (titles(one), titles(main, "--scope", "current")) == (["one"], ["main"])
    for view in ("pending", "states"):
        assert [row["title"] for row in one.run(view).json] == ["one"]
        assert len(one.run(view, "--scope", "all").json) == 3
    assert len(main.run("duty", "--scope", "current").json["pending"]) == 1

    location = f"Resolved Location: worktree={two.path} path={events[2]['path']}\n"
    assert location in one.run("show", events[2]["id"]).out
    assert one.run("show", events[2]["id"], "--content").out.startswith(f"{location}---\n")
    one.run("show", events[2]["id"], "--scope", "current", code=3)
    assert (
        "Invalid scope 'some'. Allowed: current, all" in one.run("list", "--scope=some", code=2).err
    )


def test_an_event_made_in_a_sub_package_is_found(main):
    package = main.worktree("agent").below("packages/api")
    (package.path / "pyproject.toml").touch()
    package.create("Plain")
    package.configure("root_dir: .questions\n")
    event = package.create("With a store of its own")

    assert "/agent/.questions/" in event["path"]
    assert titles(main) == titles(package) == ["Plain", "With a store of its own"]
    main.run("update", event["id"], "--answer", "LocatedSession")


def test_a_moved_worktree_keeps_its_requests(main, started):
    event = main.worktree("agent").ask()
    main.git("worktree", "move", "../agent", "../renamed")
    renamed = Tree(main.path.parent / "renamed", started)

    assert main.run("duty").json["escalated"] == []
    main.run("update", event["id"], "--answer", "This")
    assert renamed.run("consume", event["id"]).json["answer"] == "This"


def test_the_worktrees_of_a_bare_repository_see_each_other(main, started):
    main.git("clone", "-q", "--bare", ".", "../bare.git")
    bare = Tree(main.path.parent / "bare.git", started)
    one, two = bare.worktree("one"), bare.worktree("two")
    one.create("Asked")

    assert titles(two, "--scope", "all") == titles(bare) == ["Asked"]
    two.run("overseer-send", stdin="Hello")
    assert len(one.run("overseer-pending").json) == 1


def test_outside_git_the_nearest_project_folder_has_the_store(tmp_path, started):
    project = Tree(tmp_path.resolve(), started).below("project")
    (project.path / "Makefile").touch()
    event = project.below("a/b").create()

    assert event["path"].startswith(str(project.store))
    assert [step["id"] for step in project.json("log")] == [event["id"]]
    named = project.below("a").json("create", "x", env={"PROJECT_ROOT_PATH": str(tmp_path)})
    assert named["worktree"] == str(tmp_path.resolve())


def test_an_absolute_root_dir_is_one_store_that_still_knows_who_asked(main, tmp_path):
    main.configure(f"root_dir: {tmp_path}/store\n")
    agent = main.worktree("agent")
    event = agent.ask()

    [listed] = main.json("list")
    assert (listed["worktree"], listed["branch"]) == (str(agent.path), "agent")
    main.run("update", event["id"], "--answer", "This")
    main.run("consume", event["id"], code=9)
    agent.run("consume", event["id"])


def test_settings_merge_by_key_nearest_first(main, home, started):
    agent = main.worktree("agent")
    places = (Tree(home, started), main, agent, agent.below("src"))
    places[0].configure("default_kind: from-home\nroot_dir: .asked\n")
    kinds = [places[3].create()["kind"]]
    for number, place in enumerate(places[1:]):
        place.configure(f"\ufeff# Mine\r\ndefault_kind: level-{number}")
        kinds.append(places[3].create()["kind"])

    assert kinds == ["from-home", "level-0", "level-1", "level-2"]
    assert len(list((agent.path / ".asked").glob("*/*.md"))) == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("provider: local\nroot_dir: [x\n", "config.yml:2: invalid YAML"),
        ("allow_self_answer: perhaps\n", "allow_self_answer must be true or false"),
        ("- a list\n", "config.yml:1"),
        ("root_dir: .\n", "the whole project"),
    ],
)
def test_broken_settings_are_named_and_never_reset_silently(main, text, cause):
    main.configure(text)
    assert cause in main.run("create", "Which?", code=2).err


def test_keys_under_a_wrapper_are_ignored_with_a_warning(main):
    main.configure("hitl:\n  default_kind: decision\n")
    created = main.run("create", "Which?", "--json")
    assert created.json["kind"] == "clarification"
    assert "under `hitl:` are ignored" in created.err


def test_a_store_that_is_made_during_a_look_is_met_once(main, hitl, monkeypatch):
    worktrees = Checkout.all

    def create_and_go_on(checkout):
        monkeypatch.setattr(Checkout, "all", worktrees)
        hitl.create("Just now")
        return worktrees(checkout)

    monkeypatch.setattr(Checkout, "all", create_and_go_on)
    assert hitl.doctor() == []
