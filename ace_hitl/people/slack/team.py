"""The bridge on a team's server, which runs only while that server leads."""

from collections.abc import Callable
from functools import partial

from ace_hitl.model.errors import HitlError
from ace_hitl.model.slack import FACE
from ace_hitl.people.shared.watcher_thread import WatcherThread
from ace_hitl.people.slack.bridge import (
    ServedRepository,
    reaching,
    safe_warner,
    serving,
    take_tokens,
)
from ace_hitl.people.slack.client import BOT_TOKEN
from ace_hitl.people.slack.feed import Feed
from ace_hitl.server.slack.hitl import SlackHitl
from ace_hitl.server.slack.projects import Project, Team, Term, with_channels

_POLL_S = 0.5


def bridge_for(team: Team, tell: Callable[[str], None]) -> Callable[[Term], None]:
    """Wrong tokens and settings stop the start, and not a failover months later. An outage of
    Slack's stops nothing."""
    warn = safe_warner(tell)
    client, app_token = take_tokens()
    with_channels(team)
    try:
        with reaching(BOT_TOKEN):
            client.auth_test()
    except HitlError as error:
        if error.code != "slack_unavailable":
            raise
        warn(str(error))

    def served_of(project: Project) -> ServedRepository:
        watcher = partial(
            WatcherThread, partial(SlackHitl.in_project, team, project.name, None), FACE
        )
        return ServedRepository(project, Feed(project.top, warn, watcher), project.settings)

    def run(term: Term) -> None:
        all_served = [served_of(Project(team, named, term, warn)) for named in with_channels(team)]
        with serving(all_served, client, app_token, warn):
            while term.lasts(_POLL_S):
                pass

    return run
