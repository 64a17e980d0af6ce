"""The TypeScript SDK's two clients, which share no code with the server."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.commands import COMMAND, TIMEOUT_S, eventually
from support.mcp import new_file

NODE = shutil.which("node")
SCRIPT = Path(__file__).parents[1] / "node/client.js"


@pytest.mark.parametrize(("flavour", "revision"), [("sdk", None), ("client", "2026-07-28")])
def test_every_default_tool_works(main, hitl, started, flavour, revision):
    assert NODE, "This needs Node 20 or later, and `npm ci` in tests/services/node."
    arguments = [NODE, SCRIPT, flavour, COMMAND, "mcp", "--longest-call", "6"]
    client = subprocess.Popen(
        arguments, cwd=main.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    started.append(client)

    def send(tool, give_up=False, **arguments):
        line = json.dumps({"name": tool, "arguments": arguments, "giveUp": give_up})
        print(line, file=client.stdin, flush=True)
        return json.loads(client.stdout.readline())

    def call(tool, **arguments):
        result = send(tool, **arguments)
        assert "structuredContent" in result, result
        return result["structuredContent"]

    hello = json.loads(client.stdout.readline())
    assert (len(hello["tools"]), hello.get("revision")) == (8, revision)

    given_up = send("ask", give_up=True, question="Go?", confirm=True)
    [event] = hitl.list()
    assert given_up["failure"]
    assert event.id in given_up["progress"][-1]
    eventually(lambda: not hitl.show(event.id).waiting)
    main.run("update", event.id, "--answer", "approve")
    assert call("ask", question="Go?", confirm=True)["status"] == "approved"

    proposal = call("propose", diff=new_file("a.txt", "é"), wait=False)
    assert proposal["status"] == "pending"
    hitl.answer(proposal["id"], "approve")
    assert call("wait", id=proposal["id"])["status"] == "approved"
    assert call("apply", id=proposal["id"])["status"] == "applied"
    assert (main.path / "a.txt").read_text(encoding="utf-8") == "é\n"
    assert send("apply", id=proposal["id"])["isError"]

    asked = call("check_command", command="make", wait=False)
    assert call("cancel", id=asked["id"])["status"] == "cancelled"
    assert call("report", text="Done.")["announced"]
    hitl.sessions.tell(event.session, "Thanks.")
    assert [message["text"] for message in call("ping")["messages"]] == ["Thanks."]
    client.stdin.close()
    assert client.wait(TIMEOUT_S) == 0
