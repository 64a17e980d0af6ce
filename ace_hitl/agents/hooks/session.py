"""The session that a hook is called for, and the keys of its prompts."""

import json

from ace_hitl.agents.hooks import codex
from ace_hitl.agents.hooks.call import Call
from ace_hitl.api.agents import open_for_agent
from ace_hitl.api.hitl import Hitl
from ace_hitl.model.ids import hex_of
from ace_hitl.model.record import HOOK, PROMPT_KEY

# A host changes the input of these between its prompt and its report of the call.
_REWRITTEN = ("AskUserQuestion", "ExitPlanMode")


def hitl_for(call: Call) -> Hitl:
    """Warnings are dropped, as Gemini CLI takes a hook's stderr for its output."""
    return open_for_agent(*folders_of(call), HOOK, call.session, lambda _: None)


def folders_of(call: Call) -> tuple[str, str]:
    """Where the session started, and where it is. Codex's `cwd` is only one command's folder."""
    if call.host == "codex":
        folder = codex.session_folder(call)
        return folder, folder
    return call.start, call.cwd


def agent_key(call: Call) -> str:
    """The key prefix of all prompts of one agent: the session's own, or a subagent."""
    return f"{PROMPT_KEY}{hex_of(call.text('agent_id'))[:8]}/"


def prompt_key(call: Call) -> str:
    """The same before and after one tool call. A prompt comes with no id of its own."""
    tool = call.tool
    given = None if tool in _REWRITTEN else call.fields.get("tool_input")
    return f"{agent_key(call)}{hex_of(json.dumps([tool, given], sort_keys=True))[:16]}/"
