"""The real Codex CLI, talking to a mock of the Responses API."""

import json
import subprocess
import threading

from hosts.mock_model import HOST_TIMEOUT_S, Call, MockModel
from hosts.real_host import Host

CONFIG = """\
model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
web_search = "disabled"
disable_paste_burst = true

# By default all of /tmp is writable, and with it the other worktrees and HOME.
[sandbox_workspace_write]
exclude_slash_tmp = true
exclude_tmpdir_env_var = true

[model_providers.mock]
name = "Mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
request_max_retries = 0
stream_max_retries = 0

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[tui]
show_tooltips = false
animations = false

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false
unbounded_connection_retries = false
"""


class ResponsesModel(MockModel):
    def reply(self, path, body):
        # The interface also asks for a title, at no fixed moment and with no tools.
        if path != "/v1/responses" or not body.get("tools"):
            return None
        item = _item(self.next_turn(body, body["input"], _is_own), self.asked)
        response = {"id": f"response_{self.asked}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response},
        ]


def _is_own(item):
    return item.get("role") == "assistant" or item.get("type") == "function_call"


def _item(turn, number):
    if isinstance(turn, str):
        content = [{"type": "output_text", "text": turn}]
        return {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    call = {"type": "function_call", "call_id": f"call_{number}", "name": turn.name}
    if turn.server or turn.namespace:
        call["namespace"] = turn.namespace or "mcp__" + turn.server.replace("-", "_")
    return call | {"arguments": json.dumps(turn.arguments)}


class Codex(Host):
    name, hooks_file = "codex", ".codex/hooks.json"
    hurried = ("Interrupt", "SessionEnd")
    awaiting_servers = ("-c", "mcp_servers.ace-hitl.required=true")

    def __init__(self, main, tree, home):
        super().__init__(ResponsesModel(), main, tree, home)
        self.env |= {"MOCK_API_KEY": "dummy"}
        self.config = home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(CONFIG.format(url=self.model.url))

    def trust(self):
        """Trusts the project and then its hooks, as a person does on a first start."""
        self._configure(f'[projects.{json.dumps(str(self.main.path))}]\ntrust_level = "trusted"')
        [found] = self._query("hooks/list", {"cwds": [str(self.tree.path)]})["data"]
        assert not found["errors"] + found["warnings"], found
        for hook in found["hooks"]:
            key, digest = json.dumps(hook["key"]), hook["currentHash"]
            self._configure(f'[hooks.state.{key}]\ntrusted_hash = "{digest}"')

    def headless(self, *options):
        return self.spawn("exec", "--json", *options, "Begin")

    @staticmethod
    def session_in(result):
        return json.loads(result.out.splitlines()[0])["thread_id"]

    def interactive(self):
        # The shared daemon would outlive the test.
        terminal = self.on_terminal("--no-daemon", "--no-alt-screen")
        terminal.wait_for("mock default")
        return terminal

    @staticmethod
    def shell(command):
        # Otherwise a slow command is left running, and the model is told only that.
        return Call("exec_command", {"cmd": command, "login": False, "yield_time_ms": 30_000})

    def guarded(self, command):
        """A command for which Codex wants an approval."""
        call = self.shell(command)
        how = {"sandbox_permissions": "require_escalated", "justification": "It needs more."}
        return call._replace(arguments=call.arguments | how)

    def unsandboxed(self, command):
        """With no justification, its hook is told nothing but the command."""
        call = self.shell(command)
        return call._replace(
            arguments=call.arguments | {"sandbox_permissions": "require_escalated"}
        )

    def patch(self, text, after=""):
        return self.shell(f"{after}apply_patch <<'E'\n*** Begin Patch\n{text}\n*** End Patch\nE")

    def emptying(self, path):
        return self.patch(f"*** Update File: {path}\n@@\n-text")

    @staticmethod
    def question(text, options):
        asked = {"id": "pick", "question": text, "header": "Pick", "options": options}
        return Call("request_user_input", {"questions": [asked]})

    def _configure(self, tables):
        with self.config.open("a") as file:
            file.write(f"\n{tables}\n")

    def _query(self, method, params):
        server = self.spawn("app-server", stdin=subprocess.PIPE)
        process = server.process
        limit = threading.Timer(HOST_TIMEOUT_S, server.end)
        limit.start()
        try:
            _request(process, "initialize", {"clientInfo": {"name": "tests", "version": "1"}})
            result = _request(process, method, params)
        finally:
            limit.cancel()
        server.finish()
        return result


def _request(process, method, params):
    process.stdin.write(json.dumps({"id": method, "method": method, "params": params}).encode())
    process.stdin.write(b"\n")
    process.stdin.flush()
    for message in map(json.loads, process.stdout):
        if message.get("id") == method:
            assert "result" in message, message
            return message["result"]
    raise AssertionError(process.stderr.read().decode())
