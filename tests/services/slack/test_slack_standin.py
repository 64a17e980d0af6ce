"""The stand-in refuses what Slack would, or the tests that rest on it prove nothing."""

from http.client import RemoteDisconnected

import pytest
from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.webhook import WebhookClient

from support.slack.sockets import Envelope


def plain(text):
    return {"type": "plain_text", "text": text}


def section(text):
    return {"type": "section", "text": plain(text)}


def buttons(*labels, **more):
    elements = [{"type": "button", "text": plain(label), **more} for label in labels]
    return {"type": "actions", "elements": elements}


def dialog(title="Why?"):
    field = {"type": "input", "label": plain("Reason"), "element": {"type": "plain_text_input"}}
    frame = {"type": "modal", "callback_id": "why", "title": plain(title), "submit": plain("Send")}
    return frame | {"blocks": [field]}


def error_of(call, **arguments):
    with pytest.raises(SlackApiError) as refused:
        call(**arguments)
    return refused.value.response["error"]


@pytest.fixture
def client(slack):
    env = slack.env
    return WebClient(env["SLACK_BOT_TOKEN"], base_url=env["SLACK_API_URL"], retry_handlers=[])


def test_a_broken_limit_is_refused_and_fails_the_test(slack, client):
    post = {"channel": slack.channel, "text": "x"}
    at_the_limits = [section("x" * 3000), buttons(*["y" * 75] * 25), *[section("z")] * 48]
    ts = client.chat_postMessage(**post, blocks=at_the_limits)["ts"]
    slack.check()
    for blocks in (
        [section("x")] * 51,
        [section("x" * 3001)],
        [section("")],
        [buttons("y" * 76)],
        [buttons(*"y" * 26)],
        [buttons("y", value="v" * 2001)],
        [buttons("y", "n", action_id="same")],
        [{"type": "header", "text": {"type": "mrkdwn", "text": "x"}}],
    ):
        assert error_of(client.chat_postMessage, **post, blocks=blocks) == "invalid_blocks"
    assert error_of(client.chat_update, **post | {"text": "x" * 4001}, ts=ts) == "msg_too_long"
    assert error_of(client.views_open, trigger_id="1", view=dialog("t" * 25)) == "invalid_arguments"
    assert len(slack.messages()) == 1
    with pytest.raises(AssertionError, match="less than 3001 characters"):
        slack.check()
    slack.faults.clear()


def test_tokens_scopes_and_membership(slack, client):
    assert "chat:write" in client.auth_test().headers["x-oauth-scopes"].split(",")
    assert error_of(WebClient("xoxb-other", base_url=client.base_url).auth_test) == "invalid_auth"
    for channel, error in {
        slack.new_channel(with_bot=False): "not_in_channel",
        slack.new_channel(with_bot=False, private=True): "channel_not_found",
        "C0NOWHERE": "channel_not_found",
    }.items():
        assert error_of(client.chat_postMessage, channel=channel, text="x") == error
        assert error_of(client.conversations_history, channel=channel) == error
    slack.scopes.remove("chat:write")
    assert error_of(client.chat_postMessage, channel=slack.channel, text="x") == "missing_scope"


def test_history_files_and_injected_failures(slack, client):
    here, mark = {"channel": slack.channel}, {"event_type": "card", "event_payload": {"id": "1"}}
    slack.fail("chat.postMessage", 429)
    slack.fail("chat.postMessage", "lost")
    assert error_of(client.chat_postMessage, **here, text="x") == "ratelimited"
    with pytest.raises(RemoteDisconnected):
        client.chat_postMessage(**here, text="<!here> <https://a.invalid|b> &lt;", metadata=mark)
    [card] = slack.messages()
    assert (card.text, card.pings) == ("@here b <", {"here"})
    assert card.links == [("https://a.invalid", "b")]
    [found] = client.conversations_history(**here, include_all_metadata=True)["messages"]
    assert found["metadata"] == mark
    assert "event_payload" not in client.conversations_history(**here)["messages"][0]["metadata"]

    first = slack.owner.say("seen", card)
    slack.owner.mention("a < b & example.com", card)
    slack.page_size = 1
    pages = client.conversations_replies(**here, ts=card.ts, oldest=first.ts)
    [_, [mention]] = [page["messages"] for page in pages]
    assert mention["text"] == f"<@{slack.bot}> a &lt; b &amp; <http://example.com|example.com>"
    client.files_upload_v2(**here, thread_ts=card.ts, filename="a b.diff", content="+é\n")
    assert card.replies()[-1].files == {"a b.diff": "+é\n".encode()}


def test_a_person_reaches_a_bolt_app(slack, client):
    app, received = App(client=client), []

    @app.action("ask")
    def ask(ack, body):
        ack()
        client.views_open(trigger_id=body["trigger_id"], view=dialog())

    @app.view("why")
    def why(ack, view):
        [(block, state)] = view["state"]["values"].items()
        [typed] = state.values()
        ack(
            **{"response_action": "errors", "errors": {block: "More"}}
            if typed["value"] == "?"
            else {}
        )

    app.event("app_mention")(lambda body: received.append(body["event_id"]))
    app.command(slack.command)(lambda ack, command: ack(f"You said {command['text']}"))
    handler = SocketModeHandler(app, slack.env["SLACK_APP_TOKEN"])
    handler.connect()
    try:
        slack.until(lambda: slack.sockets.open)
        blocks = [section("Go?"), buttons("Reject", action_id="ask")]
        client.chat_postMessage(channel=slack.channel, text="Go?", blocks=blocks)
        with pytest.raises(AssertionError, match="No one button"):
            slack.owner.click(slack.find("Go?"), "Approve")
        click = slack.owner.click(slack.find("Go?"), "Reject").payload
        opened = slack.owner.dialog()
        again = {"trigger_id": click["trigger_id"], "view": dialog()}
        assert error_of(client.views_open, **again) == "exchanged_trigger_id"
        with pytest.raises(AssertionError, match="requires 'Reason'"):
            opened.submit()
        assert opened.submit("?") == {"Reason": "More"}
        assert (opened.submit("Too soon"), slack.owner.has_dialog) == ({}, False)
        assert slack.owner.ask("a & b").text == "You said a & b"
        assert slack.colleague.ephemeral_messages() == []

        with slack.disconnected():
            slack.owner.mention("missed")
        mention = slack.redeliver(slack.owner.mention("twice"))
        slack.until(lambda: received == [mention.payload["event_id"]] * 2)

        respond = WebhookClient(click["response_url"]).send
        assert [respond(text="Done").status_code for _ in range(5)] == [200] * 5
        assert slack.find("Done").buttons == []
        slack.check()
        slack.sockets.send(unacknowledged := Envelope("slash_commands", {"command": "/other"}))
        with pytest.raises(AssertionError, match="Not acknowledged"):
            slack.check()
        del slack.sockets.sent[unacknowledged.id]
    finally:
        handler.close()
