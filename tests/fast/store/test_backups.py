"""What was acknowledged outlives `git clean`, `git stash --all` and its worktree."""

import os
import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from ace_hitl import ConflictError, Hitl, NotFoundError
from ace_hitl.lifecycle import answering

from support.commands import eventually, rewrite, shell_effect
from support.ruby_files import put, ruby_text


@pytest.fixture
def agent(main):
    return main.worktree("agent")


def ask(tree, question="Go ahead?", **terms):
    return Hitl(tree.path).ask(question, provider="local", **terms)


def counting(tmp_path, then="true"):
    """An effect that counts its runs outside the worktree."""
    runs = tmp_path / "runs"
    return shell_effect(f'printf x >> "$1"; {then}', runs), runs


def remove(main, tree):
    main.git("worktree", "remove", tree.path)


def in_backups(main):
    files = (main.path / ".git/ace-hitl-backups").rglob("*")
    return b"".join(path.read_bytes() for path in files if path.is_file())


def everything(hitl):
    """All that a person can see, but for where it lies."""
    events = hitl.list(folder="all", scope="all")
    return (
        [(e.id, e.title, e.state, e.answer, e.folder, e.branch, e.worktree) for e in events],
        [hitl.attachment(e.id, each.name) for e in events for each in e.attachments],
        [hitl.threads.show(e.id).messages for e in events if e.message_count],
        [(report.text, report.branch) for report in hitl.sessions.reports(scope="all")],
    )


def fill(tree, tmp_path):
    (log := tmp_path / "build.log").write_bytes(b"\xff failed")
    hitl = Hitl(tree.path, session="one")
    done, archived, open_ = ask(tree, attachments=[log]), ask(tree, "Old?"), ask(tree, "Open?")
    person = Hitl(tree.path)
    person.answer(done.id, "Use Postgres")
    person.cancel(archived.id, reason="Not needed")
    person.update(archived.id, move_to="archive")
    person.threads.reply(open_.id, "Why?")
    hitl.threads.send("Port the parser", agent="lead", to="worker", subject="Parser")
    hitl.sessions.report("Half done")
    return done, open_


def test_a_removed_worktrees_events_are_still_there_and_marked(main, agent, hitl, tmp_path):
    done, open_ = fill(agent, tmp_path)
    before = everything(hitl)
    assert all(before)
    remove(main, agent)

    assert everything(hitl) == before
    assert [row.worktree_gone for row in hitl.summaries(folder="all")] == [True] * 3 + [False]
    assert f"{open_.id}  Open? — asked back — worktree gone" in main.run("list").out
    assert f"Its worktree is gone: {agent.path}" in main.run("show", done.id).out
    assert "agent (worktree gone)" in main.run("reports").out
    duty = hitl.duty()
    assert ([e.id for e in duty.pending], duty.lost, duty.stalled) == ([open_.id], [], [])
    assert hitl.answer(open_.id, "Later").answer == hitl.show(open_.id).answer == "Later"
    assert hitl.doctor() == []
    assert not agent.path.exists()


def test_its_effect_never_runs_even_in_a_new_worktree_at_the_same_path(main, agent, tmp_path):
    effect, runs = counting(tmp_path)
    due, open_ = agent.ask("Deploy?", *effect), agent.ask("Publish?", *effect)
    rewrite(due["path"], "status: pending", "status: answered")
    Path(due["path"]).write_text(Path(due["path"]).read_text() + "approve\n")
    assert agent.show(due["id"])["effect"]["state"] == "due"
    remove(main, agent)
    main.git("worktree", "add", "-q", agent.path, "agent")
    new = ask(agent, "New?")

    assert [row.id for row in Hitl(agent.path).summaries()] == [new.id]
    assert "its worktree is gone" in main.run("deliver", open_["id"], stdin="approve", code=4).err
    assert "its worktree is gone" in agent.run("wait", due["id"], code=8).err
    assert Hitl(main.path).cancel(open_["id"], reason="Gone").state == "cancelled"
    assert not runs.exists()


@pytest.mark.parametrize("is_linked", [False, True])
def test_the_next_command_after_git_clean_carries_on(main, agent, hitl, tmp_path, is_linked):
    tree = agent if is_linked else main
    done, _ = fill(tree, tmp_path)
    own = Hitl(tree.path)
    sent, keyed = own.overseer_send("Status?"), ask(tree, "Once?", key="once")
    own.overseer_ack(own.overseer_send("Handled").id)
    Hitl(tree.path, session="one").sessions.ping()
    own.sessions.tell("one", "Stop at five")
    before = everything(hitl)
    for each in (main, agent):
        each.git("clean", "-xdfq")

    assert everything(hitl) == before
    assert tree.run("consume", done.id).json["answer"] == "Use Postgres"
    assert own.show(done.id).path == done.path and Path(done.path).exists()
    assert own.overseer_pending() == [sent]
    assert ask(tree, "Once?", key="once").id == keyed.id
    assert "Stop at five" in tree.run("session", "inbox", env={"ACE_SESSION_ID": "one"}).out
    assert tree.git("status", "--porcelain") == "" and hitl.doctor() == []


def test_a_restore_lets_git_remove_the_stores_parent_first(main, hitl, monkeypatch):
    event, parent = ask(main), main.store.parent
    shutil.rmtree(main.store)
    steps = [parent.rmdir]  # What `git clean` does next, which fails if the store is back.
    monkeypatch.setattr("ace_hitl.store.files.layout.QUIET_S", 60)
    monkeypatch.setattr(time, "sleep", lambda _: steps and steps.pop()())

    assert hitl.show(event.id).path == event.path
    assert steps == []


def test_an_effect_that_cleans_its_worktree_runs_once_and_keeps_its_result(main, agent, tmp_path):
    code = 'git clean -xdfq; while [ ! -e "$1.go" ]; do sleep 0.01; done'
    effect, runs = counting(tmp_path, code)
    event = agent.ask("Clean?", *effect)
    waiter = agent.start_waiting(event["id"])
    answerer = main.start("update", event["id"], "--answer", "approve")
    eventually(lambda: not agent.store.parent.exists())

    assert Hitl(agent.path).show(event["id"]).effect.state == "running"
    Path(f"{runs}.go").touch()
    answerer.finish()
    waiter.finish()
    agent.git("clean", "-xdfq")
    assert Hitl(agent.path).wait(event["id"]).effect.state == "succeeded"
    assert runs.read_text() == "x"


def test_an_effect_stays_due_while_its_mark_cannot_be_backed_up(main, tmp_path):
    effect, runs = counting(tmp_path)
    event = main.ask("Deploy?", *effect)
    [lock] = main.path.glob(".git/ace-hitl-backups/*/lock")
    lock.unlink()
    lock.mkdir()
    assert "is not backed up" in main.run("update", event["id"], "--answer", "approve").err
    assert not runs.exists()
    lock.rmdir()

    assert Hitl(main.path).wait(event["id"]).effect.state == "succeeded"
    assert runs.read_text() == "x"


def test_a_stash_comes_back_whatever_was_done_meanwhile(main, agent, hitl, tmp_path):
    effect, runs = counting(tmp_path)
    event, moved, edited = agent.ask("Deploy?", *effect), ask(agent, "Old?"), ask(agent, "Edit?")
    rewrite(edited.path, "## Answer", "## Notes\n\nMine\n\n## Answer")
    agent.git("stash", "--all")
    own = Hitl(agent.path)
    own.answer(event["id"], "approve")
    own.cancel(moved.id, reason="Not needed")
    own.update(moved.id, move_to="archive")
    new = ask(agent, "New?")
    agent.git("stash", "pop")

    assert own.wait(event["id"]).effect.state == "succeeded" and runs.read_text() == "x"
    events = {e.id: e for e in own.list(folder="all")}
    assert (len(events), events[moved.id].folder) == (4, "archive")
    assert events[new.id].path.startswith(str(agent.store))
    assert "Mine" in own.content(edited.id)
    assert hitl.doctor() == []


def test_an_old_copy_of_the_store_undoes_nothing(agent, tmp_path):
    effect, runs = counting(tmp_path)
    event, plain, own = agent.ask("Deploy?", *effect), ask(agent), Hitl(agent.path)
    agent.git("stash", "--all")
    agent.git("stash", "apply")
    own.answer(event["id"], "approve")
    own.answer(plain.id, "yes")
    own.consume(plain.id)
    agent.git("clean", "-xdfq")
    assert own.show(plain.id).path == plain.path  # That stash is too old to wait for.
    agent.git("clean", "-xdfq")
    agent.git("stash", "pop")

    with pytest.raises(ConflictError):
        own.answer(event["id"], "reject")
    assert own.wait(event["id"]).effect.state == "succeeded"
    with pytest.raises(ConflictError):
        own.consume(plain.id)
    assert runs.read_text() == "x"


def test_a_copy_from_before_there_were_backups_undoes_nothing(agent, tmp_path):
    event, own = ask(agent), Hitl(agent.path)
    shutil.copytree(agent.store, tmp_path / "old", ignore=shutil.ignore_patterns(".backup"))
    own.answer(event.id, "yes")
    own.consume(event.id)
    shutil.rmtree(agent.store)
    (tmp_path / "old").rename(agent.store)

    assert [e.state for e in own.list()] == ["consumed"]


def test_what_a_listing_has_seen_is_kept_whoever_wrote_it(main, agent, hitl):
    edited, secret, foreign = ask(agent), ask(agent, secret=True), ask(main, "By another tool?")
    rewrite(edited.path, "## Answer", "## Notes\n\nMine\n\n## Answer")
    Path(secret.path).write_text(Path(secret.path).read_text() + "code-444444\n")
    folder = Path(foreign.path).parent
    folder.rename(agent.store / folder.name)
    eventually(lambda: hitl.list() and b"Mine" in in_backups(main))
    eventually(lambda: hitl.list() and in_backups(main).count(b"# By another tool?") == 2)
    saved = in_backups(main)
    hitl.list()
    assert in_backups(main) == saved and b"code-" not in saved
    remove(main, agent)

    assert "Mine" in hitl.content(edited.id) and hitl.show(foreign.id).worktree_gone


def test_a_session_is_kept_whatever_its_name(main, hitl):
    names = {"lockfile-fix", "secrets", "operations", "runner"}
    for name in names:
        Hitl(main.path, session=name).sessions.ping()
    main.git("clean", "-xdfq")

    assert {session.id for session in hitl.sessions.list()} == names


@pytest.mark.parametrize("step", ["move", "remove", "clean", "stash"])
def test_a_blocked_waiter_gets_its_answer(main, agent, hitl, step):
    event = ask(agent)
    waiter = agent.start_waiting(event.id, command="consume")
    commands = {
        "move": ["worktree", "move", ".", "../renamed"],
        "remove": ["worktree", "remove", "."],
        "clean": ["clean", "-xdfq"],
        "stash": ["stash", "--all"],
    }
    agent.git(*commands[step])
    if step == "stash":
        agent.git("stash", "pop")
        assert hitl.doctor() == []
        agent.git("stash", "--all")
    assert hitl.show(event.id).waiting
    hitl.answer(event.id, "yes")

    assert waiter.finish().json["answer"] == "yes"
    assert hitl.show(event.id).consumed_at
    assert agent.path.exists() == (step in ("clean", "stash"))


def test_a_worktree_that_was_moved_or_deleted_behind_gits_back(main, agent, hitl):
    event, elsewhere = ask(agent), agent.path.with_name("elsewhere")
    agent.path.rename(elsewhere)
    assert hitl.answer(event.id, "Meanwhile").worktree_gone and not agent.path.exists()

    main.git("worktree", "repair", elsewhere)
    assert Hitl(elsewhere).consume(event.id).answer == "Meanwhile"
    assert [e.worktree_gone for e in hitl.list()] == [False]
    shutil.rmtree(elsewhere)
    assert [(e.state, e.worktree_gone) for e in hitl.list()] == [("consumed", True)]


def test_an_answer_outlives_a_clean_by_the_agent_that_it_woke(main, hitl, monkeypatch):
    event = ask(main)
    waiter = main.start_waiting(event.id)

    def head_start(_):
        waiter.finish()
        main.git("clean", "-xdfq")
        monkeypatch.setattr(answering, "time", time)

    monkeypatch.setattr(answering, "time", SimpleNamespace(sleep=head_start))
    hitl.answer(event.id, "This")
    assert waiter.process.returncode == 0 and hitl.show(event.id).answer == "This"


def test_a_shared_store_knows_that_a_worktree_is_gone(main, agent, tmp_path):
    main.configure(f"root_dir: {tmp_path}/store\n")
    effect, runs = counting(tmp_path)
    event, hitl = agent.ask("Deploy?", *effect), Hitl(main.path)
    remove(main, agent)
    assert [row.worktree_gone for row in hitl.summaries()] == [True]

    main.git("worktree", "add", "-q", agent.path, "agent")
    with pytest.raises(ConflictError, match="its worktree is gone"):
        hitl.answer(event["id"], "approve")
    assert not runs.exists() and not ask(agent).worktree_gone


def test_a_change_of_root_dir_hides_no_question(main):
    first = ask(main)
    main.configure("root_dir: .ace-locl/hitl\n")
    second = ask(main)
    assert [event.id for event in Hitl(main.path).pending()] == [first.id, second.id]

    (main.path / ".ace-locl").rename(main.path / ".asked")
    main.configure("root_dir: .asked/hitl\n")
    for _ in range(2):
        assert [event.id for event in Hitl(main.path).pending()] == [first.id, second.id]
    assert not (main.path / ".ace-locl").exists()


def test_a_secret_is_never_in_the_backup(main, agent, hitl):
    given, typed, late = (ask(agent, secret=True) for _ in range(3))
    main.run("deliver", given.id, stdin="code-111111")
    Path(typed.path).write_text(Path(typed.path).read_text() + "code-222222\n")
    shutil.rmtree(main.path / ".git/ace-hitl-backups")
    Hitl(agent.path).overseer_pending()
    hitl.counts()
    assert typed.id.encode() in in_backups(main)
    remove(main, agent)

    assert "Cancel it instead" in main.run("deliver", late.id, stdin="code-333333", code=4).err
    assert b"code-" not in in_backups(main)
    assert hitl.show(late.id).open


def test_a_copy_of_the_repository_or_of_a_worktree_leaves_the_original_alone(main, agent, hitl):
    event = ask(agent)
    for tree in (main, agent):
        shutil.copytree(tree.path, f"{tree.path}-copy", symlinks=True)
    Hitl(f"{agent.path}-copy").cancel(event.id, reason="In the copy", scope="current")
    later = Hitl(f"{main.path}-copy").answer(ask(agent, "Later?").id, "Through the copy")
    remove(main, agent)

    assert [(e.id, e.answer) for e in hitl.list()] == [(event.id, None), (later.id, later.answer)]


def test_doctor_puts_back_a_settled_event_that_was_deleted_by_hand(main, hitl):
    settled, unwanted = hitl.answer(ask(main).id, "This"), ask(main, "Unwanted?")
    for event in (settled, unwanted):
        shutil.rmtree(Path(event.path).parent)

    assert {(f.kind, f.id) for f in hitl.doctor()} == {
        ("missing", settled.id),
        ("orphan", unwanted.id),
    }
    assert all(finding.fixed for finding in hitl.doctor(fix=True))
    main.git("clean", "-xdfq")
    assert [(e.id, e.answer) for e in hitl.list()] == [(settled.id, "This")]


def test_prune_deletes_what_is_settled_from_store_and_backup(main, agent, hitl, tmp_path):
    uncollected, open_ = fill(main, tmp_path)
    collected = hitl.wait(hitl.answer(ask(main, "Collected?").id, "Pruned words").id)
    gone = hitl.answer(ask(agent, "Gone?").id, "Pruned words")
    remove(main, agent)
    before = everything(hitl)

    assert hitl.prune(3600)[:2] == ([], 0)
    planned = main.run("prune", "--older-than", "0", "--dry-run").out
    assert "Would delete: events 3, reports 1" in planned
    assert f"{uncollected.id}  Go ahead? — kept: still needed" in planned
    assert "--older-than is required" in main.run("prune", code=2).err
    assert "such as 30d for days" in main.run("prune", "--older-than", "30", code=2).err
    main.run("prune", "--older-than", "0", env={"ACE_SESSION_ID": "one"}, code=9)
    assert everything(hitl) == before

    assert {collected.id, gone.id} < {row.id for row in hitl.prune(0).events}
    assert b"Pruned words" not in in_backups(main) and b"Half done" not in in_backups(main)
    assert len(list((main.path / ".git/ace-hitl-backups").iterdir())) == 1
    main.git("clean", "-xdfq")
    assert [e.id for e in hitl.list()] == [uncollected.id, open_.id]
    with pytest.raises(NotFoundError):
        hitl.show(collected.id)
    assert hitl.log(collected.id)[-1].name == "hitl.event.pruned"
    assert hitl.doctor() == [] and hitl.duty().lost == []


@pytest.mark.parametrize("look", [("list",), ("show", "8p2dv0"), ("duty",)])
def test_a_store_that_only_the_ruby_tool_wrote_is_backed_up_by_a_look(main, agent, look):
    put(agent, ruby_text(questions=["Oats?"]))
    agent.run(*look)

    remove(main, agent)

    assert Hitl(main.path).show("8p2dv0").questions == ("Oats?",)


def test_a_ruby_event_in_a_store_of_ours_is_backed_up_when_it_is_shown(main, hitl):
    ask(main)
    put(main, ruby_text(questions=["Oats?"]))
    eventually(lambda: hitl.show("8p2dv0") and b"Oats?" in in_backups(main))


def test_a_look_leaves_a_folder_with_no_event_as_it_is(main, hitl):
    (main.store / "docker-notes").mkdir(parents=True)

    assert not hitl.list()
    assert [path.name for path in main.store.iterdir()] == ["docker-notes"]


def test_a_snapshot_made_of_hard_links_is_known_to_be_old(agent, tmp_path):
    event, own = ask(agent), Hitl(agent.path)
    shutil.copytree(agent.store, tmp_path / "old", copy_function=os.link)
    own.answer(event.id, "yes")
    own.consume(event.id)
    shutil.rmtree(agent.store)
    (tmp_path / "old").rename(agent.store)

    assert [e.state for e in own.list()] == ["consumed"]
