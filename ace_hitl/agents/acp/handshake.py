"""Opens an ACP session, and gives the agent our MCP tools."""

import asyncio
import json
import os
import sys
from typing import NamedTuple

from acp import RequestError
from acp.core import ClientSideConnection
from acp.schema import EnvVariable, Implementation, McpServerStdio
from pydantic import ValidationError

from ace_hitl.model.errors import HitlError
from ace_hitl.model.version import __version__

_PROTOCOL = 1
"""In the draft of 2, the reply to a prompt no longer ends the turn."""
_NEEDS_SIGN_IN = RequestError.auth_required().code
_SERVER = "ace-hitl"
_FOR_TOOLS = ("HOME", "PATH", "PYTHONPATH", "ACE_HITL_PROVIDER")


class AgentInfo(NamedTuple):
    """The agent's own id for the session, and its name for itself."""

    session_id: str
    program: str


class Handshake(NamedTuple):
    cwd: str
    session: str
    tools: str
    timeout_s: float

    def is_our_tool(self, tool: str | None) -> bool:
        return self.tools != "none" and (tool or "").startswith(f"mcp__{_SERVER}__")

    async def perform(self, agent: ClientSideConnection) -> AgentInfo:
        try:
            async with asyncio.timeout(self.timeout_s):
                return await self._initialize(agent)
        except TimeoutError:
            raise HitlError(
                f"The agent did not finish the handshake within {self.timeout_s:g} s. Check that "
                "its arguments make it speak ACP, or raise the setting startup_timeout."
            ) from None
        except RequestError as error:
            hint = " Run it once by hand, and sign in." * (error.code == _NEEDS_SIGN_IN)
            raise HitlError(
                f"The agent refused the handshake: {error_text(error)}.{hint}"
            ) from None
        except ValidationError:
            raise HitlError("The agent's reply to the handshake is not ACP.") from None

    async def _initialize(self, agent: ClientSideConnection) -> AgentInfo:
        client = Implementation(name="ace-hitl", version=__version__)
        reply = await agent.initialize(protocol_version=_PROTOCOL, client_info=client)
        if reply.protocol_version != _PROTOCOL:
            raise HitlError(
                f"The agent speaks version {reply.protocol_version} of ACP, and we speak "
                f"{_PROTOCOL}."
            )
        servers = [] if self.tools == "none" else [self._server()]
        opened = await agent.new_session(cwd=self.cwd, mcp_servers=[*servers])
        return AgentInfo(opened.session_id, reply.agent_info.name if reply.agent_info else "")

    def _server(self) -> McpServerStdio:
        # -P keeps a package of our name in the worktree from standing in for us.
        arguments = ["-P", "-m", "ace_hitl", "mcp", "--session", self.session]
        variables = (name for name in _FOR_TOOLS if name in os.environ)
        return McpServerStdio(
            name=_SERVER,
            command=sys.executable,
            args=[*arguments, "--tools", self.tools],
            env=[EnvVariable(name=name, value=os.environ[name]) for name in variables],
        )


def error_text(error: RequestError) -> str:
    data = f" ({json.dumps(error.data, ensure_ascii=False)})" if error.data else ""
    return f"{str(error).rstrip('.')}{data}"[:2000]
