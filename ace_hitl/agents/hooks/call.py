"""One hook call, parsed from the host's JSON. Nothing here may import `typing` or `Hitl`."""

import json
import os
import re

HOSTS = ("claude", "codex", "gemini")
START, PROMPT, TOOL, PERMISSION = "start", "prompt", "tool", "permission"
STOP, FAIL, INTERRUPT, END = "stop", "fail", "interrupt", "end"
_STAGES = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "BeforeAgent": PROMPT,
    "PostToolUse": TOOL,
    "PostToolUseFailure": TOOL,
    "AfterTool": TOOL,
    "Stop": STOP,
    "AfterAgent": STOP,
    "StopFailure": FAIL,
    "Interrupt": INTERRUPT,
    "SessionEnd": END,
    "PermissionRequest": PERMISSION,
    "PreToolUse": PERMISSION,
    "BeforeTool": PERMISSION,
}
# Unlike `cwd`, these stay where the host started.
_PROJECT_VARIABLES = {"claude": "CLAUDE_PROJECT_DIR", "gemini": "GEMINI_PROJECT_DIR"}


class Call:
    def __init__(self, host: str, data: bytes):
        self.host = host
        self.fields: dict[str, object] = json.loads(data)
        self.event, self.session = self.text("hook_event_name"), self.text("session_id").strip()
        self.stage = _STAGES.get(self.event)
        self.cwd = self.text("cwd") or os.getcwd()
        # Codex runs a hook in its session's folder, and may send a command's as `cwd`.
        named = os.getcwd() if host == "codex" else os.environ.get(_PROJECT_VARIABLES[host])
        self.start = named or self.cwd

    def require_session(self) -> None:
        if not self.session:
            raise ValueError("the host's JSON has no session_id")

    @property
    def tool(self) -> str:
        return self.text("tool_name")

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def argument(self, name: str) -> object:
        given = self.fields.get("tool_input")
        return given.get(name) if isinstance(given, dict) else None

    @property
    def is_subagent(self) -> bool:
        """What a hook tells a subagent, the session's own agent never sees."""
        return bool(self.fields.get("agent_id"))

    @property
    def is_our_tool(self) -> bool:
        return bool(re.match(r"mcp_+ace.hitl_", self.tool))

    @property
    def is_compaction(self) -> bool:
        return self.text("source") == "compact"

    @property
    def ends_idle(self) -> bool | None:
        """Whether the session is idle now. None for a subagent, which may work while it is."""
        if self.is_subagent:
            return None
        has_begun = self.stage == START and not self.is_compaction
        return has_begun or self.stage in (STOP, FAIL, INTERRUPT)


def write_out(output: object) -> None:
    """Straight to the host, so that a failure is known before anything counts as delivered."""
    data = (json.dumps(output) + "\n").encode()
    while data:
        data = data[os.write(1, data) :]
