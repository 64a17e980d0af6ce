"""A decision on a tool call, as each host takes it. None means no opinion."""

from ace_hitl.agents.hooks import gemini
from ace_hitl.agents.hooks.call import Call

QUESTION_TOOLS = ("AskUserQuestion", "request_user_input", "ask_user")
_UNPROMPTED_MODES = ("bypassPermissions", "dontAsk")


def allowed(call: Call, reason: str, new_input: object = None) -> object:
    if call.host == "gemini":
        return {"decision": "allow"}
    # Claude Code ignores a bare allow of a plan.
    if call.text("tool_name") == "ExitPlanMode":
        new_input = call.fields.get("tool_input")
    updated = {"updatedInput": new_input} if new_input and call.host == "claude" else {}
    if call.event == "PermissionRequest":
        return _specific(call, decision={"behavior": "allow", **updated})
    return _specific(call, permissionDecision="allow", permissionDecisionReason=reason, **updated)


def denied(call: Call, reason: str) -> object:
    if call.host == "gemini":
        return {"decision": "deny", "reason": reason}
    if call.event == "PermissionRequest":
        return _specific(call, decision={"behavior": "deny", "message": reason})
    return _specific(call, permissionDecision="deny", permissionDecisionReason=reason)


def undecided(call: Call, reason: str) -> object:
    """Back to the host's own prompt; or a denial, where the tool might run with none."""
    if call.event == "PermissionRequest" or call.text("tool_name") in QUESTION_TOOLS:
        return None
    if call.host == "claude" and call.text("permission_mode") not in _UNPROMPTED_MODES:
        return _specific(call, permissionDecision="ask", permissionDecisionReason=reason)
    if call.host == "gemini" and gemini.would_prompt(call):
        return {"decision": "ask", "systemMessage": reason}
    return denied(call, reason)


def _specific(call: Call, **fields: object) -> object:
    return {"hookSpecificOutput": {"hookEventName": call.event, **fields}}
