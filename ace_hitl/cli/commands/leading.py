"""What a team's server does besides serving, whenever it is the one that leads."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ace_hitl.cli.console import Console
from ace_hitl.cli.extras import require_extra

if TYPE_CHECKING:
    from ace_hitl.server.slack.projects import Team


@contextmanager
def leading(console: Console, team: "Team", *, slack: bool) -> Iterator[None]:
    from ace_hitl.people.notifications import send
    from ace_hitl.server.leader import alerting, standing_for

    with ExitStack() as stack:
        stack.enter_context(alerting(team, send))
        if slack:
            require_extra("slack", "slack_bolt", "The bridge to Slack")
            from ace_hitl.people.slack.team import bridge_for

            stack.enter_context(standing_for(team, "slack", bridge_for(team, console.warn)))
        yield
