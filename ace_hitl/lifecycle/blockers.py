"""A worker's question for a person: an ordinary event, so that every face can answer it.

Its answer is copied into the thread by the answerer, and failing that by whoever looks next. The
copy's id follows from the question's, so it is made once. A person's reply in the thread answers
the question first, and is then itself the copy.
"""

from contextlib import suppress

from ace_hitl.lifecycle import asking
from ace_hitl.lifecycle.core import Change, Lifecycle
from ace_hitl.lifecycle.judging import require_approver
from ace_hitl.lifecycle.posting import drafted, posted_by
from ace_hitl.model.answers import whole_answer
from ace_hitl.model.errors import (
    BrokenFileError,
    ConflictError,
    HitlError,
    NoAccessError,
    NotFoundError,
    NotPermittedError,
)
from ace_hitl.model.mail import Content, Cursor, Post, gist
from ace_hitl.model.phrases import is_refusal
from ace_hitl.model.questions import checked
from ace_hitl.model.record import Call
from ace_hitl.model.text import one_line, trimmed
from ace_hitl.model.threads import DECLINED_PAYLOAD, is_person
from ace_hitl.model.values import HUMAN, Event, Question

_SUMMARY_LENGTH = 200
_NO_QUESTION = "none"


def ask(lifecycle: Lifecycle, call: Call, thread: Event, post: Post) -> str:
    files = [
        f"- Artifact ({item.kind}): `{item.absolute_path or item.path}`" for item in post.artifacts
    ]
    origin = f"{post.sender} is blocked in thread {thread.id}: {one_line(thread.title)}"
    question = Question(
        title=gist(post) or thread.title,
        kind="clarification",
        questions=(gist(post),),
        context="\n\n".join(filter(None, (origin, post.body, post.payload_json, "\n".join(files)))),
        priority=thread.priority,
        thread_id=thread.id,
    )
    own = call.part("question")._replace(session=call.session or post.sender)
    return asking.create(lifecycle, own, checked(question)).id


def require_answerer(lifecycle: Lifecycle, call: Call, question_id: str) -> None:
    """An answer in the thread takes the place of the person's, so it needs the same right."""
    if call.role == "agent":
        raise NotPermittedError(
            f"This thread waits for a person to answer HITL event '{question_id}', and an agent's "
            "token cannot answer in their place. To write to it meanwhile: --kind progress",
            code="agent_token",
        )
    if lifecycle.rules.approvers:
        question = lifecycle.read(question_id).stored
        require_approver(question, call.user, *lifecycle.rules.aliases)


def shown_mark(call: Call, thread: Event, reader: str | None, through: int) -> Cursor | None:
    """The cursor to move if the messages `through` that number show a person the open question."""
    state = thread.thread
    if state and state.question_id and through >= state.asked and is_person(reader or HUMAN):
        return Cursor(thread.id, _shown_to(call), state.asked)
    return None


def _shown_to(call: Call) -> str:
    return f"shown to {call.user}"


def require_seen(lifecycle: Lifecycle, call: Call, thread: Event, meant: str | None) -> None:
    """The worker may have asked something else while the person typed.

    `meant` is the id of the question that they saw, or "none". A reply that names neither is taken
    for the open question only if this person has been shown it.
    """
    if not (state := thread.thread) or meant == (state.question_id or _NO_QUESTION):
        return
    mailbox = lifecycle.store.mailbox(thread.id)
    if meant is None and (not state.question_id or mailbox.cursor(_shown_to(call)) >= state.asked):
        return
    if not state.question_id:
        raise ConflictError(
            f"Thread '{thread.id}' no longer asks the question that this was written for, so "
            "nothing was sent. Read the thread, and send it again if it still holds.",
            code="question_changed",
        )
    asked = mailbox.get(state.asked)
    raise ConflictError(
        f"Nothing was sent, as thread '{thread.id}' has a question that you may not have seen: "
        f"{one_line(gist(asked)) if asked else state.question_id}\n"
        f"To answer it: ace-hitl answer {state.question_id}",
        code="question_changed",
    )


def note_refusal(
    lifecycle: Lifecycle, call: Call, thread_id: str, content: Content, reason: str
) -> None:
    """Outside the thread's lock, since a database undoes all that was done under it."""
    state = lifecycle.get(call, thread_id).thread
    if state and state.question_id:
        with lifecycle.changing(call, state.question_id) as asked:
            asked.note("answer_refused", answer=content.summary or content.body, reason=reason)
            asked.commit()


def answer_with(lifecycle: Lifecycle, call: Call, question_id: str, post: Post) -> Post:
    """Needs the thread's lock. Gives the post, marked if it does not say to go on."""
    from ace_hitl.lifecycle.answering import Reply, update

    words = [text for text in (post.summary, trimmed(post.body)) if text]
    is_no = post.payload_json == DECLINED_PAYLOAD or any(map(is_refusal, words))
    if len(words) == 2 and words[1].startswith(words[0]):
        del words[0]
    files = (item.absolute_path or item.path for item in post.artifacts)
    text = "\n\n".join(filter(None, (*words, post.payload_json, *files)))
    reply = Reply(text, choices=("reject",) if is_no and not is_refusal(text) else ())
    # A question whose file is broken or gone must not keep the worker from its answer.
    with suppress(NotFoundError, BrokenFileError):
        update(lifecycle, call, question_id, reply=reply._replace(in_thread=True))
        is_no = _collected(lifecycle, call, question_id).declined
    return post._replace(payload_json=post.payload_json or (DECLINED_PAYLOAD if is_no else None))


def catch_up(lifecycle: Lifecycle, call: Call, change: Change) -> None:
    state = change.event.thread
    if state and state.question_id:
        with suppress(NotFoundError, BrokenFileError):
            _copy_answer(lifecycle, call, change, lifecycle.get(call, state.question_id))


def relay(lifecycle: Lifecycle, call: Call, question: Event) -> None:
    with lifecycle.changing(call, str(question.thread_id)) as change:
        _copy_answer(lifecycle, call, change, question)


def current(lifecycle: Lifecycle, call: Call, event: Event) -> Event:
    """The thread, with any answer that a person has given since. They may be mid-edit."""
    if event.thread and event.thread.question_id:
        with suppress(NotFoundError, NoAccessError, BrokenFileError):
            if not (question := lifecycle.get(call, event.thread.question_id)).open:
                relay(lifecycle, call, question)
                return lifecycle.get(call, event.id)
    return event


def _collected(lifecycle: Lifecycle, call: Call, question_id: str) -> Event:
    """Before the post, so that no amend can replace what the worker is about to read."""
    with lifecycle.changing(call, question_id) as asked:
        asked.record = asked.record._replace(collected=asked.record.collected or call.stamp())
        return asked.commit()


def _copying(lifecycle: Lifecycle, call: Call, question_id: str) -> Call:
    record = lifecycle.store.record(question_id)
    if record and record.answer and record.answer.in_thread and record.answer.stamp.operation:
        return call._replace(operation=record.answer.stamp.operation)
    return call._replace(operation=f"{question_id}/answer")


def _copy_answer(lifecycle: Lifecycle, call: Call, change: Change, question: Event) -> None:
    thread, state = change.event, change.event.thread
    if question.open or not (state and thread.open):
        return
    if posted_by(lifecycle, own := _copying(lifecycle, call, question.id), thread.id):
        return
    if question.answer:
        question = _collected(lifecycle, call, question.id)
        text, verdict = whole_answer(question), DECLINED_PAYLOAD if question.declined else None
        kind, content = "answer", Content(one_line(text)[:_SUMMARY_LENGTH], text, verdict)
    else:
        why = question.given_reason
        text = f"Your question was cancelled: {why}" if why else "Your question was cancelled."
        kind, content = "control", Content(text, payload_json=DECLINED_PAYLOAD)
    after = state._replace(question_id=None) if state.question_id == question.id else state
    post = drafted(own, HUMAN, state.assigned_to, kind, content)
    # The caller may be any reader of the thread.
    change.post(post._replace(thread=after, author=question.answered_by or question.cancelled_by))
    change.commit()


def withdraw(lifecycle: Lifecycle, call: Call, question_id: str, post: Post) -> None:
    """A person's answer that came in the same moment still goes to the thread."""
    from ace_hitl.lifecycle.answering import cancel

    reason = f"{post.sender} answered it in its thread"
    if post.kind == "question":
        reason = f"{post.sender} asked another question in its place"
    elif post.thread and post.kind != "answer":
        reason = f"its thread is now {post.thread.status.replace('_', ' ')}"
    with suppress(ConflictError, NotFoundError, BrokenFileError):
        cancel(lifecycle, call.by_system(), question_id, reason)


def withdraw_if_stray(lifecycle: Lifecycle, call: Call, question: Event) -> bool:
    """A question is made before its thread's step and withdrawn after one, so a crash can leave
    it open with nobody waiting for it. True if it was such a one."""
    from ace_hitl.lifecycle.answering import cancel

    def is_stray(thread: Event) -> bool:
        return thread.thread is not None and thread.thread.question_id != question.id

    with suppress(HitlError):
        if is_stray(lifecycle.get(call, str(question.thread_id))):
            # Only under the lock is the step that asks it sure to be over.
            with lifecycle.changing(call, str(question.thread_id)) as change:
                if is_stray(change.event):
                    cancel(lifecycle, call.by_system(), question.id, "its thread no longer asks it")
                    return True
    return False
