"""Hands a session its news, as context or as the reason to go on."""

import re
from collections.abc import Callable

from ace_hitl.agents import wording
from ace_hitl.agents.hooks.call import END, PROMPT, REST, START, STOP, TOOL, Call
from ace_hitl.agents.hooks.door import hitl_for, prompt_key
from ace_hitl.api.sessions.hosted import HostedSession
from ace_hitl.model.news import News
from ace_hitl.model.text import storable

_REPLY_LENGTH = 100_000
Send = Callable[[object], None]


def deliver(call: Call, send: Send) -> None:
    session = HostedSession(hitl_for(call))
    if call.moment == END:
        session.end()
    elif call.moment == REST or call.is_subagent or _follows_our_tool(call):
        session.pass_on(over=_closed_prompts(call), idle=call.ends_idle)
    elif call.moment == STOP:
        _stop(call, session, send)
    elif call.moment in (START, PROMPT, TOOL):
        _add_context(call, session, send)


def _closed_prompts(call: Call) -> str | None:
    """How their keys begin."""
    if call.moment == TOOL:
        return prompt_key(call)
    return "" if call.event == "Interrupt" or _has_no_prompt_open(call) else None


def _follows_our_tool(call: Call) -> bool:
    """Our tools pass news on themselves, and one that is pending may be waiting for just that."""
    return call.moment == TOOL and bool(re.match(r"mcp_+ace.hitl_", call.text("tool_name")))


def _has_no_prompt_open(call: Call) -> bool:
    return call.moment == STOP and not call.fields.get("background_tasks")


def _add_context(call: Call, session: HostedSession, send: Send) -> None:
    starts = call.moment == START
    left = wording.left_open(session.left_open(restarted=not call.is_compaction)) if starts else ""

    def say(news: News) -> None:
        is_told = not news.empty or (news.paused and call.moment != TOOL)
        if left or is_told:
            context = wording.context(news, left)
            send(
                {"hookSpecificOutput": {"hookEventName": call.event, "additionalContext": context}}
            )

    session.pass_on(
        over=_closed_prompts(call),
        idle=call.ends_idle,
        recovered=starts and not (left or call.is_compaction),
        room=wording.ROOM - len(left.encode()),
        deliver=say,
    )


def _stop(call: Call, session: HostedSession, send: Send) -> None:
    """It blocks only with what it has just taken, so it cannot loop. A host's `stop_hook_active`
    is no guide: it is also set after a wake, and Gemini CLI drops it after a tool call."""
    said = call.text("last_assistant_message") or call.text("prompt_response")

    def block(news: News) -> None:
        if not news.empty:
            decision = "deny" if call.host == "gemini" else "block"
            send({"decision": decision, "reason": wording.context(news)})

    reply = storable(said[:_REPLY_LENGTH])
    session.end_turn(reply, over=_closed_prompts(call), room=wording.ROOM, deliver=block)
