"""The MCP tools at /mcp, through the SDK's client."""

from contextlib import ExitStack, contextmanager

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import Implementation

from support.commands import TIMEOUT_S, eventually
from support.mcp import Agent, awaited, finish
from support.server import Server, code_of


@contextmanager
def connected(server, query="", mode="auto", **headers):
    http = httpx2.AsyncClient(headers=server.headers | headers, timeout=TIMEOUT_S, trust_env=False)
    transport = streamable_http_client(f"{server.url}/mcp{query}", http_client=http)
    client = Client(transport, mode=mode, client_info=Implementation(name="far", version="1"))
    with ExitStack() as stack:
        portal = stack.enter_context(start_blocking_portal())
        stack.enter_context(portal.wrap_async_context_manager(http))
        yield Agent(portal, stack.enter_context(portal.wrap_async_context_manager(client)))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_asks_and_an_operator_answers(main, hitl, mode):
    with (
        Server(main, env={"ACE_SESSION_ID": "the-servers-own"}) as server,
        connected(server, mode=mode) as agent,
        connected(server, "?tools=operator", mode) as operator,
        connected(server, "?tools=intercom&session=named", mode) as intercom,
    ):
        assert {*agent.tools()} == {"ask", "wait", "cancel", "report", "ping", "check_command"}
        assert {"check_clearance", "check_diff"}.isdisjoint(intercom.tools())
        asking = agent.start("ask", question="Deploy?", confirm=True)
        event = awaited(main)
        assert hitl.show(event).session.startswith("http-far")
        operator.call("list_pending_human_gates")
        operator.call("respond_human_gate", requestId=event, choiceId="approve")
        assert finish(asking)["status"] == "approved"
        assert intercom.call("ping")["session_id"] == "named"
        assert code_of(server.client.post("/mcp?tools=all", json={})) == (422, "invalid_input")


def test_a_call_that_is_cut_off_collects_nothing(main, hitl):
    with Server(main) as server:
        headers = {"Accept": "application/json, text/event-stream", "Ace-Session": "s"}
        client = server.connect(headers=server.headers | headers)
        who = {"name": "far", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": who}
        opened = client.post("/mcp", json=message(1, "initialize", hello))
        client.headers["Mcp-Session-Id"] = opened.headers["mcp-session-id"]
        client.post("/mcp", json={"jsonrpc": "2.0", "method": "notifications/initialized"})
        call = {"name": "ask", "arguments": {"question": "Which?"}}
        with client.stream("POST", "/mcp", json=message(2, "tools/call", call)):
            event = awaited(main)
        eventually(lambda: not hitl.show(event).waiting)
        hitl.answer(event, "This one")
        assert hitl.show(event).collected_at is None
        assert "This one" in client.post("/mcp", json=message(3, "tools/call", call)).text

        with (
            client.stream("GET", "/mcp"),
            client.stream("POST", "/mcp", json=message(4, "tools/call", call)),
        ):
            event = awaited(main)
            assert server.stop().err == ""
        assert hitl.show(event).open


def message(number, method, params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
