"""`Hitl`: what every face and every Python user calls.

Each method imports its feature when called, because a command pays for all that is imported.
"""

import builtins
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Self

from ace_hitl.model.folders import ALL, NEXT
from ace_hitl.model.ids import hex_of
from ace_hitl.model.plain import several
from ace_hitl.model.times import DEFAULT_POLL_S, DEFAULT_WAIT_S, positive_or
from ace_hitl.model.values import (
    Action,
    Choice,
    Clipboard,
    Duty,
    Effect,
    Event,
    Input,
    LogEntry,
    Message,
    Question,
    Ref,
    Request,
    Resumption,
    Summary,
)
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.api.notifications import Notifications
    from ace_hitl.api.policy import Policy
    from ace_hitl.api.sessions import Sessions
    from ace_hitl.api.threads import Threads
    from ace_hitl.api.trust import Trust
    from ace_hitl.events.reading import SettledCap
    from ace_hitl.events.waiting import OnMessages
    from ace_hitl.model.proposals import Applied, ApplyState
    from ace_hitl.model.statistics import WaitingTimes
    from ace_hitl.model.upkeep import (
        AgentSetup,
        Archival,
        Connection,
        Finding,
        HookStatus,
        Pruned,
        SetupStep,
    )
    from ace_hitl.model.verdicts import Verdict


class Hitl:
    """The events of the repository around `directory` (default: the current one).

    A `ref` is an event's id, a unique ending of it, or its request id. A `scope` is `current` or
    `all`. Failures raise subclasses of `HitlError`. `face` and `session` are recorded with each
    step. `on_warning` gets faults that stop nothing, such as a broken file in a listing; by
    default they go to the logger `ace_hitl`. `on_progress` is told of long work: what it is, how
    much is done and how much there is.
    """

    _cap: "SettledCap | None" = None
    """A server sets this for one request."""

    def __init__(
        self,
        directory: "str | os.PathLike[str] | None" = None,
        *,
        face: str = "api",
        session: str | None = None,
        on_warning: Callable[[str], None] | None = None,
        on_progress: Callable[[str, int, int], None] | None = None,
    ):
        self._workspace = Workspace.local(directory, face, session, on_warning, on_progress)
        # Gemini CLI names its session only to hooks.
        if os.environ.get("GEMINI_CLI") and not self._workspace.caller.session:
            from ace_hitl.sessions.lookup import with_hosting_session

            self._workspace = with_hosting_session(self._workspace)

    @classmethod
    def _of(cls, workspace: Workspace) -> Self:
        hitl = cls.__new__(cls)
        hitl._workspace = workspace
        return hitl

    @property
    def worktree(self) -> str:
        return self._workspace.checkout.top

    @property
    def place(self) -> str:
        """This worktree, as its events name it: with a server, `MACHINE:PATH`."""
        return self._workspace.place

    @property
    def branch(self) -> str | None:
        return self._workspace.branch

    @property
    def server_url(self) -> str | None:
        """The server that `ACE_HITL_URL` names."""
        return self._workspace.server_url

    @verb("may_answer", "agent")
    def may_answer(self) -> bool:
        """False with an agent's token."""
        return self._workspace.caller.role != "agent"

    def _user_name(self) -> str:
        """The name that the caller's steps carry. With a server, this asks it."""
        from ace_hitl.workspace.introduction import user_name

        return user_name(self._workspace)

    def _repeating(self, operation: str | None) -> AbstractContextManager[None]:
        """Within the block, a call that reached the server before changes nothing more."""
        return self._workspace.repeating(operation)

    def retrying_for(self, seconds: float) -> AbstractContextManager[None]:
        """In place of `ACE_HITL_RETRY_FOR`, for this thread's calls within the block."""
        return self._workspace.retrying_for(seconds)

    @property
    def default_scope(self) -> str:
        """`current` in a linked worktree, else `all`."""
        return self._workspace.stores.default_scope

    @property
    def public_url(self) -> str | None:
        """Where a phone reaches the web inbox, by the settings."""
        return self._workspace.settings.public_url

    @property
    def threads(self) -> "Threads":
        from ace_hitl.api.threads import Threads

        return Threads(self._workspace)

    @property
    def sessions(self) -> "Sessions":
        from ace_hitl.api.sessions import Sessions

        return Sessions(self._workspace)

    @property
    def policy(self) -> "Policy":
        from ace_hitl.api.policy import Policy

        return Policy(self._workspace)

    @property
    def trust(self) -> "Trust":
        from ace_hitl.api.trust import Trust

        return Trust(self._workspace)

    @property
    def notifications(self) -> "Notifications":
        from ace_hitl.api.notifications import Notifications

        return Notifications(self._workspace)

    # Asking

    def create(
        self,
        title: str,
        *,
        kind: str | None = None,
        questions: Iterable[str] = (),
        tags: Iterable[str] = (),
        assignment: str | None = None,
        step: str | None = None,
        step_name: str | None = None,
        resume: str | None = None,
        folder: str = NEXT,
        priority: str = "normal",
    ) -> Event:
        """Make an event that takes a free-text answer, with no provider."""
        from ace_hitl.events import asking

        asked = Question(title, kind or "", several(questions), tags=several(tags))
        asked = asked._replace(resume_instructions=resume, priority=priority)
        return asking.create(self._workspace, asked, folder, assignment, step, step_name)

    def ask(
        self,
        question: str,
        *,
        title: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        choices: Iterable[Choice | str] = (),
        confirm: bool = False,
        body: str | None = None,
        effect: Effect | None = None,
        pins: "Iterable[str | os.PathLike[str]]" = (),
        key: str | None = None,
        provider: str | None = None,
        work: str | None = None,
        attempt: str | None = None,
        project: str = "ace",
        harness: str = "lab-admin",
        plan: str = "ace-hitl ask",
        recommend: str | None = None,
        multiple: bool = False,
        inputs: Iterable[Input] = (),
        secret: bool = False,
        clipboard: Clipboard | None = None,
        attachments: "Iterable[str | os.PathLike[str]]" = (),
        priority: str = "normal",
        expires: float | None = None,
        needs_pane: bool = True,
        approvers: Iterable[str] = (),
    ) -> Event:
        """Make an event and its request, through a provider. This does not wait.

        Without `needs_pane`, a provider that finds no pane gives way to `auto`. With `approvers`,
        only those may answer.
        """
        from ace_hitl.events import asking

        asked = Question(
            title=title or question,
            kind=kind or "",
            questions=(question,),
            tags=several(tags),
            context=body,
            choices=tuple(c if isinstance(c, Choice) else Choice(c) for c in several(choices)),
            effect=effect,
            multiple=multiple,
            inputs=tuple(inputs),
            secret=secret,
            clipboard=clipboard,
            priority=priority,
            approvers=several(approvers),
        )
        request = Request(provider or "", Ref(), key, work, attempt, project, harness, plan)
        asked = asking.drafted(self._workspace, asked, confirm, recommend, pins, expires)
        return asking.ask(self._workspace, asked, request, attachments, needs_pane)

    def wait(
        self,
        ref: str,
        *,
        timeout: float | None = None,
        poll_every: float | None = None,
        scope: str | None = None,
        provider: str | None = None,
        first: bool = False,
        any_answer: bool = False,
        on_messages: "OnMessages | None" = None,
        abandoned: Callable[[], bool] | None = None,
    ) -> Event:
        """Block until the event is answered and any effect has ended; four hours by default.

        Returns only if not declined. Otherwise it raises NoAnswerError, EventCancelledError,
        DeclinedError or EscalatedError, each with the event as `.event`. `provider` only labels
        the waiter, such as `codex`. With `first`, a choice that another of the requester's waits
        has been given is a ConflictError, so that two askers with one key do not both act.
        `on_messages` is given what a person has written to the asker, who is then not kept waiting:
        the NoAnswerError has the code `message`. Once `abandoned` returns true, the wait ends and
        collects nothing. With `any_answer`, a no in words or a choice such as cancel is returned
        like any other answer; a rejected choice or effect is still a DeclinedError.
        """
        from ace_hitl.events import waiting

        return waiting.wait(
            self._workspace,
            ref,
            scope,
            "first" if first else "read",
            any_answer,
            timeout=positive_or(timeout, DEFAULT_WAIT_S),
            poll_every=positive_or(poll_every, DEFAULT_POLL_S),
            provider=provider or os.environ.get("ACE_PROVIDER"),
            deliver=on_messages,
            abandoned=abandoned,
        )

    def consume(
        self,
        ref: str,
        *,
        timeout: float | None = None,
        scope: str | None = None,
        any_answer: bool = False,
        on_messages: "OnMessages | None" = None,
    ) -> Event:
        """Like `wait`, but only for the requester, only once, and by default without end.

        The event that it returns is the only one to have a secret in its `answer` and `values`.
        """
        from ace_hitl.events import waiting

        seconds = positive_or(timeout, math.inf)
        return waiting.wait(
            self._workspace, ref, scope, "take", any_answer, timeout=seconds, deliver=on_messages
        )

    def give_back(self, event: Event) -> None:
        """Undo the `consume` that returned `event`, if you could pass its secret on to nobody.

        The next `consume` gets it, in what is left of its ten minutes.
        """
        from ace_hitl.effects.requester_steps import give_back

        give_back(self._workspace, event)

    def authorize(
        self,
        action: Action,
        *,
        title: str | None = None,
        body: str | None = None,
        key: str | None = None,
        expires: float | None = None,
    ) -> "Verdict":
        """Where policy does not decide, this asks a person, and the verdict has the `event` to
        wait for. It needs no pane."""
        from ace_hitl.events.authorizing import authorize

        return authorize(self._workspace, action, title, body, key, expires)

    def propose(
        self,
        diff: str | bytes,
        *,
        risk: str = "low",
        title: str | None = None,
        body: str | None = None,
        key: str | None = None,
        expires: float | None = None,
        path: str | None = None,
    ) -> Event:
        """Ask for approval of a change. This does not wait, and needs no pane.

        Where policy decides, the event is answered from the start. With `path`, the diff is for
        that one file and may be loosely written, or be the whole text of a new file.
        """
        from ace_hitl.events.asking import Prompt
        from ace_hitl.proposals.proposing import propose

        return propose(self._workspace, diff, path, risk, Prompt(title, body, key, expires))

    def apply(self, ref: str, *, force: bool = False, scope: str | None = None) -> "Applied":
        """Apply an approved change: only for the requester, once, and wholly or not at all.

        It does not wait for an answer. `force` accepts files that have changed since the proposal,
        if the diff still applies to them.
        """
        from ace_hitl.proposals import applying

        return applying.apply(self._workspace, ref, scope, force, self.show)

    @verb("diff", "agent")
    def diff(self, ref: str, *, scope: str | None = None) -> str:
        """The patch that `apply` would use. A byte that is not UTF-8 is spelled as `\\xe9`."""
        from ace_hitl.proposals import reading

        return reading.diff(self._workspace, ref, scope)

    @verb("apply_state", "agent")
    def apply_state(self, ref: str, *, scope: str | None = None) -> "ApplyState":
        """`unfinished` is while an apply runs, and after one that was killed."""
        from ace_hitl.proposals import reading

        return reading.apply_state(self._workspace, ref, scope)

    # Answering

    @verb("answer", "agent")  # So that the lifecycle, which refuses an agent, logs the attempt.
    def answer(
        self,
        ref: str,
        text: str = "",
        *,
        choices: Iterable[str] = (),
        inputs: Mapping[str, object] | None = None,
        note: str = "",
        expect: str | None = None,
        accept_changes: str | None = None,
        outside_sandbox: bool = False,
        amend: bool = False,
        detach: bool = False,
        scope: str | None = None,
    ) -> Event:
        """The first answer wins. Returns after any effect that this caller runs has ended.

        A `note` is kept apart and decides nothing; beside `choices`, `text` is one too.
        `choices="reject"` declines any event. `expect` is the digest that was shown, and
        `accept_changes` that of the event's `changes`. `amend` replaces an answer that nothing has
        used. `detach` returns once the effect has started. With `outside_sandbox`, this caller runs
        an effect that would be left to a sandboxed asker.
        """
        from ace_hitl.events.settling import Reply, settle

        reply = Reply(text, expect, amend, several(choices), inputs or {}, note=note)
        reply = reply._replace(accept=accept_changes, outside_sandbox=outside_sandbox)
        return settle(*self._workspace.stores.locate(ref, scope), reply, detach=detach)

    @verb("update", "agent", writes=True)
    def update(
        self,
        ref: str,
        *,
        set: Mapping[str, object] | None = None,
        add: Mapping[str, object] | None = None,
        remove: Mapping[str, object] | None = None,
        answer: str | None = None,
        choices: Iterable[str] = (),
        inputs: Mapping[str, object] | None = None,
        note: str | None = None,
        expect: str | None = None,
        accept_changes: str | None = None,
        outside_sandbox: bool = False,
        amend: bool = False,
        move_to: str | None = None,
        scope: str | None = None,
    ) -> Event:
        """Edit the header, answer and move, in that order. If any is refused, none happens.

        This is the way of a command's arguments, so it refuses a secret; `answer` takes one.
        """
        from ace_hitl.events.settling import FieldEdits, Reply, update

        edits = FieldEdits(set or {}, add or {}, remove or {})
        reply = Reply(answer or "", expect, amend, several(choices), inputs or {}, note=note or "")
        reply = reply._replace(accept=accept_changes, outside_sandbox=outside_sandbox)
        return update(self._workspace, ref, scope, edits, reply, answer is not None, move_to)

    @verb("cancel", "agent")
    def cancel(self, ref: str, *, reason: str | None = None, scope: str | None = None) -> Event:
        from ace_hitl.events import settling

        return settling.cancel(self._workspace, ref, reason, scope)

    def edit(self, ref: str, *, amend: bool = False, scope: str | None = None) -> Event:
        """Open a copy of the event in `$VISUAL` or `$EDITOR`, and send its answer on exit."""
        from ace_hitl.events import editor

        return editor.edit(self._workspace, ref, amend, scope, self.answer, self.cancel)

    def resume(
        self, ref: str, *, scope: str | None = None, on_run: Callable[[str], None] | None = None
    ) -> Resumption:
        """Hand the answer to an agent that is not waiting, once. `on_run` gets each command."""
        from ace_hitl.events.resume import resume

        return resume(self._workspace, ref, scope, on_run or (lambda _: None))

    def _require_resuming(self) -> None:
        from ace_hitl.events.resume import require_own_files

        require_own_files(self._workspace)

    @verb("acknowledge", "operator")
    def acknowledge(self, ref: str, *, scope: str | None = None) -> str:
        """Take an escalated effect, a lost event or a stalled session out of `duty`, by id."""
        from ace_hitl.events import history

        return history.acknowledge(self._workspace, ref, scope)

    # Reading

    @verb("show", "agent")
    def show(self, ref: str, *, scope: str | None = None, with_changes: bool = True) -> Event:
        """`with_changes` runs git if the event is open and has an effect."""
        from ace_hitl.events import showing

        return showing.show(self._workspace, ref, scope, with_changes)

    @verb("content", "agent")
    def content(self, ref: str, *, scope: str | None = None) -> str:
        """The event's Markdown."""
        from ace_hitl.events import showing

        return showing.content(self._workspace, ref, scope)

    @verb("clipboard", "agent")
    def clipboard(self, ref: str, *, scope: str | None = None) -> str:
        """The value that the asker hands over; a sensitive one only while the event is open."""
        from ace_hitl.events import showing

        return showing.clipboard(self._workspace, ref, scope)

    @verb("attachment", "agent")
    def attachment(self, ref: str, name: str, *, scope: str | None = None) -> bytes:
        """By the name that the event lists, and only as it was attached."""
        from ace_hitl.events import showing

        return showing.attachment(self._workspace, ref, name, scope)

    def list(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        folder: str = NEXT,
        scope: str | None = None,
        priority: str | None = None,
        search: str | None = None,
    ) -> builtins.list[Event]:
        """Oldest first. Any one of `tags` matches; `folder` may be `all`. Each word of `search`
        must be in what was asked, in the command, or in the answer or the name of its giver."""
        from ace_hitl.events.reading import event_in

        found = self.summaries(
            status=status,
            kind=kind,
            tags=tags,
            folder=folder,
            scope=scope,
            with_json=True,
            priority=priority,
            search=search,
        )
        return [*map(event_in, found)]

    @verb("summaries", "agent")
    def summaries(
        self,
        *,
        status: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        folder: str = NEXT,
        scope: str | None = None,
        with_json: bool = False,
        priority: str | None = None,
        search: str | None = None,
    ) -> builtins.list[Summary]:
        """As `list`, and several times as fast. `with_json` adds each whole event, as text."""
        from ace_hitl.events import reading

        by = reading.Filter(status, kind, tags, folder, priority, search)
        return reading.summaries(self._workspace, by, scope, with_json, self._cap)

    @verb("latest", "agent")
    def _latest(self, settled: int, scope: str | None) -> builtins.list[Summary]:
        """For a live list: what is open outside the archive, and at least so many `settled`."""
        from ace_hitl.events import reading

        return reading.latest(self._workspace, settled, scope)

    @verb("counts", "agent")
    def counts(self, *, scope: str | None = None) -> dict[str, int]:
        """How many events each folder has, largest first."""
        from ace_hitl.events import reading

        return reading.counts(self._workspace, scope)

    def states(self, *, scope: str | None = None) -> builtins.list[Event]:
        """Every event, archived or not, with nothing in it that could tell an answer."""
        from ace_hitl.events.reading import without_answer

        return [*map(without_answer, self.list(folder=ALL, scope=scope))]

    @verb("pending", "agent")
    def pending(
        self, *, scope: str | None = None, with_changes: bool = True
    ) -> builtins.list[Event]:
        """Open events outside the archive, oldest first. `with_changes` runs git for each one that
        has an effect."""
        from ace_hitl.events import reading

        return reading.pending(self._workspace, scope, with_changes)

    @verb("duty", "agent")
    def duty(self, *, scope: str | None = None, with_changes: bool = True) -> Duty:
        """All that needs a person."""
        from ace_hitl.events import reading

        return reading.duty(self._workspace, scope, with_changes)

    @verb("waiting_times", "agent")
    def waiting_times(
        self, *, days: int = 14, utc_offset: int = 0, scope: str | None = None
    ) -> "WaitingTimes":
        """How long questions waited for a person, day by day, in the zone that is `utc_offset`
        minutes ahead of UTC. Those that policy answered do not count."""
        from ace_hitl.events import reading

        return reading.waiting_times(self._workspace, days, utc_offset, scope, self._cap)

    @verb("change_mark", "agent")
    def change_mark(self) -> str:
        """Differs after any step in any worktree, at the cost of a `stat` for each. A view lists
        again when it does, and now and then besides: a hand edit or a deadline is no step until
        someone looks."""
        return hex_of(str(self._workspace.stores.change_mark()))

    @verb("log", "agent")
    def log(
        self, ref: str | None = None, *, since: datetime | None = None, limit: int | None = None
    ) -> builtins.list[LogEntry]:
        """The audit log of the whole repository, or of one event, even a removed one. Oldest
        first; `limit` keeps the latest so many."""
        from ace_hitl.events import history

        return history.entries(self._workspace, ref, since, limit)

    def iter_log(self, *, since: datetime | None = None) -> Iterator[LogEntry]:
        """As `log`, in constant memory. A step that was logged over 1,000 steps late comes late."""
        from ace_hitl.events import history

        return history.stream(self._workspace, since)

    # Set-up, tidying, and the Overseer's outbox

    def doctor(self, *, fix: bool = False, scope: str | None = None) -> "builtins.list[Finding]":
        """What is wrong in the stores. Writes nothing, unless `fix` has it fix what is safe.

        With `ACE_HITL_URL`, it checks the way to the server in place of the stores.
        """
        from ace_hitl.doctor.checks import doctor

        return doctor(self._workspace, scope, fix)

    def _connection(self) -> "Connection | None":
        """Asks the server that `ACE_HITL_URL` names whom it takes us for. None on files."""
        from ace_hitl.workspace.introduction import connection

        return connection(self._workspace)

    @verb("archive", "operator")
    def archive(
        self, older_than: float, *, dry_run: bool = False, scope: str | None = None
    ) -> "Archival":
        """Archive settled events whose state last changed over `older_than` seconds ago.

        Zero means all of them. One with a living waiter or an unfinished effect stays.
        """
        from ace_hitl.events.retention import archive

        return archive(self._workspace, older_than, dry_run, scope)

    @verb("prune", "admin")
    def prune(
        self, older_than: float, *, dry_run: bool = False, scope: str | None = None
    ) -> "Pruned":
        """Delete for good the settled events and threads whose last step was over `older_than`
        seconds ago, and reports of that age. One that somebody still needs is kept."""
        from ace_hitl.events.retention import prune

        return prune(self._workspace, older_than, dry_run, scope)

    @verb("overseer.send", "agent", writes=True)
    def overseer_send(self, text: str, *, reply_to: str | None = None) -> Message:
        from ace_hitl.sessions import overseer

        return overseer.send(self._workspace, text, reply_to)

    @verb("overseer.pending", "operator")
    def overseer_pending(self) -> builtins.list[Message]:
        """Oldest first. A message stays until it is acknowledged."""
        from ace_hitl.sessions import overseer

        return overseer.pending(self._workspace)

    @verb("overseer.ack", "operator")
    def overseer_ack(self, message_id: str) -> None:
        from ace_hitl.sessions import overseer

        overseer.ack(self._workspace, message_id)

    def init(self, *, skills: bool = False, force: bool = False) -> "builtins.list[SetupStep]":
        """Set `provider: auto` unless a provider is set. `force` replaces edited skill files."""
        from ace_hitl.install.project import set_up

        return set_up(self.worktree, skills=skills, force=force)

    def plug_in(
        self,
        agents: Iterable[str],
        *,
        user: bool = False,
        hooks_only: bool = False,
        approvals: bool | None = None,
        timeout: float | None = None,
        skills: bool = False,
        force: bool = False,
    ) -> "AgentSetup":
        """Give each of `claude`, `codex` or `gemini` the skill, the MCP server and the hooks.

        It covers every worktree, with `hooks_only` this one, and with `user` the user's settings.
        `approvals` of None leaves them as they are; True also starts a policy where there is none,
        unless `hooks_only`. `skills` adds those for threads and the self-test.
        """
        from ace_hitl.install.agent_setup import Setup

        setup = Setup(self._workspace, several(agents), user=user, hooks_only=hooks_only)
        return setup.install(approvals, timeout, skills, force)

    def unplug(
        self, agents: Iterable[str], *, user: bool = False, hooks_only: bool = False
    ) -> "AgentSetup":
        """Remove what `plug_in` added."""
        from ace_hitl.install.agent_setup import Setup

        setup = Setup(self._workspace, several(agents), user=user, hooks_only=hooks_only)
        return setup.uninstall()

    def hook_status(self, agent: str, *, user: bool = False) -> "HookStatus":
        from ace_hitl.install.agent_setup import hook_status

        return hook_status(self._workspace.checkout, agent, user=user)
