"""A decision on a tool call, in each host's format. None means no opinion.

Each hook imports this, so nothing at the top may import `typing` or `Hitl`.
"""

import os
import re
from contextlib import suppress

from ace_hitl.agents.hooks.call import Call

QUESTION_TOOLS = ("AskUserQuestion", "request_user_input", "ask_user")
_UNPROMPTED_MODES = ("bypassPermissions", "dontAsk")
# Not an MCP tool, whose server may be trusted, or a skill, which may be built in. Nor plan mode's
# tools, which heed only Gemini's own policy.
_GEMINI_PROMPTS_FOR = ("run_shell_command", "write_file", "replace", "web_fetch")
_GEMINI_HEADLESS = r"-[a-z]*p[a-z]*(=.*)?|--prompt(=.*)?|--(experimental-)?acp"


def allowed(call: Call, reason: str, new_input: object = None) -> object:
    if call.host == "gemini":
        return {"decision": "allow"}
    # Claude Code ignores a bare allow of a plan.
    if call.tool == "ExitPlanMode":
        new_input = call.fields.get("tool_input")
    updated = {"updatedInput": new_input} if new_input and call.host == "claude" else {}
    if call.event == "PermissionRequest":
        return hook_output(call, decision={"behavior": "allow", **updated})
    return hook_output(call, permissionDecision="allow", permissionDecisionReason=reason, **updated)


def denied(call: Call, reason: str) -> object:
    if call.host == "gemini":
        return {"decision": "deny", "reason": reason}
    if call.event == "PermissionRequest":
        return hook_output(call, decision={"behavior": "deny", "message": reason})
    return hook_output(call, permissionDecision="deny", permissionDecisionReason=reason)


def undecided(call: Call, reason: str) -> object:
    """Back to the host's own prompt; or a denial, where the tool might run with none."""
    if call.event == "PermissionRequest" or call.tool in QUESTION_TOOLS:
        return None
    if call.host == "claude" and call.text("permission_mode") not in _UNPROMPTED_MODES:
        return hook_output(call, permissionDecision="ask", permissionDecisionReason=reason)
    if call.host == "gemini" and _gemini_would_prompt(call):
        return {"decision": "ask", "systemMessage": reason}
    return denied(call, reason)


def hook_output(call: Call, **fields: object) -> object:
    return {"hookSpecificOutput": {"hookEventName": call.event, **fields}}


def _gemini_would_prompt(call: Call) -> bool:
    """If a hook answered `ask`. Its JSON does not say. With no terminal it would wait for ever,
    and some calls it would just run."""
    # It shows no prompt for a command that starts another Gemini CLI.
    starts_itself = re.search(r"(?i)\bgemini", str(call.argument("command")))
    return call.tool in _GEMINI_PROMPTS_FOR and not starts_itself and _is_on_terminal()


def _is_on_terminal() -> bool:
    """Only Linux shows another process's files. Elsewhere the answer is no."""
    from ace_hitl.system.processes import own_host

    if "true" in (os.environ.get("CI"), os.environ.get("GITHUB_ACTIONS")):
        return False
    with suppress(OSError):
        process = f"/proc/{(own_host() or '').partition('@')[0]}"
        files = [os.readlink(f"{process}/fd/{number}") for number in (0, 1)]
        with open(f"{process}/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")
        is_headless = any(re.fullmatch(_GEMINI_HEADLESS, word, re.DOTALL) for word in words)
        return not is_headless and all(name.startswith(("/dev/pts/", "/dev/tty")) for name in files)
    return False
