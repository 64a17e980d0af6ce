"""Words a session's news for a model. It states facts, since a host may mistake a hook's
instructions for a prompt injection.

Others' text is indented, so that it cannot pose as ours.
"""

import shlex

from ace_hitl.model import describe
from ace_hitl.model.answers import note_in, whole_answer
from ace_hitl.model.endings import receipt
from ace_hitl.model.news import News
from ace_hitl.model.record import PROMPT_KEY
from ace_hitl.model.sessions import PAUSED, Recovery
from ace_hitl.model.text import one_line, visible
from ace_hitl.model.threads import ThreadMessage
from ace_hitl.model.values import MASKED_NOTICE, Event, Message

ROOM = 8000
"""In bytes. Claude Code swaps over 10,000 characters for a file, and Codex cuts at 10,000 bytes."""
_LIMIT = 9500
_LISTED = 8
_HEAD = "From ace-hitl, through which the operator of this session answers and steers it:"
_READY = (
    "Question {0} has an answer. The ace-hitl tool `wait` with that id gives it, as does the call "
    "that asked, or the command: ace-hitl wait {0}"
)
_RESUMED = "A person paused this session, and has now resumed it. Go on with your work."
_SENT = {"task": "queued a task for this session", "nudge": "notes"}


def context(news: News, left: str = "") -> str:
    first = [_HEAD, left, PAUSED if news.paused else ""]
    first.append("This session was paused, and is now resumed." * (news.change == "resumed"))
    last = [
        "The last message of this turn goes back to the operator as the reply."
        * bool(news.messages),
        f"{news.more} more will follow." * bool(news.more),
    ]
    # Several items always fit the room, so only a single one can need cutting.
    room = _LIMIT - len("".join((*first, *last)).encode()) - 600
    items = [
        *(_ending(event, room) for event in news.events),
        *(_READY.format(event_id) for event_id in news.ready),
        *(_remark(remark, room) for remark in news.remarks),
        *(_message(message, news.session, room) for message in news.messages),
    ]
    return "\n\n".join(filter(None, (*first, *items, *last)))


def prompt(news: News, notes: list[str]) -> str:
    """A managed agent's next turn, or "" if nothing is worth one. Instructions go as they were
    typed, since here we are its user. A nudge is stale: the turn that was silent has ended."""
    rest = news._replace(messages=(), paused=False, change=None)
    instructions = [
        f"{message.sender} {_SENT['task']}:\n{quoted(text_of(message))}"
        if message.kind == "task"
        else text_of(message)
        for message in news.messages
        if message.kind != "nudge"
    ]
    resumed = _RESUMED * (news.change == "resumed")
    return "\n\n".join(
        filter(None, (resumed, *notes, "" if rest.empty else context(rest), *instructions))
    )


def text_of(message: Message) -> str:
    return f"{message.text}\n\n{MASKED_NOTICE}" if message.masked else message.text


def quoted(text: str) -> str:
    return describe.indented(visible(text))


def _cut(text: str, room: int, whole: str) -> str:
    data = quoted(text).encode()
    cut = f"\n[Cut here. The whole of it: {whole}]" * (len(data) > room)
    return data[:room].decode(errors="ignore") + cut


def named(event: Event) -> str:
    return f'{event.id} ("{visible(one_line(event.title))[:100]}")'


def _message(message: Message, session: str, room: int) -> str:
    text = _cut(text_of(message), room, f"ace-hitl session show {shlex.quote(session)}")
    return f"{message.sender} {_SENT.get(message.kind, 'wrote to this session')}:\n{text}"


def _remark(remark: ThreadMessage, room: int) -> str:
    said = "\n".join(dict.fromkeys(filter(None, (remark.summary, remark.body))))
    return (
        f"Question {remark.thread_id} has no answer yet. {remark.from_agent} asks back:\n"
        f"{_cut(said, room, f'ace-hitl show {remark.thread_id}')}\n"
        f"To reply: ace-hitl thread reply {remark.thread_id} --from asker --body TEXT"
    )


def _ending(event: Event, room: int) -> str:
    whole, question = f"ace-hitl wait {event.id}", f"Question {named(event)}"
    if not event.answer:
        reason = _cut(event.cancel_reason or "", room, whole)
        return f"{question} was cancelled, so do not proceed. The reason:\n{reason}"
    if event.problem:
        problem = _cut(event.problem, room, whole)
        return f"{question} was answered, but do not proceed:\n{problem}"
    if event.request and (event.request.key or "").startswith(PROMPT_KEY):
        note = _cut(note_in(event), room, whole)
        return f"The tool call that was just allowed, {named(event)}, came with a note:\n{note}"
    verdict = {"approved": "approved", "rejected": "rejected"}.get(event.outcome or "", "answered")
    if event.declined and not event.choices:
        verdict = "declined"
    elif event.declined and verdict != "rejected":
        verdict = f"declined ({event.outcome})"
    lines = [
        f"{question} was {verdict} by {event.answered_by or 'a person'}. The answer:",
        _cut(whole_answer(event), room, whole),
        _next_step(event),
    ]
    return "\n".join(filter(None, lines))


def _next_step(event: Event) -> str:
    effect, wait = event.effect, f"ace-hitl wait {event.id}"
    if effect and effect.state == "due":
        return f"Its declared command has not run yet. This runs it: {wait}"
    if effect and effect.state != "skipped":
        state = one_line(visible(receipt(effect)))[:200]
        return f"Its declared command: {state}. It will not run again. Any output: {wait}"
    if event.declined:
        return ""
    if event.secret_expired:
        return "Its secret expired before it was taken. Do not proceed: ask again."
    if event.took_secret:
        return f"The secret is not shown here. This prints it, once: ace-hitl consume {event.id}"
    if event.is_proposal:
        return f"The change is not applied yet. This applies it: ace-hitl apply {event.id}"
    return ""


def left_open(found: Recovery) -> str:
    """Answers and mail are not in it, as they come as news."""
    steps = ", ".join(f"{step.label} ({step.status})" for step in found.session.progress)
    lines = [
        f"Question {named(event)} is still open. This waits for it: ace-hitl wait {event.id}"
        for event in found.questions
    ]
    lines += [f"This session holds a thread: ace-hitl thread show {ref}" for ref in found.threads]
    lines += [
        f"An earlier session left a question or a message in this worktree. If this one goes on "
        f"with its work, this takes it over: ace-hitl session recover {shlex.quote(other)}"
        for other in found.others
    ]
    if len(lines) > _LISTED:
        lines[_LISTED:] = [f"{len(lines) - _LISTED} more: ace-hitl session recover"]
    if steps:
        lines.append(f"Its last progress: {visible(one_line(steps))[:500]}")
    if found.checkpoint:
        label = visible(one_line(found.checkpoint.label or found.checkpoint.id))[:100]
        lines.append(f"Its last checkpoint: {label}")
    return "\n".join(lines)
