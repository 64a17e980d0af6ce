"""The duties that only one of a team's servers does at a time. None of this is public."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ace_hitl.alerts.sender import Send, Sender
from ace_hitl.alerts.targets import project_targets
from ace_hitl.alerts.team_backend import TeamBackend
from ace_hitl.api.sessions import Sessions
from ace_hitl.model.errors import HitlError
from ace_hitl.settings import structured
from ace_hitl.store.postgres import accounts
from ace_hitl.store.postgres.election import Candidate, Term
from ace_hitl.workspace.team import Team

__all__ = ["Term", "alerting", "when_leader"]
_POLL_S, _GRACE_S = 0.1, 3
_SHORTEST_REST_S, _LONGEST_REST_S, _RESTS_PER_COST = 1, 30, 50


@contextmanager
def when_leader(team: Team, duty: str, work: Callable[[Term], None]) -> Iterator[None]:
    """`work` runs on a thread whenever this server leads, and returns once its term is over. If it
    fails, another server gets its turn."""
    candidate, is_stopping = Candidate(team.listener, duty), threading.Event()
    term = Term()

    def run() -> None:
        nonlocal term
        while (term := candidate.terms.get()) and not is_stopping.is_set():
            team.leader_duties.add(duty)
            with _reported(team):
                work(term)
            term.end()
            team.leader_duties.discard(duty)

    thread = threading.Thread(target=run, daemon=True, name=duty)
    thread.start()
    try:
        yield
    finally:
        is_stopping.set()
        term.end()
        candidate.terms.put(term)
        thread.join(_GRACE_S + 1)


@contextmanager
def alerting(team: Team, send: Send) -> Iterator[None]:
    """Notifications, reminders and escalations, and the nudges of stalled sessions."""
    for project, own in structured.projects(team.local.load_settings()).items():
        project_targets(team.local, project)  # A fault in the settings stops the start.
        if own and not accounts.projects(team.database, project):
            team.local.warn(f"The settings name the project '{project}', which has no token yet.")
    with when_leader(team, "alerts", lambda term: _AlertLoop(team, send, term).work()):
        yield


class _AlertLoop:
    """For one term as leader. A fault in one project holds up no other."""

    def __init__(self, team: Team, send: Send, term: Term):
        self._team, self._send, self._term = team, send, term
        self._senders: dict[str, Sender] = {}
        self._due: dict[tuple[str, str], float] = {}
        self._projects: list[str] = []

    def work(self) -> None:
        while self._term.lasts(_POLL_S):
            self._settle()
            self._if_due("list", "", self._list_projects)
            for project in self._projects:
                self._if_due("alerts", project, partial(self._alert, project))
                self._if_due("stalls", project, partial(self._nudge, project))
        # What has gone out must be recorded, or the next leader would send it again.
        deadline = time.monotonic() + _GRACE_S
        while self._settle() and time.monotonic() < deadline:
            time.sleep(_POLL_S)

    def _if_due(self, job: str, project: str, work: Callable[[], None]) -> None:
        """The rest grows with the cost, since requests share this process."""
        if self._term.lasts() and time.monotonic() >= self._due.get((job, project), -math.inf):
            began = time.thread_time()
            with _reported(self._team):
                work()
            rest = min((time.thread_time() - began) * _RESTS_PER_COST, _LONGEST_REST_S)
            self._due[job, project] = time.monotonic() + max(rest, _SHORTEST_REST_S)
            self._settle()

    def _list_projects(self) -> None:
        self._projects = [project.name for project in accounts.projects(self._team.database)]

    def _alert(self, project: str) -> None:
        if (backend := TeamBackend(self._team, project)).targets().all:
            if project not in self._senders:
                self._senders[project] = Sender(backend, self._send)
            self._senders[project].send_due(from_face=True, may_send=self._term.lasts)

    def _nudge(self, project: str) -> None:
        Sessions(TeamBackend(self._team, project).open()).tend(scope="all")

    def _settle(self) -> bool:
        """Whether a send is still under way."""
        for sender in self._senders.values():
            with _reported(self._team):
                sender.settle()
        return any(sender.is_sending for sender in self._senders.values())


@contextmanager
def _reported(team: Team) -> Iterator[None]:
    try:
        yield
    except HitlError as error:
        team.local.warn(str(error))
    except Exception as error:  # Its text may quote a credential.
        team.local.warn(f"Slack or the reminders met an unexpected {type(error).__name__}.")
