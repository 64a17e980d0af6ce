"""The `lab` provider's check of a work binding, against a stand-in for labd."""

import json
import os
import pwd
import socketserver
import threading
from contextlib import suppress

import pytest

LAB = {"HERDR_SESSION": "lab", "HERDR_PANE": "w1:p2"}
# Relative, because a socket's path may have only about a hundred bytes.
BOUND = LAB | {"ACE_HITL_LABD_SOCKET": "../labd.sock"}
ATTEMPT = f"A-{'0' * 24}"
ASK = ("ask", "Go?", "--work", "W685", "--attempt", ATTEMPT, "--json")


def binding(**changes):
    user = pwd.getpwuid(os.getuid()).pw_name
    attempt = {"id": ATTEMPT, "work": "W685", "state": "working", "unix_user": user} | changes
    reply = {"ok": True, "result": {"work": {"id": "W685"}, "attempt": attempt}}
    return f"{json.dumps(reply)}\n".encode()


class Exchange(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.queries.append(json.loads(self.rfile.readline()))
        with suppress(ConnectionError):
            self.wfile.write(self.server.reply)


class Labd(socketserver.UnixStreamServer):
    def __init__(self):
        super().__init__("labd.sock", Exchange)
        self.queries, self.reply = [], binding()
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture
def labd(home):
    server = Labd()
    yield server
    server.stop()


@pytest.mark.parametrize("state", ["reserved", "starting", "working"])
def test_a_live_attempt_may_ask(main, labd, state):
    labd.reply = binding(state=state)

    assert main.run(*ASK, env=BOUND).json["status"] == "pending"
    assert labd.queries == [{"op": "hitl_binding", "work": "W685", "attempt": ATTEMPT}]


REFUSALS = {
    "dead": (binding(state="finished"), "is finished, not live"),
    "foreign": (binding(unix_user="somebody-else"), "does not belong to"),
    "mixed up": (binding(work="W1"), "about another attempt"),
    "nameless": (binding().replace(b"id", b"x"), "about another attempt"),
    "refused": (b'{"ok": false, "error": "no such work"}\n', "no such work"),
    "garbage": (b"\xff<html>\n", "not a work binding"),
    "misshapen": (b'{"ok": true, "result": []}\n', "not a work binding"),
    "silent": (b"", "not a work binding"),
    "oversized": (binding(padding="x" * 70_000), "not a work binding"),
}


@pytest.mark.parametrize(("reply", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_any_doubt_stops_the_ask_before_it_is_written(main, labd, reply, cause):
    labd.reply = reply

    error = main.run(*ASK, env=BOUND, code=1).error

    assert error["code"] == "provider_unavailable"
    assert cause in error["message"]
    assert not main.store.exists()


def test_labd_is_asked_only_by_lab_with_a_socket_and_a_label(main, hitl, labd):
    main.run(*ASK, env=LAB)
    main.run(*ASK, "--provider", "local", env=BOUND)
    main.run("ask", "Go?", env=BOUND)

    assert len(hitl.pending()) == 3
    assert labd.queries == []


def test_a_labd_that_is_down_stops_new_requests_and_cancels_none(main, hitl, labd):
    event = main.run(*ASK, "--key", "k", env=BOUND).json
    labd.stop()

    assert "cannot be reached" in main.run(*ASK, "--key", "k", env=BOUND, code=1).err

    assert [pending.id for pending in hitl.pending()] == [event["id"]]
    main.run("deliver", event["id"], stdin="go", env=BOUND)
    assert main.json("consume", event["id"], env=BOUND)["answer"] == "go"
