"""`import` and `export`, straight to a database and through a server."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from ace_hitl import Clipboard, Effect, Hitl, NotPermittedError
from ace_hitl.api.transfer import export_files, import_files
from ace_hitl.model.bundles import Batch, Copied, Mail, Position, Remote
from ace_hitl.model.plain import to_plain
from ace_hitl.server.http.verbs import verb_named
from ace_hitl.transfer import copying, packing

from support.commands import Tree, answer_by_hand, rewrite
from support.postgres import dump, sql
from support.ruby_files import answered, put, ruby_text

PLACES = ("path", "worktree")


def placeless(value):
    value = to_plain(value)
    if isinstance(value, dict):
        return {key: placeless(item) for key, item in value.items() if key not in PLACES}
    return [*map(placeless, value)] if isinstance(value, list) else value


def story(hitl):
    """All that can be read of a store."""
    events = hitl.list(folder="all", scope="all")
    sessions = hitl.sessions
    return placeless(
        {
            "events": events,
            "texts": [hitl.content(event.id) for event in events],
            "thread": hitl.threads.show("port"),
            "unread": [hitl.threads.fetch(agent=name, unread=True) for name in ("lead", "worker")],
            "duty": hitl.duty(scope="all")[:2],
            "sessions": sessions.list(scope="all"),
            "mail": [sessions.messages("s-1"), sessions.tasks(), hitl.overseer_pending()],
            "checkpoints": sessions.checkpoints("s-1"),
            "reports": sessions.reports(scope="all"),
            "log": hitl.log(),
        }
    )


def counting(name):
    return Effect(("sh", "-c", f"echo ran >> {name}"))


def ask(hitl, question="Go ahead?", **how):
    return hitl.ask(question, provider="local", **how)


def fill(main):
    side = main.worktree("side")
    hitl, agent = Hitl(main.path), Hitl(side.path, session="s-1")
    put(main, ruby_text().replace("\n", "\r\n"))
    put(main, answered(ruby_text("Old"), "Oats."), "8p2dv1", "_archive/8p/v")
    (main.path / "plan.bin").write_bytes(b"\0\xff plan")
    planned = ask(agent, "Deploy?", attachments=[main.path / "plan.bin"], effect=counting("runs"))
    hitl.threads.reply(planned.id, "Which version?")
    hitl.answer(ask(hitl, effect=Effect(("false",))).id, "approve")
    hitl.cancel(hitl.create("Later", folder="maybe").id)
    edited = hitl.create("By hand").path
    rewrite(edited, "status:", "owner: me  # mine\nstatus:")
    answer_by_hand(edited, "no")
    hitl.threads.send("Port it", agent="lead", to="worker", subject="Port", thread="port")
    hitl.threads.claim("port", agent="worker")
    hitl.threads.show("port", agent="lead", mark_read=True)
    hitl.sessions.tell("s-1", "Stop at noon.")
    agent.sessions.inbox()
    hitl.sessions.tell("s-1", "And then lunch.")
    agent.sessions.checkpoint("half")
    agent.sessions.report("Half done")
    hitl.sessions.tell(None, "Tidy up")
    hitl.overseer_ack(hitl.overseer_send("Seen").id)
    hitl.overseer_send("Unseen")
    return planned


def files_in(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def served(either_team, tmp_path):
    """A repository on files, apart from the server's, and an admin of that server."""
    admin = either_team.machine("owner", "admin")
    tree = Tree(admin.path, admin._started)
    tree.git("commit", "-q", "--allow-empty", "-m", "Start")
    return tree, admin


def test_a_store_goes_to_a_server_and_back_whole(served, tmp_path, monkeypatch):
    tree, admin = served
    planned = fill(tree)
    before = story(Hitl(tree.path))
    monkeypatch.setattr(packing, "_BATCH_BYTES", 1)

    copied = import_files(admin.hitl(), None, Remote())
    assert copied == Copied(7, 0, 0, 1, 9, len(before["log"]))
    assert story(admin.hitl()) == before
    assert admin.hitl().attachment(planned.id, "plan.bin") == b"\0\xff plan"
    assert admin.json("export", tmp_path / "new/copy") == to_plain(copied)
    copy = Hitl(tmp_path / "new/copy")
    assert story(copy) == before
    assert copy.attachment(planned.id, "plan.bin") == b"\0\xff plan"
    assert [event.id for event in Hitl(copy.worktree, session="s-1").sessions.recover().questions]

    admin.hitl().overseer_ack(admin.hitl().overseer_pending()[0].id)
    assert import_files(admin.hitl(), None, Remote()) == Copied(unchanged=7)
    assert admin.hitl().overseer_pending() == []
    kept = files_in(tree.store)
    assert export_files(admin.hitl(), None, Remote())[0] == Copied(unchanged=7, steps=1)
    assert files_in(tree.store) == kept

    assert copy.answer(planned.id, "approve").effect.state == "due"
    with pytest.raises(NotPermittedError):
        copy.consume(planned.id, timeout=0.1)
    assert not [*tmp_path.rglob("runs")]


def test_agents_go_on_after_a_move_and_each_effect_runs_once(team, tmp_path, monkeypatch):
    agent, person = team.machine("builder"), team.machine("on-call", "operator").hitl()
    here, remote = Hitl(agent.path), Remote(team.database)
    monkeypatch.setenv("ACE_HITL_MACHINE", "builder")
    there_first, here_first = (ask(here, key=n, effect=counting(n)) for n in ("there", "here"))
    with pytest.raises(NotPermittedError, match="admin"):
        import_files(agent.hitl(), None, Remote())
    warnings = []
    import_files(Hitl(agent.path, on_warning=warnings.append), None, remote)
    assert "--requester" in warnings[0]
    assert agent.hitl().list() == []
    assert import_files(here, None, remote, "Builder") == Copied(updated=2)
    assert ask(agent.hitl(), key="there", effect=counting("there")).id == there_first.id

    assert here.answer(here_first.id, "approve").effect.state == "succeeded"
    for event in (there_first, here_first):
        person.answer(event.id, "approve")
    assert agent.json("consume", there_first.id)["effect"]["state"] == "succeeded"
    agent.run("wait", here_first.id, code=8)
    assert here.answer(there_first.id, "approve").effect.state == "unknown"
    assert import_files(here, None, remote).omitted == ()
    assert person.show(here_first.id).effect.state == "succeeded"

    own = ask(agent.hitl(), key="back", effect=counting("back"))
    posing = team.machine("stranger").hitl({"ACE_HITL_MACHINE": "builder"})
    posing._workspace.checkout = here._workspace.checkout
    foreign = [
        ask(posing, effect=counting("foreign")),
        posing.create("Resume", resume="touch foreign"),
    ]
    assert {event.worktree for event in foreign} == {own.worktree}
    assert export_files(here, None, remote)[0][:3] == (3, 2, 0)
    assert here.show(there_first.id).state == "consumed"
    assert ask(here, key="back", effect=counting("back")).id == own.id
    assert here.answer(own.id, "approve").effect.state == "due"
    assert here.consume(own.id).effect.state == "succeeded"
    person.answer(own.id, "approve")
    agent.run("wait", own.id, code=8)
    for event in foreign:
        assert here.answer(event.id, "approve").worktree == f"builder:{agent.path}"
    for name in ("there", "here", "back"):
        assert (agent.path / name).read_text() == "ran\n"
    assert not (agent.path / "foreign").exists()


def test_what_cannot_be_copied_is_named_and_hides_nothing(main, hitl, database, tmp_path):
    remote = Remote(database, "shop")
    split, ahead = ask(hitl, effect=counting("runs")), hitl.create("Ahead")
    broken, doubled = hitl.create("Broken"), hitl.create("Doubled")
    hitl.answer((secret := ask(hitl, secret=True)).id, "hunter2")
    handed = ask(hitl, clipboard=Clipboard("Code", "c0de-77"))
    rewrite(broken.path, "tags:", "title: twice\ntags:")
    shutil.copytree(Path(doubled.path).parent, main.store / "_old" / f"{doubled.id}-again")
    put(main, ruby_text() + "\0")
    put(main, ruby_text(), "8p2dv1")
    result = main.run("import", "--database", database, "--project", "shop", "--json", code=1).json
    assert result["events"] == 5
    assert {(each["id"], each["kind"]) for each in result["omitted"]} == {
        *((broken.id, "broken"), (doubled.id, "duplicate"), ("8p2dv0", "refused")),
        *((secret.id, "secret"), (handed.id, "secret")),
    }
    assert not any(word in dump(database) for word in (b"hunter2", b"c0de-77"))

    other = Tree(tmp_path / "other", main._started).below("")
    put(other, ruby_text("Another", ["Seed?"]), "8p2dv1")
    assert [
        each[:2]
        for each in export_files(hitl, other.path, remote)[0].omitted
        if each.kind != "secret"
    ] == [("conflict", "8p2dv1")]
    copy = Hitl(other.path)
    copy.answer(split.id, "reject")
    copy.answer(ahead.id, "Done")
    copy.archive(0)
    hitl.answer(split.id, "approve")
    assert import_files(hitl, other.path, remote).updated == 3
    again = import_files(hitl, None, remote)
    assert (again.updated, again.failed) == (0, True)
    assert ("conflict", split.id) in [each[:2] for each in again.omitted]
    rows = sql(database, "SELECT id, folder, mark IS NOT NULL, record FROM events")
    held = {event_id: rest for event_id, *rest in rows}
    assert held[ahead.id][0] == "archive"
    assert held[split.id][1]
    assert '"rejected"' in held[split.id][2]


def test_a_secret_stays_where_it_was_given(team):
    agent = team.machine("builder")
    here = Hitl(agent.path)
    event = here.answer(ask(here, secret=True).id, "hunter2")
    import_files(here, None, Remote(team.database), "builder")
    assert "only in the store where it was given" in agent.run("consume", event.id, code=6).err
    assert here.consume(event.id).answer == "hunter2"


def test_names_from_the_other_side_stay_inside_the_store(main, hitl, tmp_path):
    hitl.threads.send("Port it", agent="lead", to="worker", subject="Port")
    batch = verb_named("transfer.read").guarded(hitl._workspace, Position())
    [event], [post] = batch.events, batch.events[0].mail.posts
    bad = (
        event._replace(id="../../x"),
        event._replace(shelf="../../../x"),
        event._replace(attachments={"../../../../../x": b""}),
        event._replace(mail=event.mail._replace(posts=(post._replace(id="./../../x"),))),
        event._replace(mail=event.mail._replace(cursors={"/../x": 1})),
        event._replace(record=event.record._replace(worktree=str(tmp_path / "target"))),
        event._replace(modified_at=event.modified_at.replace(tzinfo=None)),
    )
    (tmp_path / "target").mkdir()
    target, kept = Hitl(tmp_path / "target")._workspace, files_in(tmp_path)
    copied = verb_named("transfer.write").guarded(
        target, Batch(bad, mail=(Mail("../../../x", (post,), {}),))
    )
    assert [each.kind for each in copied.omitted] == ["refused"] * 8
    assert files_in(tmp_path) == kept


def test_an_export_that_is_killed_at_any_write_is_completed_by_a_repeat(main, hitl, tmp_path):
    (main.path / "plan").write_text("plan")
    event = ask(hitl, key="k", attachments=[main.path / "plan"], effect=Effect(("false",)))
    hitl.threads.reply(event.id, "Why?")
    hitl.answer(event.id, "approve")

    def seen(there):
        events = there.list(folder="all")
        return placeless(
            [events, there.duty().escalated, [there.threads.show(e.id) for e in events]]
        )

    whole, extent, kills = seen(hitl), copying.extent_of(hitl._workspace), 0
    while True:
        (folder := tmp_path / f"copy-{kills}").mkdir()
        copy = Hitl(folder)
        if not (pid := os.fork()):
            syncs = iter(range(kills, -1, -1))
            os.fsync = lambda _, left=syncs: next(left) or os.kill(os.getpid(), signal.SIGKILL)
            try:
                copying.fetch(copy._workspace, hitl._workspace, extent)
            finally:
                os._exit(0)
        was_killed = os.waitpid(pid, 0)[1]
        assert seen(copy) in ([[], [], []], whole)
        assert copying.fetch(copy._workspace, hitl._workspace, extent).omitted == ()
        assert (seen(copy), copy.log()) == (whole, hitl.log())
        assert Path(folder, ".ace-local/hitl/.audit.jsonl").read_text().count("\n") == len(
            hitl.log()
        )
        if not was_killed:
            break
        kills += 1
    assert kills > 15


def test_mistakes_are_explained(main, hitl, database):
    hitl.create("One")
    assert "--database" in main.run("import", code=2).err
    assert "hunter2" not in main.run("export", "postgresql://u:hunter2@db/x", code=2).err
    missing = main.run(
        "export", "out", "--project", "shop", env={"ACE_HITL_DATABASE": database}, code=3
    )
    assert "no project 'shop'" in missing.err
    assert not (main.path / "out").exists()
