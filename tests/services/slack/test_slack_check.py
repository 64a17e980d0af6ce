"""`slack check` and `slack manifest`, against the stand-in."""

import json
import socket

import yaml


def check(main, env, code):
    result = main.run("slack", "check", "--json", env=env, code=code)
    assert not any(env[name] in result.out + result.err for name in env if "TOKEN" in name)
    return {each["name"]: (each["status"], each["message"]) for each in result.json}


def assert_has(found, expected):
    for name, (status, words) in expected.items():
        assert found[name][0] == status and words in found[name][1], (name, found[name])


def test_an_app_made_from_the_manifest_passes_and_nothing_is_posted(main, slack):
    manifest = main.json("slack", "manifest")
    assert yaml.safe_load(main.run("slack", "manifest").out) == manifest
    assert manifest["features"]["slash_commands"][0]["command"] == "/hitl"
    slack.scopes = set(manifest["oauth_config"]["scopes"]["bot"])
    private = {"path": str(main.worktree("b").path), "channel": slack.new_channel(private=True)}
    slack.settings(workspaces={"b": private})
    before = slack.transcript()

    found = check(main, slack.env, 0)

    assert len(found) == 12 and {status for status, _ in found.values()} == {"ok"}
    assert (slack.transcript(), slack.sockets.connections) == (before, 0)


def test_one_run_names_every_fault_with_its_way_out(main, slack, tmp_path):
    slack.scopes -= {"files:write", "commands", "groups:history"}
    slack.app_scopes.clear()
    outside, private = slack.new_channel(with_bot=False), slack.new_channel(private=True)
    places = {"gone": outside, "b": private, "c": "C0NOSUCH"}
    mapped = {name: {"path": str(tmp_path / name), "channel": c} for name, c in places.items()}
    slack.settings(workspaces=mapped, slack_users=None)

    expected = {
        "SLACK_BOT_TOKEN": ("ok", ""),
        "SLACK_APP_TOKEN": ("fault", "lacks connections:write"),
        "scopes": ("fault", "Missing: commands, files:write. Add each"),
        "slack_users": ("fault", "Copy member ID"),
        "workspace gone": ("fault", "is not a folder"),
        f"channel {outside}": ("fault", "not a member. In that channel, type: /invite @"),
        f"channel {private}": ("fault", "add the scope groups:history"),
        "channel C0NOSUCH": ("fault", "no such channel"),
        f"channel {slack.channel}": ("ok", ""),
    }
    assert_has(check(main, slack.env, 1), expected)


def test_it_finds_where_the_app_may_not_post_or_read_threads(main, slack):
    admins = {"type": ["admin"]}
    cases = {
        "read-only": {"is_read_only": True},
        "archived": {"is_archived": True},
        "Only some may post": {"properties": {"posting_restricted_to": admins}},
        "Only some may reply": {"properties": {"threads_restricted_to": admins}},
        "no restriction": {"properties": {"posting_restricted_to": admins | {"user": [slack.bot]}}},
    }
    channels = {words: slack.new_channel() for words in cases}
    slack.api.details = {channels[words]: details for words, details in cases.items()}
    private = slack.new_channel(private=True)
    slack.scopes.remove("groups:read")
    mapped = [*channels.values(), private]
    slack.settings(workspaces={c: {"path": str(main.path), "channel": c} for c in mapped})
    slack.fail("conversations.replies", "not_allowed_token_type", containing=private)

    expected = {f"posting in {c}": ("fault", words) for words, c in channels.items()} | {
        f"posting in {channels['no restriction']}": ("ok", ""),
        f"posting in {private}": ("skipped", "groups:read"),
        f"threads in {private}": ("fault", "not_allowed_token_type"),
        "scopes": ("ok", ""),
    }
    assert_has(check(main, slack.env, 1), expected)


def test_a_direct_message_is_no_channel(main, slack):
    slack.settings(slack_channel="D0123ABCD")
    assert_has(check(main, slack.env, 1), {"settings": ("fault", "not a direct message's")})
    assert "private channel" in main.run("slack", env=slack.env, code=2).err


def test_tokens_that_are_missing_swapped_or_revoked(main, slack):
    url = {"SLACK_API_URL": slack.env["SLACK_API_URL"]}
    said = main.run("slack", "check", env=url, code=1).out
    for words in ("SLACK_BOT_TOKEN is not set", "SLACK_APP_TOKEN is not set", "No workspace has"):
        assert words in said

    slack.settings(slack_channel="#general")
    wrong = {"SLACK_BOT_TOKEN": "xoxb-revoked", "SLACK_APP_TOKEN": slack.env["SLACK_BOT_TOKEN"]}
    expected = {
        "SLACK_BOT_TOKEN": ("fault", "invalid_auth"),
        "SLACK_APP_TOKEN": ("fault", "belongs in SLACK_BOT_TOKEN"),
        "scopes": ("skipped", ""),
        "settings": ("fault", "slack_channel must be a channel's id"),
    }
    assert_has(check(main, url | wrong, 1), expected)


def test_a_slack_that_cannot_be_reached_is_not_blamed_on_a_token(main, slack):
    slack.settings()
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/api/"
        found = check(main, slack.env | {"SLACK_API_URL": url}, 1)
    expected = {
        "SLACK_BOT_TOKEN": ("fault", f"{url} cannot be reached"),
        "SLACK_APP_TOKEN": ("skipped", "cannot be reached"),
    }
    assert_has(found, expected)

    slack.fail("auth.test", 500)
    assert "Set it to" not in json.dumps(check(main, slack.env, 1))
