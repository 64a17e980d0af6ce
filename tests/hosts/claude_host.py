"""The real Claude Code, talking to a mock of the Messages API."""

import json
import subprocess

from hosts.mock_model import HOST_TIMEOUT_S, Call, Failure, MockModel
from hosts.real_host import Host

KEY = "dummy-key-for-the-mock-model"
QUIET = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
    "DISABLE_AUTOUPDATER": "1",
    "DISABLE_ERROR_REPORTING": "1",
    "DISABLE_TELEMETRY": "1",
}
RATE_LIMIT = Failure(429, {"type": "error", "error": {"type": "rate_limit_error", "message": "No"}})


class MessagesModel(MockModel):
    def reply(self, path, body):
        if path != "/v1/messages":
            return None
        # The host's own requests, such as naming the session, offer no tools and take no turn.
        turn = self.next_turn(body, body["messages"], _is_own) if body.get("tools") else "{}"
        if isinstance(turn, Failure):
            return turn
        block, delta, stop = _block(turn, self.asked)
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{self.asked}", "type": "message", "role": "assistant"}
        message |= {"content": [], "model": body["model"], "usage": usage}
        return [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


def _is_own(message):
    return message["role"] == "assistant"


def _block(turn, number):
    if isinstance(turn, str):
        return {"type": "text", "text": ""}, {"type": "text_delta", "text": turn}, "end_turn"
    name = f"mcp__{turn.server}__{turn.name}" if turn.server else turn.name
    block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
    delta = {"type": "input_json_delta", "partial_json": json.dumps(turn.arguments)}
    return block, delta, "tool_use"


class Claude(Host):
    name, hooks_file = "claude", ".claude/settings.json"

    def __init__(self, main, tree, home):
        super().__init__(MessagesModel(), main, tree, home)
        self.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.model.url, **QUIET}
        # By default a headless run starts without an MCP server that is slow.
        self.env["CLAUDE_CODE_MCP_STARTUP_WAIT_MS"] = str(HOST_TIMEOUT_S * 1000)
        self.env["CLAUDE_CODE_MAX_RETRIES"] = "0"

    def trust(self):
        """Records the answers that a person gives on a first start in the repository."""
        folders = (str(tree.path) for tree in (self.main, self.tree))
        state = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {folder: {"hasTrustDialogAccepted": True} for folder in folders},
        }
        (self.home / ".claude.json").write_text(json.dumps(state))

    def allow_our_command(self):
        (self.home / ".claude").mkdir(exist_ok=True)
        allowed = {"permissions": {"allow": ["Bash(ace-hitl ask:*)"]}}
        (self.home / ".claude/settings.json").write_text(json.dumps(allowed))

    def headless(self, *options):
        return self.spawn("-p", "Begin", "--output-format", "json", *options)

    def embedded(self):
        """As an editor runs it, whose prompt nobody answers. Its terminal takes no previews."""
        self.env["CLAUDE_CODE_QUESTION_PREVIEW_FORMAT"] = "markdown"
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        asking = ["--permission-mode", "default", "--permission-prompt-tool", "stdio"]
        process = self.spawn("-p", *streams, *asking, stdin=subprocess.PIPE).process
        prompt = {"type": "user", "message": {"role": "user", "content": "Begin"}}
        process.stdin.write(f"{json.dumps(prompt)}\n".encode())
        process.stdin.flush()

    @staticmethod
    def session_in(result):
        return result.json["session_id"]

    def interactive(self, mode="default"):
        terminal = self.on_terminal("--permission-mode", mode)
        terminal.wait_for("for agents")  # Ends the line under an empty prompt, in every mode.
        return terminal

    @staticmethod
    def shell(command):
        return Call("Bash", {"command": command})

    guarded = shell

    @staticmethod
    def unsandboxed(command):
        return Call("Bash", {"command": command, "dangerouslyDisableSandbox": True})

    @staticmethod
    def emptying(path):
        return Call("Edit", {"file_path": str(path), "old_string": "text", "new_string": ""})

    @staticmethod
    def question(text, options):
        asked = {"question": text, "header": "Pick", "options": options, "multiSelect": False}
        return Call("AskUserQuestion", {"questions": [asked]})
