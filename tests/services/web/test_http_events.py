"""Events over HTTP: asking, reading, answering and editing."""

import asyncio
from contextlib import closing
from pathlib import Path

import pytest

from ace_hitl import Action, Effect
from ace_hitl.people.shared.child_process import ChildProcess

from support.commands import eventually, rewrite
from support.policy import write_policy
from support.server import Server, ask, code_of

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


@pytest.fixture
def server(main):
    with Server(main) as running:
        yield running


def test_an_event_is_asked_read_answered_and_edited(main, hitl, server):
    api = server.api
    made = api.post("/events", json={"question": "Deploy?", "confirm": True, "key": "k"})
    event = made.json()
    path = f"/events/{event['id']}"
    assert (made.status_code, made.headers["location"]) == (201, f"/api/v1{path}")
    assert event == api.get(path).json() == main.show(event["id"])
    assert ask(server, "Deploy?", confirm=True, key="k") == event["id"]
    assert "Deploy?" in api.get(f"{path}/content").text

    def answer(**body):
        return api.post(f"{path}/answer", json=body)

    assert code_of(answer(answer="Yes, but not today")) == (422, "invalid_answer")
    assert code_of(answer(answer="approve", expect="0" * 16)) == (409, "changed")
    assert code_of(answer(answer="x" * (2**20 + 1))) == (413, "too_large")
    first = answer(answer="approve", expect=event["digest"])
    assert (first.status_code, first.json()["answered_via"]) == (200, "http")
    assert answer(answer="approve").status_code == 200
    late = answer(choices=["reject"])
    assert code_of(late) == (409, "already_answered")
    assert late.json()["error"]["event"]["outcome"] == "approved"
    assert code_of(api.post(f"{path}/cancel")) == (409, "already_answered")
    assert code_of(api.post("/events/zzzzzz/answer", json={"answer": "x"})) == (404, "not_found")

    edited = api.patch(path, json={"add": {"tags": "ops"}, "move_to": "archive"}).json()
    assert (edited["tags"], edited["folder"]) == (["ops"], "archive")
    assert api.get(f"{path}/log").json() == main.json("log", event["id"])

    form = ask(server, inputs=[{"id": "replicas", "kind": "number", "required": True}])
    refused = api.post(f"/events/{form}/answer", json={"inputs": {"replicas": "many"}})
    assert [*refused.json()["error"]["faults"]] == ["replicas"]
    given = api.post(f"/events/{form}/answer", json={"inputs": {"replicas": 3}})
    assert given.json()["values"] == {"replicas": 3}

    mark = main.path / "ran"
    local = hitl.ask("Run?", effect=Effect(("touch", str(mark))), provider="local").id
    assert api.post(f"/events/{local}/answer", json={"answer": "yes"}).status_code == 200
    assert api.post(f"/events/{local}/wait").json()["effect"]["state"] == "succeeded"
    assert mark.exists()


def test_lists_search_and_statistics_cover_every_worktree(main, hitl, server):
    far = main.worktree("cache-work").ask("Which Größe?", "--tags", "db")["id"]
    near = hitl.create('Say "when"').id
    hitl.answer(near, "In the café at noon")
    write_policy(main.path, "paths: {write: {allow: ['*.md']}}\n")
    auto = hitl.propose("--- /dev/null\n+++ b/a.md\n@@ -0,0 +1 @@\n+hi\n")
    assert auto.answered_via == "policy"

    def ids(**query):
        return [event["id"] for event in server.api.get("/events", params=query).json()]

    assert server.api.get("/events").json() == main.json("list")
    assert ids(open=True) == ids(tags="db,other") == ids(q="cache-w GRÖSSE") == [far]
    assert ids(q="noon CAFE\u0301") == ids(q='"when"') == [near]
    assert ids(q="created_at") == ids(scope="current", open=True) == []
    assert ids(order="newest", offset=1, limit=1) == [near]
    assert server.api.get("/events?limit=0").headers["ace-total"] == "3"
    assert code_of(server.api.get("/events?stauts=pending")) == (422, "invalid_input")
    assert "+hi" in server.api.get(f"/events/{auto.id}/diff").text

    times = server.api.get("/stats/waiting?days=3&utc_offset=-300").json()
    event = hitl.show(near)
    waited = round((event.answered_at - event.created_at).total_seconds(), 3)
    assert [(d["settled"], d["median_s"]) for d in times["days"] if d["settled"]] == [(1, waited)]
    assert (len(times["days"]), times["open"]) == (3, 1)

    asked = hitl.authorize(Action("make test")).event.id
    server.api.post(f"/events/{asked}/answer", json={"answer": "approve"})
    assert "make test" in server.api.get(f"/events/{asked}/rule").json()["offer"]
    assert server.api.post(f"/events/{asked}/rule").status_code == 200
    verdict = server.api.post("/policy/authorize", json={"command": "make test"})
    assert verdict.json()["decision"] == "allow"


def test_a_caller_names_no_command_and_no_file(main, hitl, server):
    for field in ("effect", "pins", "attachments", "provider", "assignment", "resume", "path"):
        refused = server.api.post("/events", json={"question": "Go?", field: ["true"]})
        assert code_of(refused) == (422, "invalid_input"), field
    for event in (ask(server), hitl.create("Plain").id):
        before = hitl.content(event)
        keys = "resume_instructions Requester_provider assignment effect_argv pins attachments"
        for key in (*keys.split(), " requester_session_id", "provider", "step.name"):
            for verb in ("set", "add"):
                refused = server.api.patch(f"/events/{event}", json={verb: {key: "true"}})
                assert refused.status_code == 422, key
        assert server.api.patch(f"/events/{event}", json={"move_to": "../x"}).status_code == 422
        assert hitl.content(event) == before
    assert server.api.patch(f"/events/{event}", json={"set": {"steps_left": 2}}).status_code == 200


def test_only_a_picture_is_served_inline_and_no_link_is_followed(main, hitl, server):
    files = {"shot.txt": PNG, "a.png": b"<svg><script/></svg>", 'é "x".html': b"<script>"}
    for name, content in files.items():
        (main.path / name).write_bytes(content)
    event = hitl.ask("Look?", attachments=[*files], provider="local")
    below = f"/events/{event.id}/attachments"
    for name, content in files.items():
        got = server.api.get(f"{below}/{name}")
        how = (
            ("image/png", "inline")
            if content == PNG
            else ("application/octet-stream", "attachment")
        )
        assert (
            got.headers["content-type"],
            got.headers["content-disposition"].split(";")[0],
        ) == how
        assert got.content == content
        assert got.headers["x-content-type-options"] == "nosniff"
        assert "sandbox" in got.headers["content-security-policy"]

    copy = Path(event.attachments[0].path)
    (copy.parent / "unlisted").write_text("x")
    assert server.api.get(f"{below}/unlisted").status_code == 404
    copy.write_bytes(b"other")
    assert code_of(server.api.get(f"{below}/shot.txt")) == (409, "changed")
    copy.unlink()
    copy.symlink_to(main.path / "shot.txt")
    assert server.api.get(f"{below}/shot.txt").status_code == 404
    rewrite(event.path, "a.png", "../../../../a.png")
    assert server.api.get(f"{below}/{'..%2F' * 4}a.png").status_code in (404, 409)


def test_a_secret_reaches_only_a_consume(main, server):
    secret, event = "hunter2-hunter2", ask(server, secret=True)
    path = f"/events/{event}"
    seen = [
        server.api.post(f"{path}/answer", json={"answer": [secret]}),
        server.api.post(f"{path}/answer", json={"answer": "", "secret": secret}),
        server.api.post(f"{path}/answer", content=f'{{"answer": "{secret}"'),
        server.api.post(f"{path}/answer", json={"answer": secret}),
        server.api.post(f"{path}/answer", json={"answer": secret}),
        server.api.post(f"{path}/wait"),
        server.api.get("/log"),
    ]
    assert [each.status_code for each in seen] == [422, 422, 422, 200, 409, 200, 200]
    assert not any(secret in each.text for each in seen)
    assert server.api.post(f"{path}/consume").json()["answer"] == secret
    assert code_of(server.api.post(f"{path}/consume")) == (409, "already_consumed")
    assert secret not in server.stop().err


def test_the_stream_tells_of_every_kind_of_change(main, hitl, server):
    old = hitl.create("Before").id

    def next_of(name, wanted=bool):
        return next(value for kind, value in frames if kind == name and wanted(value))

    with server.stream() as frames:
        name, snapshot = next(frames)
        assert (name, [row["id"] for row in snapshot["events"]]) == ("snapshot", [old])
        new = main.worktree("other").ask("After?")
        next_of("events", lambda news: [row["id"] for row in news["changed"]] == [new["id"]])
        hitl.update(old, set={"owner": "ana"})
        next_of("touched", lambda news: old in news["ids"])
        rewrite(new["path"], "status: pending", "status: on-hold")
        next_of("events", lambda news: [row["status"] for row in news["changed"]] == ["on-hold"])
        main.run("session", "ping", "--session", "s1")
        assert next_of("sessions")[0]["id"] == "s1"
        main.run("report", "Half way")
        assert next_of("reports")[0]["text"] == "Half way"
        hitl.update(old, answer="Done", move_to="archive")
        next_of("events", lambda news: news["gone"] == [old])
    server.restart()
    with server.stream() as frames:
        assert [row["status"] for row in next(frames)[1]["events"]] == ["on-hold"]


def test_the_stream_says_what_is_declined_and_who_is_in_trouble(main, hitl, server):
    for word in ("approve", "reject"):
        hitl.answer(hitl.ask(word, confirm=True, provider="local").id, word)
    main.run("session", "ping", "--session", "s1")
    server.restart()
    with server.stream() as frames:
        snapshot = next(frames)[1]
    ends = {row["title"]: (row["declined"], row["ran_out"]) for row in snapshot["events"]}
    assert ends == {"approve": (False, None), "reject": (True, None)}
    assert [session["in_trouble"] for session in snapshot["sessions"]] == [False]


def test_a_reader_that_stalls_is_given_a_snapshot_and_holds_up_no_other(hitl, server):
    for _ in range(90):
        hitl.sessions.report("\N{ROCKET}" * 8_000)
    with server.stream() as stalled, server.stream() as quick:
        next(stalled)
        for count in range(91, 99):  # Each sends all the reports again, and so fills any buffer.
            hitl.sessions.report("One more")
            lists = (v["reports"] if n == "snapshot" else v for n, v in quick)
            next(each for each in lists if len(each) == count)
        # It may have fallen behind more than once, so earlier snapshots can lie in the socket.
        assert 98 in (len(value["reports"]) for name, value in stalled if name == "snapshot")


def test_a_watcher_that_starts_on_mistyped_settings_says_so(main):
    main.configure("remind_after: soon\n")
    with closing(
        ChildProcess("watcher", directory=str(main.path), scope="all", face="web")
    ) as link:
        [problem] = asyncio.run(link.receive()).texts
    assert "remind_after must be a time" in problem


def test_the_server_tends_stalled_sessions(main, hitl):
    main.configure("stall_after: 0.2\n")
    main.run("session", "ping", "--session", "quiet")
    with Server(main) as server:
        [nudge] = eventually(lambda: server.api.get("/sessions/quiet/messages").json())
    assert nudge["kind"] == "nudge"
    assert hitl.sessions.show("quiet").nudges == 1


def test_a_server_outlives_the_worktree_where_it_was_started(main, hitl):
    with Server(main.worktree("side")) as server:
        asked = [ask(server)]
        for step in (["move", "side", "../renamed"], ["remove", "renamed"]):
            main.git("worktree", *step)
            asked.append(ask(server))
            listed = server.api.get("/events", params={"scope": "all"}).json()
            assert {event["id"] for event in listed} == set(asked)
    assert {event.id: event.worktree_gone for event in hitl.list()} == dict(
        zip(asked, [True, True, False], strict=True)
    )
