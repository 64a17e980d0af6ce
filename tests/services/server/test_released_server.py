"""A server opens a database that the release wrote, and serves the release's client."""

import json
import re
import subprocess

import pytest

from ace_hitl import NotFoundError, NotPermittedError

from released.continuing import continue_open_events
from released.packing import DATA, SECRET_KEY, moved, unpack
from released.views import Shown, differences
from support.postgres import programs, sql
from support.team import Team

ROSTER = json.loads((DATA / "roster.json").read_text())
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
NAMING = ("id", "request_id", "event_id")


@pytest.fixture
def old_team(main, database):
    restore = [programs() / "psql", "--no-psqlrc", "-v", "ON_ERROR_STOP=1", database]
    dump = moved("database.sql", main.path.parent).encode()
    subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)
    main.run("recover", "--nothing-lost", "--database", database)
    sql(database, "DELETE FROM log WHERE name = 'hitl.project.recovered'")
    with Team(main, database, env={"ACE_HITL_SECRET_KEY": SECRET_KEY}) as team:
        yield team


def machine(team, name):
    made = team.machine(name, token=ROSTER["tokens"][name])
    made.git("switch", "-q", "-c", "main")
    return made


def test_a_database_opens_whole_and_goes_on(main, home, database, old_team):
    old = Shown("database-shown.jsonl", main.path.parent)
    builder, lead = machine(old_team, "builder"), machine(old_team, "lead")
    unpack(moved("asker.txt", main.path.parent), builder.path)
    event = old.events["Open effect"]

    assert old.lost_from_listing(lead.hitl()) == []
    assert old.lost_from_views(lead.hitl()) == []
    for name in ("token", "project"):
        assert [*differences(ROSTER[name], main.json(name, "list", "--database", database))] == []

    for name, title, refusal in (
        ("builder", "Open effect", NotPermittedError),
        ("on-call", "Open effect", NotPermittedError),
        ("gone", "Open effect", NotPermittedError),
        ("stranger", "Open effect", NotFoundError),
        ("lead", "Open approvers", NotPermittedError),
    ):
        with pytest.raises(refusal):
            lead.hitl({"ACE_HITL_TOKEN": ROSTER["tokens"][name]}).answer(old.ids[title], "approve")

    lead.hitl().answer(event["id"], "approve", expect=event["digest"])
    for command in ("wait", "consume", "wait"):
        assert builder.json(command, event["id"])["effect"]["output"] == "done\n"
    builder.run("wait", old.ids["Succeeded effect"])
    assert (home / "runs").read_text() == "ran\n"

    continue_open_events(old.ids, builder.hitl(session="s-1"), lead.hitl())


def learn(renamed, then, now, key=None):
    """Notes the ids and times that the server has made up anew."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then.keys() & now.keys():
            learn(renamed, then[name], now[name], name)
    elif isinstance(then, list) and isinstance(now, list):
        for pair in zip(then, now, strict=False):
            learn(renamed, *pair)
    elif type(then) is type(now) is str and (key in NAMING or TIME.fullmatch(then)):
        renamed.setdefault(then, now)


def with_names(value, renamed):
    text = re.sub(r'(?<=")[^"]+(?=")', lambda old: renamed.get(old[0], old[0]), json.dumps(value))
    return json.loads(text)


def timeless(value):
    return json.loads(TIME.sub("a time", json.dumps(value)))


def test_the_requests_of_its_client_get_the_same_replies(team):
    tokens = {"builder": team.token("builder", "agent"), "lead": team.token("lead", "operator")}
    renamed = {}

    for line in (DATA / "requests.jsonl").read_text(encoding="utf-8").splitlines():
        name, path, body, then = json.loads(line)
        now = team.server.anonymous.post(
            path,
            content=json.dumps(with_names(body, renamed)),
            headers={"Authorization": f"Bearer {tokens[name]}", "Content-Type": "application/json"},
        ).json()

        learn(renamed, then, now)
        del then["warnings"]
        if then["error"]:
            del then["error"]["message"]
        elif path.endswith("/policy.decide"):  # Its reason is for people, as a message is.
            del then["result"]["reason"]
        assert [*differences(timeless(with_names(then, renamed)), timeless(now), path)] == [], body
