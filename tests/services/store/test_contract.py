"""What every store promises, on files and on PostgreSQL.

Any history agrees with a model. Real processes, let go together, lose nothing and never both win.
"""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from pathlib import Path

import psycopg
import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from ace_hitl import ConflictError, Hitl

from support.commands import Tree, eventually
from support.histories import Histories
from support.postgres import sql
from support.proposals import adding
from support.scratch import FULL
from support.team import Team
from support.torture.races import (
    Racers,
    check_one_claim_wins,
    check_one_taker_gets_each_message,
    check_one_wins_in_the_worst_order,
    require_one_winner,
    settling,
    step,
)

ROUNDS = 50 if FULL else 5


@pytest.fixture(scope="module")
def servers(postgres, tmp_path_factory):
    """Two, which the tests share. Each test has a project of its own."""
    home, started = tmp_path_factory.mktemp("servers"), []
    (folder := home / "server").mkdir()
    env = {"HOME": str(home)}
    with Team(Tree(folder, started), postgres.new_database(), env=env) as team:
        team.add_server()
        yield team


PROJECTS = (f"project-{number}" for number in count())


@pytest.fixture(params=["files", "postgres"])
def store(request, main, monkeypatch):
    """Gives a function that opens an empty store. This process and its racers use the latest."""
    team = request.getfixturevalue("servers") if request.param == "postgres" else None

    def open_empty(**options):
        if team:
            monkeypatch.setenv("ACE_HITL_URL", team.server.url)
            monkeypatch.setenv("RACER_URLS", " ".join(server.url for server in team.servers))
            monkeypatch.setenv("ACE_HITL_TOKEN", team.token("tester", "operator", next(PROJECTS)))
        else:
            for folder in (main.store.parent, *main.path.glob(".git/ace-hitl*")):
                shutil.rmtree(folder, ignore_errors=True)
        return Hitl(main.path, **options)

    return open_empty


@pytest.fixture
def hitl(store):
    return store()


def test_any_history_agrees_with_the_model(store):
    few = settings(max_examples=40 if FULL else 4, stateful_step_count=25)
    run_state_machine_as_test(lambda: Histories(store), settings=few)


def editing(main, event, turn):
    """Two jobs. In every other turn on files, they save a stale copy again and again."""
    if not (event.path and turn % 2):
        return [(main, [])] * 2
    path = Path(event.path)
    return [(main, [step("save_stale", str(path.parents[1]), event.id, path.read_text())] * 40)] * 2


def failures(results):
    return [result for result in results if "error" in result]


def test_200_asks_from_10_worktrees_give_200_events(main, hitl):
    trees = [main.worktree(f"agent-{number}") for number in range(10)] * 2
    asked = [
        (tree, [f"Question {racer}.{number}?" for number in range(10)])
        for racer, tree in enumerate(trees)
    ]
    jobs = [(tree, [step("ask", q, provider="local") for q in titles]) for tree, titles in asked]

    with Racers(20) as racers:
        results = racers.race(jobs)

    assert failures(results) == []
    ids, events = sorted(result["id"] for result in results), hitl.pending()
    assert len(set(ids)) == 200
    assert sorted(event.id for event in events) == sorted(entry.id for entry in hitl.log()) == ids
    expected = {(str(tree.path), title) for tree, titles in asked for title in titles}
    assert {(event.worktree.split(":")[-1], event.title) for event in events} == expected


def test_asks_with_one_key_give_one_event(main, hitl):
    with Racers(8) as racers:
        for number in range(ROUNDS):
            asking = step("ask", "Go?", key=f"key {number}", provider="local")
            results = racers.race([(main, [asking])] * 8)

            assert failures(results) == []
            assert len({result["id"] for result in results}) == 1
    assert len(hitl.pending()) == ROUNDS


def test_one_of_20_answers_cancels_and_moves_wins(main, hitl):
    with Racers(22) as racers:
        for turn in range(ROUNDS):
            event = hitl.ask("Which one?", provider="local")
            editors = editing(main, event, turn)
            steps = [settling(event.id, number) for number in range(14)]
            steps += [step("update", event.id, move_to=f"shelf{n}") for n in range(6)]
            # The first to leave the barrier tends to win, so they take turns.
            steps = steps[turn % 20 :] + steps[: turn % 20]

            results = racers.race([(main, [s]) for s in steps] + editors)

            assert failures(result for result in results if result["verb"] == "update") == []
            require_one_winner(main, event.id, results)
            assert hitl.show(event.id).folder.startswith("shelf")
    assert hitl.pending() == []


def test_one_wins_even_in_the_worst_order_on_files(main):
    check_one_wins_in_the_worst_order(main)


def test_one_wins_even_in_the_worst_order_on_postgres(main, servers):
    """All have come as far as they can while the row is locked, before any may write it."""
    machine = servers.machine("tester", "operator", next(PROJECTS))
    racers = [machine.hitl({"ACE_HITL_URL": server.url}) for server in servers.servers * 2]
    event_id = racers[0].ask("Which one?").id
    blocked = """SELECT count(*) FROM pg_stat_activity
        WHERE wait_event_type = 'Lock' AND datname = current_database()"""
    with ThreadPoolExecutor(4) as pool:
        with psycopg.connect(servers.database) as holder:
            holder.execute("SELECT FROM ace_hitl.events WHERE id = %s FOR UPDATE", (event_id,))
            tries = [
                pool.submit(hitl.answer, event_id, f"No. {n}") for n, hitl in enumerate(racers)
            ]
            eventually(lambda: sql(servers.database, blocked) == [(4,)])
        [won] = [each.result() for each in tries if not each.exception()]
    assert [each.exception().code for each in tries if each.exception()] == ["already_answered"] * 3
    assert racers[0].show(event_id).answer == won.answer


def test_one_of_many_consumers_gets_the_answer(main, hitl):
    with Racers(13) as racers:
        for turn in range(ROUNDS):
            event = hitl.ask("Which one?", provider="local")
            editors = editing(main, event, turn)
            jobs = [(main, [step("consume", event.id)])] * 10
            jobs += [(main, [step("answer", event.id, "this one")])]

            results = racers.race(jobs + editors)

            endings = [result.get("error") or result["said"] for result in results[:10]]
            assert sorted(endings) == ["already_consumed"] * 9 + ["this one"], failures(results)
            require_one_winner(main, event.id, results)
            assert hitl.show(event.id).state == "consumed"


@pytest.mark.parametrize("check", [check_one_claim_wins, check_one_taker_gets_each_message])
def test_one_of_8_claims_or_takers_wins(main, hitl, check):
    with Racers(8) as racers:
        for _ in range(ROUNDS):
            check(main, racers, 8)
        if "ACE_HITL_URL" not in os.environ:
            check(main, racers, 8, hold=True)


def test_one_of_8_new_sessions_gets_a_task(main, hitl):
    def queue(text):
        try:
            return hitl.sessions.tell(None, text)
        except ConflictError as error:
            assert error.code == "flood"  # On a fast machine, the rounds pass a server's limit.

    with Racers(8) as racers:
        for turn in range(ROUNDS):
            eventually(partial(queue, f"Task {turn}"))

            results = racers.race([(main, [step("take", f"s{turn}-{n}")]) for n in range(8)])

            assert [text for result in results for text in result["said"]] == [f"Task {turn}"]


def test_no_credential_stays_in_a_settled_event_or_the_log(hitl):
    event = hitl.propose(adding(".env", "REGION=madeup1"), title="Use TOKEN=madeup2")
    assert "madeup1" in hitl.diff(event.id)
    after = hitl.answer(event.id, "reject")
    assert (after.problem, after.digest) == (None, event.digest)
    assert "madeup" not in f"{hitl.content(event.id)} {hitl.diff(event.id)} {hitl.log()}"


def test_the_log_comes_in_pages_from_a_time_and_up_to_a_limit(hitl):
    for title in "abc":
        hitl.create(title)
    steps = hitl.log()
    assert list(hitl.iter_log(since=steps[1].at)) == hitl.log(limit=2) == steps[1:]
    assert hitl.log(since=steps[2].at, limit=2) == steps[2:]


def test_what_was_said_and_read_leaves_no_credential_in_the_database(servers, main, monkeypatch):
    monkeypatch.setenv("ACE_HITL_URL", servers.server.url)
    monkeypatch.setenv("ACE_HITL_TOKEN", servers.token("tester", "operator", next(PROJECTS)))
    hitl, agent = Hitl(main.path), Hitl(main.path, session="s-1")
    said = "API_TOKEN=madeup0token"
    event = agent.ask("Which?", confirm=False, provider="local")
    hitl.answer(event.id, said)
    assert agent.wait(event.id).answer == said
    thread = hitl.threads.send(said, subject="Deploy", agent="lead")
    hitl.threads.claim(thread.id, agent="worker")
    hitl.threads.done(thread.id, said, agent="worker")
    assert hitl.threads.wait_reply(thread.id, agent="lead").message.summary == said
    agent.sessions.ping()
    hitl.sessions.tell("s-1", said)
    assert agent.sessions.inbox().messages[0].text == said

    earlier = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    aged = f"""regexp_replace(record, '"at": "[^"]+"', '"at": "{earlier}"', 'g')"""
    sql(servers.database, f"UPDATE events SET record = {aged} WHERE flagged")
    hitl.pending()
    for table in ("events", "posts"):
        assert not sql(servers.database, f"SELECT 1 FROM {table} t WHERE t::text ~ 'madeup0token'")
    assert not sql(servers.database, f"SELECT 1 FROM events WHERE flagged AND id = '{event.id}'")
    with pytest.raises(ConflictError, match="no longer kept"):
        agent.wait(event.id)
