import os
import subprocess
from pathlib import Path

import pytest

from ace_hitl import Hitl, HitlError

from support.commands import rewrite
from support.policy import write_policy
from support.proposals import CHANGED, FIFTH, LINES, adding, approved, diff_of, files_in

POLICY = 'paths: {write: {allow: ["*.txt"], deny: ["*.lock"]}}\n'


@pytest.fixture
def hitl(main):
    (main.path / "a.txt").write_text(LINES)
    return Hitl(main.path)


def refusal(call, *arguments, **options):
    with pytest.raises(HitlError) as raised:
        call(*arguments, **options)
    return raised.value.code, raised.value.exit_code


def test_a_change_is_proposed_shown_and_applied_once(main, hitl):
    said = main.run("propose", "--diff", "-", "--risk", "critical", stdin=FIFTH).out
    [event] = hitl.pending()
    assert f"ace-hitl wait {event.id} && ace-hitl apply {event.id}" in said
    assert event.priority == "urgent"
    assert Path(event.attachments[1].path).read_text() == LINES
    assert refusal(hitl.apply, event.id) == ("no_answer", 5)
    hitl.answer(event.id, "approve")
    shown = main.run("show", event.id).out
    assert "Applied: no" in shown and "\n-line 5\n+five\n" in shown
    files = main.json("apply", event.id)["files"]
    assert files == [{"path": "a.txt", "change": "modified", "bytes": len(CHANGED)}]
    assert (main.path / "a.txt").read_text() == CHANGED
    assert refusal(hitl.apply, event.id) == ("already_consumed", 4)
    assert hitl.apply_state(event.id) == "applied"
    assert hitl.log(event.id)[-1].name == "hitl.event.applied"


def test_only_an_unused_approval_applies_and_only_for_its_asker(main, hitl):
    rejected, cancelled = hitl.propose(FIFTH), hitl.propose(FIFTH)
    hitl.answer(rejected.id, "reject")
    hitl.cancel(cancelled.id)
    event = approved(main, FIFTH)
    assert refusal(hitl.apply, rejected.id, force=True) == ("declined", 7)
    assert refusal(hitl.apply, cancelled.id, force=True) == ("cancelled", 6)
    assert refusal(Hitl(main.worktree("other").path).apply, event.id) == ("not_permitted", 9)
    hitl.consume(event.id)
    assert refusal(hitl.apply, event.id) == ("already_consumed", 4)
    assert hitl.apply_state(event.id) == "not_applied"
    assert (main.path / "a.txt").read_text() == LINES


def test_a_changed_target_does_not_use_up_the_approval(main, hitl):
    event, target = approved(main, FIFTH), main.path / "a.txt"
    target.write_text("other\n")
    assert refusal(hitl.apply, event.id, force=True) == ("changed", 4)
    target.write_text(f"{LINES}more\n")
    assert refusal(hitl.apply, event.id) == ("changed", 4)
    hitl.apply(event.id, force=True)
    assert target.read_text() == f"{CHANGED}more\n"


def test_policy_answers_first(main, hitl):
    write_policy(main.path, POLICY)
    hitl.apply(hitl.propose(FIFTH).id)
    assert hitl.propose(adding("b.txt"), risk="critical").open
    assert (
        main.json("propose", "--diff", "-", stdin=adding("x.lock"), code=7)["outcome"] == "rejected"
    )


def test_a_changed_copy_is_neither_shown_nor_applied(main, hitl):
    event = approved(main, FIFTH)
    rewrite(event.attachments[0].path, "+five", "+evil")
    assert refusal(hitl.diff, event.id) == refusal(hitl.apply, event.id) == ("changed", 4)


def test_every_kind_of_change_ends_as_git_would_leave_it(main, hitl):
    diff = diff_of(
        main,
        "mkdir d e; seq 50 >d/old; seq 60 99 >src; echo x >run; echo y >flat; echo z >e/f; "
        "ln -s run link; echo t >turns",
        "mv d/old 'né w'; cp src copy; chmod +x run; rm -r flat e link turns; mkdir flat; "
        "echo i >flat/in; echo e >e; ln -s a.txt link; ln -s src turns; printf '\\0\\1' >bin; "
        ": >empty; printf 'caf\\351' >'q\"\tx: #'",
    )
    event = approved(main, diff)
    hitl.apply(event.id)
    ours = files_in(main)
    main.git("reset", "-q", "--hard")
    main.git("clean", "-qfd")
    subprocess.run(["git", "apply"], input=diff, cwd=main.path, check=True)
    assert ours == files_in(main)
    assert {"d/old", "né w", "copy", "run"} <= {target.path for target in event.action.targets}


def test_a_nul_does_not_hide_a_script(main, hitl):
    event = approved(main, diff_of(main, ":", "printf 'echo hidden\\n#\\0\\n' >run"))
    assert "+echo hidden\n+#\\x00\n" in main.run("show", event.id).out
    hitl.apply(event.id)
    assert (main.path / "run").read_bytes() == b"echo hidden\n#\0\n"


def test_settings_and_the_current_folder_change_nothing(main, hitl):
    main.git("config", "apply.whitespace", "fix")
    main.git("config", "filter.up.smudge", "tr a-z A-Z")
    (main.path / ".gitattributes").write_text("* filter=up eol=crlf\n")
    below = main.below("sub")
    Hitl(below.path).apply(approved(below, adding("top.txt", "tail  ")).id)
    assert (main.path / "top.txt").read_bytes() == b"tail  \n"


@pytest.mark.parametrize(
    "diff",
    [
        "\ufeff" + FIFTH.replace("\n", "\r\n"),
        FIFTH.rstrip(),
        FIFTH.replace(" a/", " ").replace(" b/", " "),
        "Some words first.\n" + FIFTH.replace("-4,3 +4,3", "-40,3 +40,3") + "-- \n2.39\n",
    ],
)
def test_a_diff_is_the_same_however_it_was_saved(hitl, diff):
    assert "@@ -2,7 +2,7 @@ line 1\n line 2\n line 3\n line 4\n-line 5\n+five\n" in hitl.diff(
        hitl.propose(diff).id
    )


@pytest.mark.parametrize(
    ("old", "diff", "new"),
    [
        (None, "whole\n", b"whole\n"),
        (b"a\nb\nc\n", "--- f\n+++ f\n@@ -1,9 +1,1 @@\n a\n-b\n+B", b"a\nB\nc\n"),
        (b"a\r\n\r\nb", "--- a/d/f\n+++ b/d/f\n@@ ... @@\n a\n\n-b\n+B\n\n", b"a\r\n\r\nB"),
        (b"-- x\n", "--- original\n+++ modified\n@@ -1 +0,0 @@\n--- x\n", None),
    ],
)
def test_a_loose_diff_for_one_file(main, hitl, old, diff, new):
    target = main.below("d").path / "f"
    if old:
        target.write_bytes(old)
    hitl.apply(approved(main, diff, path="d/f").id)
    assert (target.read_bytes() if target.exists() else None) == new


def test_what_cannot_apply_asks_nobody(hitl):
    for diff, path in [
        ("", None),
        ("words", None),
        (FIFTH.replace("line 5", "absent"), None),
        (f"{FIFTH}+dropped by git\n", None),
        (adding("a.txt/below"), None),
        ("a whole file\n", "a.txt"),
        (FIFTH, "b.txt"),
        (FIFTH + adding("b.txt"), "a.txt"),
    ]:
        assert refusal(hitl.propose, diff, path=path) == ("invalid_diff", 2), diff
    assert hitl.list() == []


def test_places_out_of_bounds(main, tmp_path):
    main.configure("root_dir: var/events\n")
    (main.path / "out").symlink_to(tmp_path)
    (main.path / ".ace/hitl/policy.yml").symlink_to("../../rules.yml")
    main.git("init", "-q", "nested")
    hitl = Hitl(main.path)
    closed = ("../x", "out/x", ".GIT/hooks/x", "d/.Ace/HITL/x", "VAR/events/x", "nested/x")
    for path in (*closed, "rules.yml", "d/.ace"):
        assert refusal(hitl.propose, adding(path)) == ("path_violation", 9), path
        assert refusal(hitl.propose, "text", path=path) == ("path_violation", 9), path
    for diff in (
        adding("link", ".git/config", "120000"),
        adding("here", ".", "120000") + adding("up", "here/..", "120000"),
        adding("module", f"Subproject commit {'1' * 40}", "160000"),
        "diff --git a/.git/config b/c\nsimilarity index 100%\ncopy from .git/config\ncopy to c\n",
    ):
        assert refusal(hitl.propose, diff) == ("path_violation", 9), diff
    event = approved(main, adding("later/x"))
    (main.path / "later").symlink_to(tmp_path)
    assert refusal(hitl.apply, event.id, force=True) == ("path_violation", 9)


def test_private_and_ignored_files_are_not_attached_or_opened(main, hitl):
    (main.path / "a.txt").chmod(0o600)
    (main.path / "local").write_text(LINES)
    (main.path / ".gitignore").write_text("local\n")
    event = approved(main, FIFTH + FIFTH.replace("a.txt", "local"))
    assert [item.name for item in event.attachments] == ["change.diff"]
    hitl.apply(event.id)
    moving = "diff --git a/a.txt b/b.txt\nrename from a.txt\nrename to b.txt\n"
    hitl.apply(approved(main, moving).id)
    assert os.stat(main.path / "b.txt").st_mode & 0o777 == 0o600


def printed(tree, script):
    tools = os.environ | {"PATH": f"{os.environ['PATH']}:{os.defpath}"}
    return subprocess.run(
        ["sh", "-c", script], cwd=tree.path, env=tools, capture_output=True
    ).stdout


@pytest.mark.parametrize("path", [None, "a.txt"])
def test_a_hunk_with_no_context_goes_where_it_says(main, hitl, path):
    diff = "--- a/a.txt\n+++ b/a.txt\n@@ -2,0 +3 @@\n+x\n@@ -5,0 +7 @@\n+y\n"
    for text in (diff.partition("@@ -5")[0], diff):
        assert " line 2\n+x\n line 3\n" in hitl.diff(event := hitl.propose(text, path=path).id)
    assert " line 5\n+y\n line 6\n" in hitl.diff(event)


@pytest.mark.parametrize(
    ("new", "context"), [(f"{LINES}x\n", 3), (f"x\n{LINES}", 3), (CHANGED, 3), (f"{LINES}x\n", 0)]
)
def test_a_diff_that_is_already_applied_is_refused(main, hitl, new, context):
    main.git("add", "a.txt")
    (main.path / "a.txt").write_text(new)
    with pytest.raises(HitlError, match="already applied"):
        hitl.propose(printed(main, f"git diff -U{context}"))


def test_a_diff_against_a_copy_changes_the_file_and_renames_nothing(main, hitl, tmp_path):
    (main.below("src").path / "f").write_text(LINES)
    (main.path / "src/f.orig").write_text(LINES)
    (main.below("new").path / "f").write_text(CHANGED)
    (copy := tmp_path / "f").write_text(CHANGED)
    for script in (
        f"diff -u src/f {copy}",
        "diff -u src/f - < new/f",
        "diff -ru src new",
        "diff -u --label src/f.orig --label src/f src/f new/f",
        f"git diff --no-index src/f {copy}",
    ):
        event = hitl.propose(printed(main, script))
        assert [target.path for target in event.action.targets] == ["src/f"], script
        assert "\n-line 5\n+five\n" in hitl.diff(event.id)
    (main.path / "new/g").write_text("g\n")
    changes = hitl.apply(approved(main, printed(main, "diff -ruN src new")).id).files
    assert [file.change for file in changes] == ["modified", "deleted", "added"]
    copy.chmod(0o755)
    for diff in (printed(main, f"git diff --no-index a.txt {copy}"), FIFTH.replace("b/a", "b/b")):
        with pytest.raises(HitlError, match=r"which file.*--label"):
            hitl.propose(diff)


def test_trailing_spaces_are_named_as_the_cause(hitl):
    with pytest.raises(HitlError, match="trailing spaces"):
        hitl.propose(FIFTH.replace("\n", "  \n"))
