"""What was shown is what runs."""

import json
import os
import shutil
import subprocess

import pytest

from ace_hitl import ConflictError, Effect, EscalatedError, Hitl

from support.commands import Tree, answer_by_hand, effect, script


@pytest.fixture
def shop(main, bin_dir):
    """With a commit. Its programs only count their runs: what they would read is what matters."""
    for name in ("make", "npm", "python3", "terraform"):
        script(bin_dir / name, f"echo ran >> {main.path}/runs")
    (main.path / "staging").mkdir()
    write(main, {"Makefile": "deploy:\n", "app.py": "one\n", "staging/a": "a", "production/a": "a"})
    main.git("add", ".")
    main.git("commit", "-qm", "Add")
    return main


def write(tree, files):
    for name, text in files.items():
        (tree.path / name).parent.mkdir(exist_ok=True)
        (tree.path / name).write_text(text)


def ask(hitl, *argv, cwd=None, independent=False, **terms):
    declared = Effect(argv or ("make", "deploy"), cwd, independent=independent)
    return hitl.ask("Deploy?", effect=declared, provider="local", **terms)


def refusal(hitl, event, **how):
    with pytest.raises(ConflictError) as refused:
        hitl.answer(event.id, "approve", **how)
    assert (refused.value.code, refused.value.event.open) == ("changed", True)
    return refused.value


def link_to_production(tree):
    shutil.rmtree(tree.path / "staging")
    (tree.path / "staging").symlink_to("production")


def edit_unseen_by_git(tree):
    tree.git("update-index", "--assume-unchanged", "app.py")
    before = (tree.path / "app.py").stat()
    write(tree, {"app.py": "two\n"})
    os.utime(tree.path / "app.py", ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda tree: write(tree, {"Makefile": "deploy:\n\trm -r .\n"}), ": Makefile"),
        (lambda tree: (tree.path / "app.py").unlink(), ": app.py"),
        (lambda tree: (write(tree, {"new": ""}), tree.git("add", "new")), ": new"),
        (edit_unseen_by_git, ": app.py"),
        (lambda tree: tree.git("commit", "-qm", "More", "--allow-empty"), "the commit changed"),
        (
            lambda tree: (write(tree, {"app.py": ""}), tree.git("commit", "-qam", "Use prod")),
            'is now "Use prod", which changes app.py',
        ),
        (lambda tree: tree.git("switch", "-qc", "other"), "from main to other"),
        (lambda tree: write(tree, {"staging/GNUmakefile": "deploy:\n"}), ": staging/GNUmakefile"),
        (link_to_production, "/staging now leads to"),
    ],
)
def test_a_change_refuses_the_approval_and_is_named(shop, hitl, change, said):
    event = ask(hitl, cwd="staging")
    change(shop)

    assert said in str(refusal(hitl, event))
    assert hitl.answer(event.id, "reject").effect.state == "skipped"
    assert not (shop.path / "runs").exists()


@pytest.mark.parametrize(
    ("argv", "recipe"),
    [
        (("make", "-C", "ops", "-f", "x.mk"), "ops/x.mk"),
        (("make", "-sf", "x.mk"), "x.mk"),
        (("make", "-C", "ops"), "ops/tool.sh"),
        (("sh", "-c", "cd ops && make"), "ops/local.mk"),
        (("npm", "run", "deploy"), "package.json"),
        (("npm", "run", "deploy"), "ship.js"),
        (("env", "A=b", "python3", "-um", "ops.ship"), "ops/util.py"),
        (("terraform", "apply", "plan"), "plan"),
    ],
)
def test_an_untracked_recipe_counts(shop, hitl, argv, recipe):
    package = json.dumps({"scripts": {"deploy": "node ship.js"}})
    write(
        shop,
        {recipe: "one", "package.json": package, "ops/Makefile": "-include local.mk\n\t@./tool.sh"},
    )
    event = ask(hitl, *argv)
    write(shop, {recipe: "two"})
    assert refusal(hitl, event).event.changes.lines == (
        f"files changed since it was asked: {recipe}",
    )


def test_what_changes_no_content_does_not_count(shop, hitl):
    write(shop, {"app.py": "uncommitted\n", "build.log": "one"})
    event = ask(hitl)
    write(shop, {"build.log": "two", "notes.txt": "", "Makefile": "deploy:\n"})
    shop.git("add", "app.py")

    assert hitl.answer(event.id, "approve").effect.state == "succeeded"


def test_line_ends_that_git_has_converted_are_no_change(shop, hitl):
    write(shop, {".gitattributes": "*.bat text eol=crlf\n", "a.bat": "x\r\n", "b.bat": "x\r\n"})
    shop.git("add", ".")
    shop.git("commit", "-qm", "Add")
    write(shop, {"b.bat": "y\r\n"})
    event = ask(hitl)
    (shop.path / "a.bat").touch()
    shop.git("add", "b.bat")
    assert hitl.show(event.id).changes is None


@pytest.mark.parametrize(
    ("argv", "change", "said"),
    [
        (("sh", "-c", "cat staging/a"), link_to_production, "staging/a (a link)"),
        (("env", "--chdir=staging", "true"), link_to_production, "staging (a link)"),
        (("git", "commit"), lambda tree: tree.git("add", "app.py"), "git's index"),
        (("git", "push"), lambda tree: tree.git("remote", "add", "origin", "x"), "git's remotes"),
    ],
)
def test_what_its_arguments_lead_to_counts(shop, hitl, argv, change, said):
    write(shop, {"app.py": "uncommitted"})
    event = ask(hitl, *argv)
    change(shop)
    assert said in str(refusal(hitl, event))


def test_a_submodule_and_the_askers_own_worktree_count(shop, hitl, tmp_path):
    shop.git("clone", "-q", ".", "lib")
    shop.git("add", "lib")
    events = ask(hitl), ask(hitl, cwd=str(shop.worktree("elsewhere").path))
    write(shop, {"lib/app.py": "two\n"})
    assert ": lib" in str(refusal(hitl, events[0]))
    assert f": {shop.path}" in str(refusal(hitl, events[1]))


def test_an_attachment_counts_and_so_does_its_original_while_it_lasts(shop, hitl):
    write(shop, {"a.txt": "add", "b.txt": "add", "c.txt": "add"})
    copy, original, tidied = (ask(hitl, attachments=[f"{name}.txt"]) for name in "abc")
    write(shop, {copy.attachments[0].path: "drop", "b.txt": "drop"})
    (shop.path / "c.txt").unlink()

    for event in (copy, original):
        assert "an attachment changed" in str(refusal(hitl, event))
    assert hitl.answer(tidied.id, "approve").effect.state == "succeeded"


def test_a_person_can_approve_just_the_state_that_they_saw(shop):
    event = shop.ask("Deploy?", *effect("make", "deploy"))
    approve = ("update", event["id"], "--answer", "approve")
    commit = shop.git("rev-parse", "HEAD")[:10]
    assert f"Bound to: main at {commit}" in shop.run("show", event["id"]).out
    write(shop, {"Makefile": "two"})
    seen = shop.run("pending").json[0]["changes"]["digest"]
    assert f"--accept-changes {seen}" in shop.run(*approve, code=4).err
    assert (
        "Changed: files changed since it was asked: Makefile" in shop.run("show", event["id"]).out
    )

    for text in ("deploy:\n", "three"):
        write(shop, {"Makefile": text})
        shop.run(*approve, "--accept-changes", seen, code=4)
    shop.run("answer", event["id"], stdin="approve\ny\n", code=5)
    assert not (shop.path / "runs").exists()
    shop.run("answer", event["id"], stdin="approve\naccept\n")

    assert shop.json("wait", event["id"])["effect"]["state"] == "succeeded"
    [step] = (s for s in shop.json("log", event["id"]) if s["name"] == "hitl.event.answered")
    assert step["details"]["accepted_changes"] == ["files changed since it was asked: Makefile"]


def test_a_change_after_the_approval_blocks_the_start(shop, hitl):
    event = ask(hitl)
    answer_by_hand(event.path, "approve")
    assert hitl.show(event.id).effect.state == "due"
    write(shop, {"Makefile": "two"})

    with pytest.raises(EscalatedError, match=r"blocked.*Makefile"):
        hitl.wait(event.id)
    assert not (shop.path / "runs").exists()


def test_an_independent_effect_says_so_and_is_bound_only_to_its_folder(shop, hitl):
    event = shop.ask("Restart?", *effect("make"), "--effect-independent")
    moved = ask(hitl, cwd="staging", independent=True)
    assert "Not bound to the worktree" in shop.run("show", event["id"]).out
    write(shop, {"Makefile": "two"})
    link_to_production(shop)

    assert hitl.answer(event["id"], "approve").effect.state == "succeeded"
    refusal(hitl, moved)


def test_an_effect_that_has_run_keeps_its_result_whatever_it_changed(shop, hitl):
    event = ask(hitl, "sh", "-c", "echo two > app.py && git commit -qam Two", pins=["app.py"])
    hitl.answer(event.id, "approve")
    assert [hitl.wait(event.id).effect.state for _ in range(2)] == ["succeeded"] * 2


def test_a_lost_record_does_not_unbind_an_effect(shop, hitl):
    event = ask(hitl)
    hitl.show(event.id)
    (shop.store / ".state" / event.id / "record.json").unlink()
    changes = refusal(hitl, event).event.changes
    assert "its record is gone" in changes.lines[0]
    assert hitl.answer(event.id, "y", accept_changes=changes.digest).effect.state == "succeeded"


LFS_POINTER = (
    r'f=$(mktemp); cat > $f; printf "version https://git-lfs.github.com/spec/v1\n'
    r'oid sha256:%s\nsize %s\n" $(sha256sum < $f | cut -c-64) $(wc -c < $f); rm $f'
)


@pytest.mark.parametrize(("name", "clean"), [("lfs", LFS_POINTER), ("crypt", "tr a-z n-za-m")])
def test_a_filtered_file_counts_by_its_content(shop, hitl, name, clean):
    shop.git("config", f"filter.{name}.clean", f"PATH={os.defpath}; {clean}")
    write(shop, {".gitattributes": f"model filter={name}\n", "model": "weights"})
    shop.git("add", ".")
    shop.git("commit", "-qm", "Add a model")
    assert shop.git("show", "HEAD:model") != "weights"
    event = ask(hitl)

    write(shop, {"model": "heights"})
    assert ": model" in str(refusal(hitl, event))
    write(shop, {"model": "weights"})
    assert hitl.answer(event.id, "approve").effect.state == "succeeded"


def test_a_copy_of_the_repository_runs_nothing(shop, hitl, started):
    due, still_open = ask(hitl), ask(hitl)
    answer_by_hand(due.path, "approve")
    hitl.show(due.id)
    copy = Tree(shop.path.parent / "copy", started)
    subprocess.run(["cp", "-a", shop.path, copy.path], check=True)

    assert "this is a copy" in copy.run("wait", due.id, code=8).err
    assert "this is a copy" in str(refusal(Hitl(copy.path), still_open))
    hitl.wait(due.id)
    assert (shop.path / "runs").read_text() == "ran\n"


def test_a_listing_reads_a_worktree_once_and_the_next_reads_it_anew(shop, hitl, bin_dir):
    for _ in range(3):
        ask(hitl)
    real = (bin_dir / "git").readlink()
    (bin_dir / "git").unlink()
    script(bin_dir / "git", f'echo "$@" >> {bin_dir}/calls; exec {real} "$@"')

    assert not any(event.changes for event in hitl.pending())
    assert (bin_dir / "calls").read_text().count("ls-tree") == 1
    write(shop, {"app.py": "two"})
    assert all(event.changes for event in hitl.pending())


def test_an_ask_with_no_effect_starts_no_git(main, bin_dir):
    (bin_dir / "git").unlink()
    script(bin_dir / "git", f"touch {main.path}/started; exit 128")
    main.run("update", main.ask("Go?", "--confirm")["id"], "--answer", "approve")
    assert not (main.path / "started").exists()

    asking = ("ask", "Go?", "--provider", "local", *effect("true"))
    assert "--effect-independent" in main.run(*asking, code=2).err
