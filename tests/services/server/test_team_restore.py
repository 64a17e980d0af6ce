"""A database that was restored from a dump, or that a newer version has migrated."""

import subprocess

import psycopg
import pytest

from ace_hitl import ConflictError, Effect, EscalatedError, EventCancelledError, HitlError
from ace_hitl.store.postgres.database import Database
from ace_hitl.store.postgres.migrating import VERSION

from support.commands import PROJECT, eventually
from support.postgres import cluster, programs, sql
from support.proposals import adding
from support.server import code_of

HASTY = {"ACE_HITL_RETRY_FOR": "0.01"}


def back_up(url, path):
    options = ("--format=custom", "--schema=ace_hitl", f"--file={path}")
    subprocess.run([programs() / "pg_dump", *options, url], check=True)
    return path


def restore(url, path, *options):
    command = [programs() / "pg_restore", "--no-owner", "--single-transaction", *options]
    subprocess.run([*command, f"--dbname={url}", path], check=True)


def is_held(url):
    try:
        Database(url, key=None).close()
    except HitlError as error:
        assert error.code == "restored_database", error
        return True
    return False


def test_a_restored_database_serves_nothing_old(main, team, tmp_path):
    agent, gone = team.machine("builder"), team.machine("leaver", "operator")
    own, hitl, server, database = agent.hitl(), gone.hitl(), team.server, team.database
    page = server.signed_in(team.token("on-call", "operator"))
    effect = Effect(("sh", "-c", "echo >> runs"))
    unused, read, refused, asked = (own.ask("Ship?", confirm=True).id for _ in range(4))
    due, secret = own.ask("Tag?", effect=effect).id, own.ask("Code?", secret=True).id
    proposed = own.propose(adding("a")).id
    thread = own.threads.send("Review it", subject="Review", agent="lead", to="worker").id
    for event_id in (unused, read, due, proposed):
        hitl.answer(event_id, "approve")
    hitl.answer(refused, "reject")
    hitl.answer(secret, "made-up-code")
    own.wait(read)
    own.wait(proposed)
    assert "--force" in main.run("recover", "--database", database, code=4).err
    dump = back_up(database, tmp_path / "dump")

    for event_id in (unused, read, due, secret):
        own.consume(event_id)
    main.run("token", "revoke", "leaver", "--database", database)
    restore(database, dump, "--clean")  # In place, and under a running server.

    assert "ace-hitl recover" in server.anonymous.get("/ready").text
    assert code_of(page.get("/page/about")) == (503, "unavailable")
    assert "restored" in gone.run("update", asked, "--answer", "y", env=HASTY, code=1).err
    assert "restored" in agent.run("consume", unused, "--timeout", 0.01, code=5).err
    for command in (("serve", "--port", 0), ("export",), ("token", "create", "a", "--role=admin")):
        assert "ace-hitl recover" in main.run(*command, "--database", database, code=1).err

    recover = ("recover", "--database", database, "--keep", "builder", "--keep", "default/on-call")
    main.run(*recover, "--keep", "nobody-at-all", code=3)
    planned = main.json(*recover, "--dry-run")
    assert is_held(database) and main.json(*recover) == planned
    assert [member["name"] for member in planned["revoked"]] == ["leaver"]
    assert {event["id"]: event["effect_may_have_run"] for event in planned["events"]} == {
        **dict.fromkeys((unused, asked, secret, proposed), False),
        due: True,
    }

    eventually(lambda: server.anonymous.get("/ready").status_code == 200)
    assert page.get("/page/about").status_code == 401
    gone.run("pending", code=9)
    for event_id in (unused, asked, secret):
        with pytest.raises(EventCancelledError, match="restored from a backup"):
            own.consume(event_id)
    with pytest.raises(EventCancelledError):
        own.apply(proposed)
    with pytest.raises(ConflictError, match="may have been consumed"):
        own.consume(read)
    with pytest.raises(EscalatedError, match="may have run"):
        own.wait(due)
    assert (agent.path / "runs").read_text() == "\n"
    assert own.show(refused).outcome == "rejected" and own.show(thread).open
    assert sql(database, "SELECT id FROM events WHERE secret IS NOT NULL") == []

    lead = team.machine("lead", "operator").hitl()
    assert "hitl.project.recovered" in [entry.name for entry in lead.log()]
    assert own.consume(lead.answer(own.ask("Ship?", confirm=True).id, "y").id).outcome == "approved"
    assert main.json("recover", "--database", database, "--force")["kept"] == []


def test_each_kind_of_restore_shows_and_upkeep_does_not(tmp_path):
    with cluster(fsync="off") as postgres, cluster(fsync="off") as second:
        url = postgres.new_database()
        assert not is_held(url)
        dump = back_up(url, tmp_path / "dump")
        for upkeep in ("VACUUM FREEZE", "VACUUM FULL", "REINDEX SCHEMA ace_hitl"):
            sql(url, upkeep)
        postgres.stop()
        postgres.start()
        assert not is_held(url)

        sql(postgres.url("postgres"), "CREATE DATABASE copied TEMPLATE team_0")
        assert is_held(postgres.url("copied"))
        for other in (postgres.new_database(), second.new_database()):
            restore(other, dump)
            assert is_held(other)
        sql(url, "TRUNCATE migrations, identity")
        restore(url, dump, "--data-only")
        assert is_held(url)


def test_a_running_server_stops_once_a_newer_one_has_migrated(team):
    agent, database = team.machine("builder"), team.database
    event = agent.hitl().ask("Ship?", confirm=True)
    own, steps = Database(database, key=None), sql(database, "SELECT * FROM log")

    sql(database, "INSERT INTO migrations VALUES (%s)", VERSION + 1)
    assert code_of(team.server.anonymous.get("/ready")) == (503, "unavailable")
    assert "A newer ace-hitl" in agent.run("cancel", event.id, env=HASTY, code=1).err
    with pytest.raises(HitlError, match="A newer ace-hitl"):
        own.run("DELETE FROM cursors")  # As any write outside a transaction.
    own.close()
    assert sql(database, "SELECT * FROM log") == steps
    assert team.server.anonymous.get("/health").status_code == 200


def test_the_released_server_which_checks_nothing_can_write_no_table(database):
    Database(database, key=None).close()
    query = "SELECT tablename FROM pg_tables WHERE schemaname = 'ace_hitl'"
    tables = {name for (name,) in sql(database, query)} - {"migrations", "identity", "counts"}
    with psycopg.connect(database, autocommit=True, application_name="ace-hitl") as released:
        for name in tables:
            with pytest.raises(psycopg.OperationalError, match="a newer ace-hitl"):
                released.execute(f"DELETE FROM ace_hitl.{name}")


def test_a_database_of_version_2_that_was_never_restored_needs_no_recovery(database, tmp_path):
    scripts = sorted((PROJECT / "ace_hitl/store/postgres/migrations").iterdir())
    sql(database, "CREATE SCHEMA ace_hitl; CREATE TABLE migrations (version integer PRIMARY KEY)")
    for version, script in enumerate(scripts[:2], 1):
        sql(database, f"{script.read_text()}; INSERT INTO migrations VALUES ({version})")
    dump = back_up(database, tmp_path / "dump")
    assert not is_held(database)

    sql(database, "DROP SCHEMA ace_hitl CASCADE")
    restore(database, dump)
    assert is_held(database)

    # One that has served since its restore, however long ago that was
    sql(database, "DROP SCHEMA ace_hitl CASCADE")
    restore(database, dump)
    for name in "ab":
        sql(database, "INSERT INTO log VALUES ('a', DEFAULT, 'a', now(), %s, 'a', '{}')", name)
    assert not is_held(database)
