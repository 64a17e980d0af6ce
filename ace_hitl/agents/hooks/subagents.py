"""Names the subagent that a call comes from, as its host's own screen does."""

import json
from contextlib import suppress

from ace_hitl.agents.hooks.call import Call
from ace_hitl.model.text import MIB, one_line, storable


def introduction(call: Call) -> str:
    """Empty for the session's own agent."""
    if not call.is_subagent:
        return ""
    # Codex's ids begin with the time, so only their ends differ.
    known_by = ", ".join(filter(None, (call.text("agent_type"), call.text("agent_id")[-6:])))
    name = f' "{name[:100]}"' if (name := _name(call)) else ""
    return one_line(storable(f"Asked by the subagent{name} ({known_by})."))


def _name(call: Call) -> str:
    """Its task in Claude Code and its nickname in Codex, which neither tells a hook."""
    transcript, agent = call.text("transcript_path"), call.text("agent_id")
    with suppress(OSError, ValueError, LookupError, TypeError):
        if call.host == "claude":
            path = f"{transcript.removesuffix('.jsonl')}/subagents/agent-{agent}.meta.json"
            with open(path, "rb") as file:
                return str(json.loads(file.read(MIB))["description"] or "")
        with open(transcript, "rb") as file:
            return str(json.loads(file.readline(MIB))["payload"]["agent_nickname"] or "")
    return ""
