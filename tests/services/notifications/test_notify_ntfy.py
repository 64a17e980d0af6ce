"""A real ntfy server on loopback, and its buttons pressed against the real `serve`."""

import json
import stat
import subprocess
import tempfile
import time
from bisect import bisect
from pathlib import Path

import httpx2
import pytest

from ace_hitl import Action, Clipboard, Effect, Hitl, Input
from ace_hitl.alerts import links
from ace_hitl.model.alerts import Alert, Notice
from ace_hitl.people.notifications import send
from ace_hitl.workspace.alert_spool import AlertSpool

from support.commands import PROJECT, eventually, rewrite, script
from support.notifications import all_sent, configure_user
from support.ntfy import PUBLIC, press
from support.sandbox import BWRAP
from support.server import Server


@pytest.fixture
def push():
    """Gives what Firebase would get for a message, from the log of an ntfy that has no network."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        key, log, address = (Path(folder, name) for name in ("key.json", "log", "socket"))
        account = dict.fromkeys(("project_id", "private_key", "client_email"), "none")
        key.write_text(json.dumps(account | {"type": "service_account"}))
        command = [BWRAP, "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        command += [PROJECT / ".tools/bin/ntfy", "serve", "-c", "/dev/null", "--listen-http", "-"]
        command += ["--listen-unix", address, "--firebase-key-file", key, "--log-file", log]
        command += ["--log-level", "trace", "--log-format", "json"]
        client = httpx2.Client(transport=httpx2.HTTPTransport(uds=str(address)), trust_env=False)

        def pushed(message):
            sent = client.post("http://localhost/", json=message).json()["id"]

            def logged():
                lines = map(json.loads, log.read_text().split("\n")[:-1])
                return [e for e in lines if e.get("message_id") == sent and "firebase_message" in e]

            data = eventually(logged)[0]["firebase_message"].partition('"data": ')[2]
            return json.JSONDecoder().raw_decode(data)[0]  # The log may lack what follows.

        with client, subprocess.Popen(command, env={"HOME": folder}) as process:
            try:
                eventually(address.exists)
                yield pushed
            finally:
                process.kill()


def refused(server, url):
    response = press(server, url)
    assert set(response.json()["error"]) == {"code", "message"}
    return response.status_code, response.json()["error"]["code"]


def test_a_button_approves_what_the_message_showed_once(main, phone, home):
    deploy = script(main.path / "deploy", "printf x >> deployed")
    question = "Ship **it** 🚀, @all?\x1b[2J"
    event = main.ask(question, "--effect-arg", deploy, "--priority", "urgent")
    message = phone.next()
    assert (message["title"], message["priority"]) == ("Approval needed in main", 5)
    assert message["click"] == f"{PUBLIC}/e/{event['id']}"
    assert not {"icon", "content_type", "attachment"} & set(message)
    for term in ("**it** 🚀, @all?\\u001b", f"Effect: {deploy}", f"Runs in: {main.path}", "Pinned"):
        assert term in message["message"]
    shape = [(a["action"], a["method"], a["label"]) for a in message["actions"]]
    assert shape == [("http", "POST", "Approve"), ("http", "POST", "Reject")]
    approve, reject = (action["url"] for action in message["actions"])
    assert stat.S_IMODE((home / ".ace/hitl/link-key").stat().st_mode) == 0o600

    with Server(main) as server:
        assert server.token not in json.dumps(message)
        for method in ("GET", "HEAD"):
            assert press(server, approve, method).headers["location"] == f"/e/{event['id']}"
        for altered in (reject.replace(".reject.", ".approve."), approve[:-1], f"{approve}%C3%A9"):
            assert refused(server, altered) == (403, "invalid_link")
        assert main.show(event["id"])["status"] == "pending"
        for _ in range(2):
            response = press(server, approve)
            assert response.json() == {"id": event["id"], "outcome": "approved"}
            assert response.headers["access-control-allow-origin"] == "*"
        assert refused(server, reject) == (409, "already_answered")
        assert main.json("wait", event["id"])["answered_via"] == "notification"
    assert (main.path / "deployed").read_text() == "x"


def test_a_link_is_good_for_one_repository_event_and_digest_for_a_time(main, phone, tmp_path):
    hitl, pinned = Hitl(main.path), script(main.path / "deploy", "true")

    def asked(**more):
        event = hitl.ask("Deploy staging?", confirm=True, **more)
        return event, *(action["url"] for action in phone.next()["actions"])

    with Server(main) as server:
        event, approve, reject = asked(pins=pinned)
        decision = links.Decision(event.id, "approve", event.digest)
        with pytest.MonkeyPatch.context() as patch:
            yesterday = time.time() - 86400
            patch.setattr(time, "time", lambda: yesterday)
            old = links.sign(AlertSpool(hitl._workspace.project_checkout), decision)
        assert refused(server, f"/act/{old}") == (410, "expired_link")
        elsewhere = links.sign(AlertSpool(Hitl(tmp_path)._workspace.project_checkout), decision)
        assert refused(server, f"/act/{elsewhere}") == (403, "invalid_link")
        script(pinned, "false")
        assert refused(server, approve) == (409, "changed")
        assert press(server, reject).json()["outcome"] == "rejected"

        event, approve, _ = asked()
        rewrite(event.path, "staging", "production")
        assert refused(server, approve) == (409, "changed")
        rewrite(event.path, "production", "staging")
        hitl.answer(event.id, "approve")
        assert refused(server, approve) == (409, "already_answered")


def test_a_forger_is_slowed_learns_nothing_and_locks_nobody_out(main, phone, home):
    event = Hitl(main.path).ask("Deploy?", confirm=True)
    approve, key = phone.next()["actions"][0]["url"], home / ".ace/hitl/link-key"
    all_sent()
    with Server(main) as server:
        configure_user("mode: nonsense\n")
        assert refused(server, "/act/forged") == (403, "invalid_link")
        configure_user("provider: local\n")
        key.chmod(0o644)
        response = press(server, approve)
        assert response.status_code == 503
        assert str(home) not in response.text
        key.chmod(0o600)
        statuses = [press(server, "/act/forged").status_code for _ in range(19)]
        assert statuses == [403] * 18 + [429]
        assert press(server, approve).json() == {"id": event.id, "outcome": "approved"}


def test_buttons_come_only_where_the_message_shows_everything(main, phone):
    hitl = Hitl(main.path)
    (main.path / "plan.txt").write_text("Plan\n")
    hitl.authorize(Action("rm -r build", risk="critical"))
    message = phone.next()
    assert "Command: rm -r build" in message["message"]
    assert message["message"].partition(": ")[2].startswith("Deletes build")
    assert (message["priority"], len(message["actions"])) == (5, 2)
    asks = [
        lambda: hitl.ask("Long?", effect=Effect(("true", "é" * 3000))),
        lambda: hitl.ask("Form?", confirm=True, inputs=[Input("pin", sensitive=True)]),
        lambda: hitl.ask("File?", confirm=True, attachments="plan.txt"),
        lambda: hitl.ask("Code?", confirm=True, clipboard=Clipboard("Code", "hunter2", False)),
        lambda: hitl.propose("New\n", path="new.txt"),
    ]
    for ask in asks:
        event, message = ask(), phone.next()
        assert message["message"].endswith(f"\n{PUBLIC}/e/{event.id}")
        assert not {"actions", "attachment"} & set(message)
        assert "hunter2" not in message["message"]


@pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")
@pytest.mark.parametrize(
    ("filler", "more"), [("word ", 200), ('a&&é>"🚀 ', 48)], ids=["plain", "escaped"]
)
def test_an_approval_that_a_push_would_cut_has_no_buttons(main, phone, push, filler, more):
    """The longest text that gets buttons arrives whole, and one not much longer would not."""
    event = Hitl(main.path).ask("Deploy?", confirm=True, priority="urgent")
    first = phone.next()
    buttons = tuple((action["label"], action["url"]) for action in first["actions"])
    alert = Alert("question", event.id, event.created_at, event.title, "urgent", "main")

    def sent(length):
        longer = event._replace(context=(filler * length)[:length])
        notice = Notice("first", "main", (alert,), first["click"], longer, buttons)
        assert send(phone.url, notice) is None
        return phone.next()

    fits = bisect(range(2000), False, key=lambda length: "actions" not in sent(length)) - 1
    longest, too_long = sent(fits), sent(fits + more)

    assert len(longest["actions"]) == 2 and push(longest)["message"] == longest["message"]
    assert "actions" not in too_long and "(cut)" not in too_long["message"]
    assert push(too_long | {"actions": first["actions"]})["truncated"] == "1"


def test_a_running_server_reminds_of_a_burst_with_one_link(main, phone):
    settings = f"notify: {phone.url}\npublic_url: {PUBLIC}\nremind_after: 0.01\n"
    configure_user(f"{settings}notify_after: 0\n")
    # No asker can start a sender, so the server finds both questions at once.
    blocker = Path.home() / ".ace/hitl/alerts"
    blocker.touch()
    main.ask("One?", "--confirm"), main.ask("Two?", "--confirm")
    blocker.unlink()
    with Server(main):
        messages = phone.next(), phone.next()
    all_sent()
    assert [m["title"] for m in phone.messages()] == [
        "2 questions in main",
        "Reminder: 2 questions in main",
    ]
    assert [(m["click"], m.get("actions")) for m in messages] == [(f"{PUBLIC}/", None)] * 2
