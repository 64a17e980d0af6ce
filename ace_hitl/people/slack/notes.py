"""The messages that are no cards: sessions, reports, remarks, offers and private replies."""

from ace_hitl.model.endings import receipt
from ace_hitl.model.masking import masked
from ace_hitl.model.receipts import SAVED_REACH
from ace_hitl.model.sessions import Report, Session
from ace_hitl.model.text import one_line
from ace_hitl.model.times import iso
from ace_hitl.model.values import Changes, Effect
from ace_hitl.people.slack import blocks, payloads
from ace_hitl.people.slack.blocks import Block, Message, code, line, name, ours, quote, rich, span
from ace_hitl.people.slack.card_content import CHANGES_ROOM, spell_changes
from ace_hitl.people.slack.markup import escaped, pieces
from ace_hitl.people.slack.payloads import ActionPayload

TEXT_ROOM, RULE_ROOM = 8000, 3000
_MOST_PARTS = 5  # As often as a response URL works.
_LEVELS = {"success": "✅ Success", "warning": "⚠️ Warning", "error": "❌ Error"}
_STATES = {
    "running": "▶️ Resumed",
    "paused": "⏸️ Paused",
    "stopped": "⏹️ Stopped",
    "cleared": "⏹️ Cleared",
    "crashed": "❌ Crashed",
    "failed": "❌ Failed to start",
    "removed": "⏹️ Ended",
}


def _note(gist: str, heading: Block, text: str | None = None) -> Message:
    quoted = [quote(span(masked(text), TEXT_ROOM))] if text else []
    return Message(gist, [rich(heading, *quoted)])


def opening(
    session: Session, workspace: str, prompt: str | None, bot: str, owner: str | None
) -> Message:
    """Slack notifies only a thread's followers. A mention makes its `owner` one."""
    parts: list[Block | str] = ["🧵 Session ", name(session.id), f" in {workspace}"]
    parts += [" on ", name(session.branch)] if session.branch else []
    if managed := session.managed:
        parts += [": ", name(managed.agent), ", started by ", name(session.user)]
        parts += [" in place of ", name(managed.replaces)] if managed.replaces else []
    gist, note = _note(f"Session {session.id} in {workspace}", line(*parts), prompt)
    lead = f"<@{owner}>, in" if owner else "In"
    hint = ours(f"{lead} this thread, mention <@{bot}> to answer or steer it.")
    return Message(gist, [*note, hint])


def change(session_id: str, state: str, detail: str | None) -> Message:
    heading = line(span(_STATES[state], 50, "bold"), ": session ", name(session_id))
    return _note(f"Session {session_id}: {state}", heading, detail)


def said(sender: str, verb: str, text: str) -> Message:
    return _note(f"{sender}: {masked(text)[:500]}", line(name(sender), f" {verb}"), text)


def report(sent: Report, workspace: str) -> Message:
    level = _LEVELS.get(sent.level, "💬 Info")
    branch = name(sent.branch) if sent.branch else ""
    where = (" from ", name(sent.sender), f" in {workspace}", " on " * bool(branch), branch)
    gist = f"{level}: {masked(sent.text)[:500]}"
    return _note(gist, line(span(level, 50, "bold"), *where), sent.text)


def stall(session: Session) -> Message:
    since = f" has been silent since {iso(session.last_seen_at)}."
    heading = line(span("⏰ Stalled", 50, "bold"), ": session ", name(session.id), since)
    return _note(f"Session {session.id} has stalled", heading, session.message)


def gone_local(session_id: str, before: str) -> Message:
    words = f" is now local, and was {before}. Its questions and reports no longer come here."
    return _note(f"Session {session_id} is now local", line("Session ", name(session_id), words))


def unshown(event_id: str, cause: str) -> Message:
    """Of the plainest kind of block, as Slack has just refused the card's."""
    words = f"⚠️ A question is waiting, but Slack refuses its card ({cause})."
    way_out = f"Answer it on the page, or see `ace-hitl show {escaped(event_id)}`."
    return Message(words, [ours(f"{words} {way_out}")])


def outdated(event_id: str, cause: str, *, is_open: bool) -> Message:
    """In place of a card, and as plain as `unshown`."""
    state = "has changed" if is_open else "is settled"
    words = f"This question {state}, and Slack refuses to update its card ({cause})."
    return Message(words, [ours(f"{words} See `ace-hitl show {escaped(event_id)}`.")])


def escalation(event_id: str, effect: Effect) -> Message:
    result = span(one_line(masked(receipt(effect))), 300, "code")
    advice = f". It will not run again. For its output: ace-hitl show {event_id}"
    heading = line("❌ The effect of ", name(event_id), " needs a person: ", result, advice)
    return _note(f"The effect of {event_id} needs a person", heading)


def renewal(event_id: str) -> Message:
    words = " has changed. Read it again before you answer."
    return _note(event_id + words, line(name(event_id), words))


def changed(changes: Changes, typed: str, payload: ActionPayload) -> Message:
    """For the person whose approval was refused."""
    words = " is no longer as it was asked, so your answer was refused. It is still pending."
    parts = [line("⚠️ ", name(payload.event_id), words), code(spell_changes(changes), CHANGES_ROOM)]
    parts += [line("You wrote:"), quote(span(typed, TEXT_ROOM))] if typed else []
    review = blocks.button(payloads.REVIEW_LABEL, payloads.ANSWER, payload.spelled())
    return Message(payload.event_id + words, [rich(*parts), blocks.actions([review])])


def offer(rule: str, payload: ActionPayload) -> Message:
    buttons = [
        blocks.button("Save the rule", payloads.SAVE, payload.spelled()),
        blocks.button("Not now", payloads.DECLINE, payload.spelled()),
    ]
    words = f"Allow this from now on, {SAVED_REACH}, without asking?"
    return Message(words, [rich(line(words), code(rule, RULE_ROOM)), blocks.actions(buttons)])


def offer_ended(person: str, saved: str | None) -> Message:
    if saved:
        return _note("A rule was saved", line("✅ ", name(person), " saved a rule."), saved)
    return _note("No rule was saved", line(name(person), " saved no rule."))


def reply(text: str, fixed: str | None = None) -> list[Message]:
    """Ours, though it may quote others. Whatever does not fit is said to be left out."""
    text, fixed = masked(text), fixed and masked(fixed)
    heads, left = pieces(text, TEXT_ROOM // 2, _MOST_PARTS)
    rows, more = pieces(fixed or "", TEXT_ROOM, min(_MOST_PARTS, _MOST_PARTS + 1 - len(heads)))
    parts = [[line(span(head, TEXT_ROOM))] for head in heads or ["Done."] * (not rows)]
    for number, row in enumerate(rows):
        if number or not parts:
            parts.append([])
        parts[-1].append(code(row, TEXT_ROOM))
    if left + more:
        parts[-1].append(line(f"… {left + more:,} more characters do not fit in Slack."))
    return [Message(text or "Reply", [rich(*paragraphs)]) for paragraphs in parts]
