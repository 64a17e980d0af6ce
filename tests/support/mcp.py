"""The Python SDK's client, on the installed command's stdio, for tests that are not async."""

import json
import os
from contextlib import ExitStack, contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp_types import Implementation

from ace_hitl import Hitl

from support.commands import COMMAND, TIMEOUT_S, eventually
from support.policy import write_policy


class Agent:
    """`meta` goes with each call that has none of its own."""

    def __init__(self, portal, client):
        self._portal, self.client, self.meta = portal, client, None

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def start(self, tool, /, *, meta=None, on_progress=None, **arguments):
        """A future of the raw result. Cancelling it cancels the call."""
        meta = meta or self.meta
        call = partial(self.client.call_tool, tool, arguments, TIMEOUT_S, on_progress, meta=meta)
        return self._portal.start_task_soon(call)

    def call(self, tool, /, **arguments):
        return finish(self.start(tool, **arguments))

    def error(self, tool, /, **arguments):
        result = self.start(tool, **arguments).result()
        assert result.is_error, result
        return result.content[0].text


def finish(call):
    """Some hosts show a model only the text, and some only the structure."""
    result = call.result()
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


@contextmanager
def serving(tree, *options, env=None, mode="auto", name="test-host", inherit=True):
    env = (dict(os.environ) if inherit else {}) | (env or {})
    server = StdioServerParameters(command=COMMAND, args=["mcp", *options], cwd=tree.path, env=env)
    log = tree.path.parent / "server.log"
    with ExitStack() as stack:
        transport = stdio_client(server, stack.enter_context(log.open("a")))
        client = Client(transport, mode=mode, client_info=Implementation(name=name, version="1"))
        portal = stack.enter_context(start_blocking_portal())
        yield Agent(portal, stack.enter_context(portal.wrap_async_context_manager(client)))
    assert "Traceback" not in log.read_text()


def awaited(tree):
    """The id of the one open event, once a call is waiting for it."""
    [row] = eventually(lambda: [r for r in Hitl(tree.path).summaries() if r.open and r.waiting])
    return row.id


def allow(tree, policy):
    return write_policy(tree.path, policy)


def new_file(name, line):
    return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+{line}\n"
