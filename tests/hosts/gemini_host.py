"""The real Gemini CLI, talking to a mock of the Gemini API."""

import json

from hosts.mock_model import Call, MockModel
from hosts.real_host import Host

SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    # With a model named, none is asked to choose one.
    "model": {"name": "gemini-2.5-pro", "skipNextSpeakerCheck": True, "disableLoopDetection": True},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "tools": {"useRipgrep": False, "disableLLMCorrection": True},
}


class GeminiModel(MockModel):
    def reply(self, path, body):
        if ":streamGenerateContent" in path:
            return [_response(self.next_turn(body, body["contents"], _is_own))]
        # A side request, such as for a summary. At a 404 Gemini falls back to another model,
        # without end, and takes a new session id each time.
        return _response("{}")


def _is_own(content):
    return content["role"] == "model"


def _response(turn):
    content = {"role": "model", "parts": [_part(turn)]}
    return {"candidates": [{"content": content, "finishReason": "STOP"}]}


def _part(turn):
    if isinstance(turn, str):
        return {"text": turn}
    name = f"mcp_{turn.server}_{turn.name}" if turn.server else turn.name
    return {"functionCall": {"name": name, "args": turn.arguments}}


class Gemini(Host):
    name, hooks_file, ticks_per_second = "gemini", ".gemini/settings.json", 1000

    def __init__(self, main, tree, home):
        super().__init__(GeminiModel(), main, tree, home)
        (home / ".gemini").mkdir()
        (home / ".gemini/settings.json").write_text(json.dumps(SETTINGS))
        self.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            # The machine's own settings would override ours.
            "GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(home / ".gemini/no-system-settings.json"),
            # Keeps it away from the developer's keychain.
            "GEMINI_FORCE_FILE_STORAGE": "true",
        }

    def trust(self):
        trusted = {str(self.tree.path): "TRUST_FOLDER"}
        (self.home / ".gemini/trustedFolders.json").write_text(json.dumps(trusted))

    def headless(self, *options):
        """In any other mode, a headless run has no shell."""
        how = ["--approval-mode", "yolo", "--output-format", "json"]
        return self.spawn("--prompt", "Begin", *how, *options)

    @staticmethod
    def session_in(result):
        return json.loads(result.out)["session_id"]

    def interactive(self, mode="default"):
        terminal = self.on_terminal("--approval-mode", mode)
        terminal.wait_for("Type your message")
        return terminal

    @staticmethod
    def shell(command):
        return Call("run_shell_command", {"command": command})

    guarded = shell

    @staticmethod
    def unsandboxed(command):
        more = {"additional_permissions": {"network": True}}
        return Call("run_shell_command", {"command": command, **more})

    @staticmethod
    def emptying(path):
        return Call("write_file", {"file_path": str(path), "content": ""})

    @staticmethod
    def question(text, options):
        asked = {"question": text, "header": "Pick", "type": "choice", "options": options}
        return Call("ask_user", {"questions": [asked]})
