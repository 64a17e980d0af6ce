"""Every route and every tool of a team server, tried with tokens that must get nothing by it."""

import json
import re
from itertools import product

from fastapi.routing import iter_route_contexts

from ace_hitl import Content
from ace_hitl.people.web.app import build

from support.server import frames

PRIVATE = "private-words"
MCP = {"Accept": "application/json, text/event-stream"}
HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "far", "version": "1"},
}


def filled(schema, document, known):
    """The required fields of `schema`, and those of `known` that it takes."""
    if "$ref" in schema:
        schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    return {
        name: known.get(name, field.get("enum", ["x"])[0])
        for name, field in schema.get("properties", {}).items()
        if name in known or name in schema.get("required", ())
    }


def rpc(client, tools, method, params, **headers):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return client.post(f"/mcp?tools={tools}", json=message, headers=MCP | headers)


def result_of(response):
    return json.loads(re.findall(r"^data: (.*)", response.text, re.MULTILINE)[-1])["result"]


def test_no_route_or_tool_lets_a_token_see_or_answer_what_it_may_not(team):
    server, token = team.server, team.token("builder", "agent")
    machine = team.machine("builder", token=token)
    builder, operator = machine.hitl(session="s1"), team.machine("on-call", "operator").hitl()
    (machine.path / "notes.txt").write_text(PRIVATE)
    event = builder.ask(PRIVATE, confirm=True, attachments=[machine.path / "notes.txt"])
    builder.sessions.ping(PRIVATE)
    report, reply = builder.sessions.report(PRIVATE), builder.sessions.reply(PRIVATE)
    builder.overseer_send(PRIVATE)
    builder.threads.reply(event.id, Content(PRIVATE))
    told = operator.sessions.tell("s1", PRIVATE)
    task = operator.sessions.tell(None, "For any agent of this project")

    def connect(token):
        return server.connect(headers={"Authorization": f"Bearer {token}"})

    asker, reader = connect(token), connect(team.token("reader", "operator"))
    neighbour = connect(team.token("tester", "agent"))
    # The same name as the asker's, and the highest role.
    foreigner = connect(team.token("builder", "admin", "shop"))
    document = reader.get("/api/v1/openapi.json").json()
    routes = [
        (method, path, document["paths"].get(path, {}).get(method.lower(), {}))
        for route in iter_route_contexts(build().routes)
        if not (path := route.path_format).endswith("/stream")
        for method in sorted(route.methods - {"HEAD"})
    ]
    assert {*document["paths"]} - {path for _, path, _ in routes} == {"/api/v1/stream"}
    answer = {"answer": "approve", "set": {"status": "answered"}, "expect": event.digest}
    known = {"timeout": 0.01, "older_than": 0, "question": "Mine?", "ids": [report.id], **answer}
    refs = {"/sessions/": "s1", "/reports/": report.id}
    messages = {"/tasks/": task.id, "/seen": reply.id}

    def walk(client, chosen):
        for method, path, operation in chosen:
            ref = next((ref for part, ref in refs.items() if part in path), event.id)
            message = next((ref for part, ref in messages.items() if part in path), told.id)
            names = {"name": "notes.txt", "key": "k", "link": "l", "path": "icon.svg"}
            address = path.format(id=ref, message=message, **names)
            address += f"?id={ref}" * ("previews" in path)
            content = operation.get("requestBody", {}).get("content", {})
            body = content and filled(content["application/json"]["schema"], document, known)
            response = client.request(method, address, json=body or None)
            if response.status_code >= 500:
                code = response.json()["error"]["code"]
                assert code in ("failed", "unsupported_operation"), (method, path, response.text)
            yield path, response.text

    def use_tools(client, sets):
        for tools in sets:
            opened = rpc(client, tools, "initialize", HELLO)
            own = {"Mcp-Session-Id": opened.headers["mcp-session-id"]}
            assert rpc(reader, tools, "tools/list", {}, **own).status_code == 404
            for tool in result_of(rpc(client, tools, "tools/list", {}, **own))["tools"]:
                call = {
                    "name": tool["name"],
                    "arguments": filled(tool["inputSchema"], {}, for_tools),
                }
                if tool["name"] not in asking:
                    yield tool["name"], rpc(client, tools, "tools/call", call, **own).text

    for_tools = {
        "id": event.id,
        "requestId": event.id,
        "choiceId": "approve",
        "digest": event.digest,
    }
    # These wait for the answer to a question that they make themselves.
    asking = ("ask", "check_command", "transmit", "standby")
    reads = [route for route in routes if route[0].upper() == "GET"]
    assert sum(PRIVATE in text for _, text in walk(reader, reads)) > 15
    assert PRIVATE in dict(use_tools(asker, ["operator"]))["list_pending_human_gates"]
    assert "wrong_role" in neighbour.get("/api/v1/stream").text
    with foreigner.stream("GET", "/api/v1/stream") as response:
        assert PRIVATE not in json.dumps(next(frames(response.iter_lines())))

    steps = operator.log(event.id)
    for client, way in product((neighbour, foreigner), (walk, use_tools)):
        tried = way(client, routes if way is walk else ("default", "intercom", "operator"))
        assert [name for name, text in tried if PRIVATE in text] == []
    assert operator.log(event.id) == steps
    assert operator.sessions.show("s1").unread == 1

    # These are the operator's, also for the agent whom they concern.
    marks = [
        r for r in routes if r[0] == "DELETE" or r[1].endswith(("/seen", "reports/read", "{key}"))
    ]
    assert len(marks) >= 5
    assert [path for path, text in walk(asker, marks) if "wrong_role" not in text] == []
    assert not {"hitl.message.withdrawn", "hitl.message.read"} & {s.name for s in operator.log()}

    # An asker may withdraw its own question.
    [*walk(asker, [route for route in routes if not route[1].endswith("/cancel")])]
    assert operator.show(event.id).open
    answered = reader.post(f"/api/v1/events/{event.id}/answer", json={"answer": "approve"})
    assert answered.json()["answered_by"] == "reader"
