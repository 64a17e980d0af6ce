"""What Apprise would post to services that cannot run here. No request leaves the process."""

import json
from datetime import UTC, datetime

import pytest
import requests

from ace_hitl.model.alerts import Alert, Notice
from ace_hitl.people.notifications import send

pytestmark = pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")
HOSTILE = "@everyone <!channel> <@U1> [click](http://x.invalid) <b>*bold*</b> \x1b[2J\u202e"
LINK = "https://desk.invalid/"
DISCORD = f"discord://{'1' * 18}/{'t' * 64}"


@pytest.fixture
def posted(monkeypatch):
    """What is posted to a URL, for a report with some text."""
    bodies = []

    def keep(_, request, **__):
        bodies.append(request.body)
        response = requests.Response()
        response.status_code, response.request = 200, request
        response._content = b"ok" if "slack" in request.url else b'{"ok": true}'
        return response

    def post(url, text, priority="normal"):
        alert = Alert("report", "r", datetime.now(UTC), text, priority, "main", level="warning")
        assert send(url, Notice("first", "<shop>\r\n", (alert,), LINK)) is None
        return json.loads(bodies.pop())

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", keep)
    return post


def test_an_agents_text_pings_nobody_and_is_no_markup(posted):
    discord = posted(DISCORD, HOSTILE)["content"]
    slack = posted("slack://T1/B1/tokentokentoken", HOSTILE)["attachments"][0]["text"]
    telegram = posted(f"tgram://123456789:{'a' * 35}/42", HOSTILE)["text"]
    for text in (discord, slack, telegram):
        assert "everyone" in text
        assert LINK in text
        for live in ("@everyone", "<!channel", "<@U1", "](", "<b>*", "\x1b", "\u202e", "<shop"):
            assert live not in text
    assert r"\*bold\*" in discord


def test_a_long_text_is_cut_to_the_services_limit_and_keeps_its_link(posted):
    content = posted(DISCORD, "*é" * 100_000)["content"]
    assert 1900 < len(content) <= 2000
    assert content.endswith(f"\\(cut\\)\n{LINK}")


def test_the_public_ntfy_gets_only_what_its_push_can_hold(posted):
    public, own = (posted(url, "x" * 3000)["message"] for url in ("ntfy://t", "ntfy://127.0.0.1/t"))
    assert 1300 < len(public) < 1600 and public.endswith(f"(cut)\n{LINK}")
    assert "x" * 3000 in own


def test_priority_is_the_services_own_unless_the_url_sets_one(posted):
    gotify = "gotify://127.0.0.1/token"
    assert [posted(gotify, "x", p)["priority"] for p in ("low", "normal", "urgent")] == [0, 5, 8]
    assert posted(f"{gotify}?priority=low", "x", "urgent")["priority"] == 0


def test_a_credential_is_masked_before_its_text_is_cut(posted):
    content = posted(DISCORD, f"{'x' * 1870} https://bob:{'madeup' * 40}@example.com")["content"]
    assert "madeup" not in content and "bob:" in content
