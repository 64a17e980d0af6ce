"""Slack and reminders on a team's servers: one leads, and the next goes on where it stopped."""

import signal
from urllib.parse import urlsplit

import pytest

from ace_hitl import Effect, InvalidInputError, NotFoundError
from ace_hitl.server.slack.hitl import SlackHitl

from support.commands import eventually
from support.notifications import configure_user, webhook
from support.postgres import sql
from support.server import Server, code_of
from support.team import Team

KEY = {"ACE_HITL_SECRET_KEY": "0123456789abcdef" * 4}
HOLDERS = """SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = 2 AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


@pytest.fixture
def hook():
    with webhook() as made:
        yield made


def owes_nothing(database, event, *, after):
    """Its ledger has struck off the stage `after`."""
    rows = sql(database, "SELECT entry::json FROM alerts WHERE key = %s", f"question/{event.id}")
    return any(not entry["debts"] and after not in entry["ahead"] for (entry,) in rows)


def test_a_failover_repeats_and_loses_nothing(main, database, slack, hook):
    shop, owner, colleague = slack.new_channel(), slack.owner, slack.colleague
    own = {"notify": hook.url("shop"), "slack_channel": shop, "slack_users": [colleague.id]}
    settings = {"notify": hook.url("first"), "notify_after": 0, "remind_after": 0.1}
    settings |= {"slack_users": {owner.id: "on-call", colleague.id: None}}
    slack.settings(**settings, projects={"shop": own})
    with Team(main, database, "--slack", env=slack.env | KEY) as team:
        slack.until(lambda: slack.sockets.open)
        leader, team.server = team.server, team.add_server()
        builder = team.machine("builder").hitl(session="night-shift")
        seller = team.machine("seller", project="shop").hitl()
        deploy = builder.ask("Deploy?", confirm=True, approvers=["on-call"])
        card = slack.find("Deploy?", "Approvers: on-call")
        eventually(lambda: owes_nothing(database, deploy, after="reminder"))
        eventually(lambda: sql(database, "SELECT ts FROM slack_posts WHERE ts IS NOT NULL"))
        assert slack.sockets.connections == 1

        leader.stop(signal.SIGKILL)
        slack.settings(
            **settings,
            projects={"shop": own | {"escalate_to": hook.url("boss")}},
            escalate_after=0.1,
        )
        refund = seller.ask("Refund?", confirm=True, approvers=[colleague.id])
        refunding = slack.find("Refund?", channel=shop)
        eventually(lambda: owes_nothing(database, refund, after="escalation"))
        slack.until(lambda: slack.sockets.connections == 2 and slack.sockets.open)

        colleague.click(card, "Approve")
        colleague.told("Only on-call may answer")
        owner.click(refunding, "Approve")  # Listed for the other project alone.
        eventually(lambda: sql(database, "SELECT id FROM log WHERE name ~ 'slack.refused'"))
        assert seller.show(refund.id).open
        owner.click(card, "Approve")
        card.until(lambda now: not now.buttons)
        assert builder.show(deploy.id).answered_by == f"on-call ({owner.id})"
        assert builder.log(deploy.id)[-1].by == f"on-call ({owner.id})"

        assert "runs no agent" in owner.ask("session-start Fix it").text
        assert "reads no worktree" in owner.ask("session-checkpoint").text
        assert "session-start" not in owner.ask("help").text
        assert "Queued for night-shift" in owner.ask("steer Use the staging cluster").text
        assert "No session in shop" in colleague.ask("sessions", channel=shop).text

        # The connection that holds the locks is cut, and the same server leads anew.
        sql(database, f"SELECT pg_terminate_backend(pid) FROM ({HOLDERS}) holders")
        slack.until(lambda: slack.sockets.connections == 3 and slack.sockets.open)
        colleague.click(refunding, "Reject")
        refunding.until(lambda now: not now.buttons)
        assert seller.show(refund.id).outcome == "rejected"
        with pytest.raises(NotFoundError):
            builder.show(refund.id)

    assert len(slack.having("Deploy?")) == len(slack.having("Refund?", channel=shop)) == 1
    assert not slack.having("Refund?") + slack.having("Deploy?", channel=shop)
    assert hook.titles("first") == [
        "Approval needed in default",
        "Reminder: Approval needed in default",
    ]
    assert hook.titles("shop")[0] == "Approval needed in shop"
    assert hook.titles("boss") == ["Still unanswered: Approval needed in shop"]


def test_buttons_work_on_any_server_and_a_bridge_needs_no_other_to_stop(
    main, database, slack, hook
):
    phone = f"ntfy://127.0.0.1:{hook.server_port}/phone?mode=private"
    slack.settings(
        public_url="https://hitl.example.org",
        notify_after=0,
        stall_after=0.1,
        projects={"web.shop": {"notify": phone}},
    )

    def buttons_for(title, **more):
        event = seller.ask(title, confirm=True, **more)
        [message] = eventually(lambda: [m for m in hook.got("") if title in m["message"]])
        return event, [urlsplit(action["url"]).path for action in message.get("actions", ())]

    with Team(main, database, env=KEY) as team:
        machine = team.machine("seller", project="web.shop")
        seller = machine.hitl()
        refund, (approve, reject) = buttons_for("Refund?")
        assert buttons_for("Close the shop?", approvers=["release-manager"])[1] == []
        restock, (late, _) = buttons_for("Restock?")

        silent = machine.hitl(session="night-shift").sessions
        silent.ping()
        eventually(lambda: silent.show("night-shift").nudges)

        with Server(main, "--database", database, "--slack", env=slack.env | KEY) as other:
            slack.until(lambda: slack.sockets.open)
            moved = other.anonymous.post(approve.replace(".web.shop.", ".default."))
            assert code_of(moved) == (403, "invalid_link")
            assert other.anonymous.post(approve).json() == {"id": refund.id, "outcome": "approved"}
            assert code_of(other.anonymous.post(reject)) == (409, "already_answered")
            assert seller.show(refund.id).answered_by == "signed link"
            sql(database, "UPDATE projects SET approvers = '{signed link}'")
            assert code_of(other.anonymous.post(late)) == (403, "not_an_approver")
            assert seller.show(restock.id).open

        for command in (["slack"], ["notify", "test"]):
            said = machine.start(*command, env=slack.env).finish(None)
            assert said.code and "by the server that ACE_HITL_URL names" in said.err


def test_an_approval_that_is_taken_back_needs_the_person_again(main, database, slack, hook):
    slack.settings(notify=hook.url("first"), notify_after=0)
    with Team(main, database, "--slack", env=slack.env | KEY) as team:
        agent, owner = team.machine("builder"), slack.owner
        (agent.path / "recipe").write_text("asked")
        agent.git("add", "recipe")
        event = agent.hitl().ask("Deploy?", effect=Effect(("cp", "recipe", "ran")))
        card = slack.find("Deploy?")
        eventually(lambda: hook.got("first"))
        (agent.path / "recipe").write_text("edited")
        owner.click(card, "Approve")
        card.until(lambda now: not now.buttons)

        waiter = agent.start("wait", event.id)
        slack.find("nothing has run", "asked: recipe")
        [again] = eventually(lambda: hook.got("first")[1:])
        assert "asked: recipe" in again["message"]
        card = card.until(lambda now: "Review the changes…" in now.buttons)
        owner.click(card, "Review the changes…")
        assert not owner.dialog().submit({"Choice": "approve", "Accept": ["Go ahead"]})
        waiter.finish()
        card.until(lambda now: "Effect succeeded" in now.text)
        assert (agent.path / "ran").read_text() == "edited"


@pytest.mark.parametrize(
    ("projects", "cause"),
    [
        ("[shop]", "projects must be a map"),
        ("{shop: {notfy: x}}", "projects.shop must be a map with any of .* has notfy"),
        ("{shop: {slack_channel: general}}", "projects.shop.slack_channel must be a channel's id"),
        ("{a: {slack_channel: C123}, b: {slack_channel: C123}}", "project 'a' has C123"),
    ],
)
def test_a_fault_in_the_projects_settings_is_named(main, projects, cause):
    configure_user(f"projects: {projects}")
    with pytest.raises(InvalidInputError, match=cause):
        SlackHitl(main.path, None, print).projects_settings()
