"""The bridge on a team's server, which runs only while that server leads."""

from collections.abc import Callable
from functools import partial

from ace_hitl.model.errors import HitlError
from ace_hitl.model.slack import FACE
from ace_hitl.people.live.inside import Inside
from ace_hitl.people.slack.bridge import Beat, careful, reaching, serving, take_tokens
from ace_hitl.people.slack.client import BOT_TOKEN
from ace_hitl.people.slack.feed import Feed
from ace_hitl.server.slack.hitl import SlackHitl
from ace_hitl.server.slack.projects import Project, Team, Term, with_channels

_GLANCE_S = 0.5


def bridge_for(team: Team, tell: Callable[[str], None]) -> Callable[[Term], None]:
    """Wrong tokens and settings stop the start, and not a failover months later. An outage of
    Slack's stops nothing."""
    warn = careful(tell)
    client, app_token = take_tokens()
    with_channels(team)
    try:
        with reaching(BOT_TOKEN):
            client.auth_test()
    except HitlError as error:
        if error.code != "slack_unavailable":
            raise
        warn(str(error))

    def beat_of(project: Project) -> Beat:
        watcher = partial(Inside, partial(SlackHitl.in_project, team, project.name, None), FACE)
        return Beat(project, Feed(project.top, warn, watcher), project.settings)

    def run(term: Term) -> None:
        beats = [beat_of(Project(team, named, term, warn)) for named in with_channels(team)]
        with serving(beats, client, app_token, warn):
            while term.lasts(_GLANCE_S):
                pass

    return run
