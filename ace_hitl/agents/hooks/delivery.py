"""Delivers a session's news, as added context or as the reason not to stop."""

import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from ace_hitl.agents import wording
from ace_hitl.agents.hooks.call import END, FAIL, INTERRUPT, PROMPT, START, STOP, TOOL, Call
from ace_hitl.agents.hooks.decisions import hook_output
from ace_hitl.agents.hooks.session import agent_key, hitl_for, prompt_key
from ace_hitl.api.agents import hook_session
from ace_hitl.api.hitl import Hitl
from ace_hitl.model.news import News
from ace_hitl.model.text import one_line, storable

if TYPE_CHECKING:
    from ace_hitl.api.agents import HookSession

_REPLY_LENGTH = 100_000
# The first Claude Code that is known to take context at a stop. An older one would drop the news.
_CONTEXT_AT_STOP = (2, 1, 240)
Send = Callable[[object], None]


def deliver(call: Call, send: Send) -> None:
    hitl = hitl_for(call)
    session = hook_session(hitl)
    if call.stage == END:
        session.end()
    elif call.stage == INTERRUPT or call.is_subagent or _follows_our_tool(call):
        session.mid_turn(over=_closed_prompts(call), idle=call.ends_idle)
    elif call.stage == FAIL:
        _fail(call, hitl)
    elif call.stage == STOP:
        _stop(call, session, send)
    elif call.stage in (START, PROMPT, TOOL):
        _add_context(call, session, send)


def _closed_prompts(call: Call) -> str | None:
    """The key prefix of the approval prompts that this call shows to be over."""
    if call.stage == TOOL:
        # Only Claude Code runs a tool while our question about it is open.
        return prompt_key(call) if call.host == "claude" else None
    if call.stage not in (STOP, FAIL, INTERRUPT):
        return None
    has_no_subagent = call.fields.get("background_tasks") == [] and not call.is_subagent
    return "" if has_no_subagent else agent_key(call)


def _follows_our_tool(call: Call) -> bool:
    """Our tools pass news on themselves, and one that is pending may be waiting for just that."""
    return call.stage == TOOL and call.is_our_tool


def _add_context(call: Call, session: "HookSession", send: Send) -> None:
    starts = call.stage == START
    left = wording.left_open(session.left_open(restarted=not call.is_compaction)) if starts else ""

    def say(news: News) -> None:
        has_news = not news.empty or (news.paused and call.stage != TOOL)
        if left or has_news:
            send(hook_output(call, additionalContext=wording.context(news, left)))

    session.mid_turn(
        over=_closed_prompts(call),
        idle=call.ends_idle,
        recovered=starts and not (left or call.is_compaction),
        room=wording.ROOM - len(left.encode()),
        deliver=say,
    )


def _fail(call: Call, hitl: Hitl) -> None:
    """The host's error is no reply. An idle session never counts as stalled, so it is reported."""
    cause = call.text("last_assistant_message") or call.text("error") or "no reason was given"
    cause = one_line(storable(cause))[:500]
    said = f"An error ended its turn, and it waits for a message: {cause}"
    try:
        hitl.sessions.report(said, level="warning")
    finally:  # Last, as a report marks the session as working.
        hook_session(hitl).mid_turn(over=_closed_prompts(call), idle=True)


def _takes_context_at_stop(call: Call) -> bool:
    """Preferred, since Claude Code shows a blocked stop as a hook's error."""
    found = re.match(r"claude-code_(\d+)-(\d+)-(\d+)", os.environ.get("AI_AGENT", ""))
    version = tuple(map(int, found.groups())) if found else ()
    return call.host == "claude" and version >= _CONTEXT_AT_STOP


def _stop(call: Call, session: "HookSession", send: Send) -> None:
    """It blocks only with what it has just taken, so it cannot loop. A host's `stop_hook_active`
    is no guide: it is also set after a wake, and Gemini CLI drops it after a tool call."""
    said = call.text("last_assistant_message") or call.text("prompt_response")

    def block(news: News) -> None:
        if news.empty:
            return
        if _takes_context_at_stop(call):
            send(hook_output(call, additionalContext=wording.context(news)))
        else:
            decision = "deny" if call.host == "gemini" else "block"
            send({"decision": decision, "reason": wording.context(news)})

    reply = storable(said[:_REPLY_LENGTH])
    session.end_turn(reply, over=_closed_prompts(call), room=wording.ROOM, deliver=block)
