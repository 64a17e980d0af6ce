"""A team server over HTTP: who is let in, for how long, and what it says of itself."""

from prometheus_client.parser import text_string_to_metric_families

from support.commands import eventually
from support.postgres import cluster, sql
from support.server import Server, code_of, frames
from support.team import Team

SCRAPER = "a-token-that-only-reads-metrics"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def samples(response):
    assert response.status_code == 200, response.text
    return {
        (sample.name.removeprefix("ace_hitl_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(response.text)
        for sample in family.samples
    }


def test_two_servers_serve_one_team_until_a_token_is_revoked_or_the_database_stops(main):
    env = {"ACE_HITL_TOKEN": "a-token-of-some-client", "ACE_HITL_METRICS_TOKEN": SCRAPER}
    with cluster(fsync="off") as postgres, Team(main, postgres.new_database(), env=env) as team:
        one, two = team.server, team.add_server()
        assert one.sign_in == f"{one.url}/sign-in"
        stray = bearer(env["ACE_HITL_TOKEN"])
        assert one.anonymous.get("/page/about", headers=stray).status_code == 401
        builder, on_call = team.token("builder", "agent"), team.token("on-call", "operator")
        elsewhere = bearer(team.token("on-call", "operator", "shop"))
        agent = one.connect("/api/v1", headers=bearer(builder) | {"Host": "hitl.internal"})

        # Signing in
        refused = one.anonymous.post("/sign-in", data={"token": builder})
        assert code_of(refused) == (403, "wrong_role")
        page = two.connect(headers=one.signed_in(on_call).headers)
        assert page.get("/page/about").json()["name"] == "on-call"
        assert page.get("/page/about", headers={"Host": "hitl.internal"}).status_code == 421
        for (kept,) in sql(
            team.database, "SELECT hash FROM sign_ins UNION SELECT hash FROM tokens"
        ):
            assert (
                two.anonymous.get("/page/about", headers={"Ace-Sign-In": kept}).status_code == 401
            )
        foreign = bearer(builder) | {"Origin": "http://elsewhere.example"}
        refused = one.anonymous.post("/remote/v1/counts", headers=foreign)
        assert code_of(refused) == (403, "foreign_origin")

        # Asking once, and only of an approver
        asked, once = {"question": "Ship?", "approvers": ["release"]}, {"Idempotency-Key": "1"}
        event = agent.post("/events", json=asked, headers=once).json()["id"]
        again = two.anonymous.post("/api/v1/events", json=asked, headers=once | bearer(builder))
        assert again.json()["id"] == event
        second = agent.post("/events", json={"question": "Else?"}, headers=once).json()["id"]
        assert second != event
        refused = page.post(f"/api/v1/events/{event}/answer", json={"answer": "Yes"})
        assert code_of(refused) == (403, "not_an_approver")
        answered = page.post(f"/api/v1/events/{second}/answer", json={"answer": "Yes"})
        assert answered.json()["answered_by"] == "on-call"
        assert page.get("/api/v1/events?recent=1").headers["Ace-Cut"] == "1"
        assert "Ace-Cut" not in page.get("/api/v1/events?recent=2").headers

        # Metrics
        def scraped(headers):
            return samples(one.anonymous.get("/metrics", headers=headers))

        one.headers = bearer(builder)
        wait = one.poll(f"/events/{event}/wait", {})
        eventually(lambda: scraped(bearer(SCRAPER))["open_waits", "default"])
        own = scraped(bearer(on_call))
        assert (
            own["pending_events", "default"],
            own["requests_total", "default", "ask", "201"],
        ) == (1, 2)
        assert own["oldest_pending_age_seconds", "default"] > 0
        assert not [key for key in scraped(elsewhere) if "default" in key]
        assert one.anonymous.get("/metrics", headers=bearer(builder)).status_code == 403
        assert one.anonymous.get("/api/v1/events", headers=bearer(SCRAPER)).status_code == 401

        # Revoking
        with page.stream("GET", "/api/v1/stream") as response:
            stream = frames(response.iter_lines())
            assert {row["id"] for row in next(stream)[1]["events"]} == {event, second}
            agent.post(f"/threads/{event}/reply", json={"summary": "Soon?", "agent": "builder"})
            assert event in next(value for name, value in stream if name == "touched")["ids"]
            admin = team.machine("owner", "admin")
            admin.run("token", "revoke", "on-call")
            assert "snapshot" not in dict(stream)
        assert page.get("/page/about").status_code == 401
        admin.run("token", "revoke", "builder")
        assert wait.finish()[0] == 401

        # An outage
        probe = one.connect(headers={"Host": "10.0.0.7:4485"})
        assert probe.get("/ready").status_code == 200
        postgres.stop()
        assert code_of(probe.get("/ready")) == (503, "unavailable")
        assert code_of(probe.get("/api/v1/events", headers=elsewhere)) == (503, "unavailable")
        assert probe.get("/health").status_code == 200
        assert scraped(bearer(SCRAPER))["ready",] == 0
        postgres.start()
        eventually(lambda: probe.get("/ready").status_code == 200)
        assert probe.get("/api/v1/events", headers=elsewhere).json() == []


def test_a_server_on_files_has_probes_and_takes_a_key(main):
    with Server(main) as server:
        once = {"json": {"question": "Ship?"}, "headers": {"Idempotency-Key": "1"}}
        assert len({server.api.post("/events", **once).json()["id"] for _ in range(2)}) == 1
        assert samples(server.client.get("/metrics"))["pending_events", "default"] == 1
        assert server.anonymous.get("/metrics").status_code == 401
        assert server.anonymous.get("/ready").status_code == 200
        assert server.client.get("/ready", headers={"Host": "hitl.internal"}).status_code == 421
