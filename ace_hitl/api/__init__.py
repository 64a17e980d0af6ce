"""`Hitl`: the one door that every face and every Python user goes through.

Methods import their part when called, because each command pays for all that is imported.
"""

from typing import TYPE_CHECKING

from ace_hitl.api.answering import Answering
from ace_hitl.api.approving import Approving
from ace_hitl.api.asking import Asking
from ace_hitl.api.proposing import Proposing
from ace_hitl.api.reading import Reading
from ace_hitl.api.upkeep import Upkeep

if TYPE_CHECKING:
    from ace_hitl.api.notifications import Notifications
    from ace_hitl.api.policy import Policy
    from ace_hitl.api.sessions import Sessions
    from ace_hitl.api.threads import Threads
    from ace_hitl.api.trust import Trust


class Hitl(Asking, Approving, Proposing, Answering, Reading, Upkeep):
    """The events of the repository around `directory` (default: the current one).

    A `ref` is an event's id, a unique ending of it, or its request id. A `scope` is `current` or
    `all`. Failures raise subclasses of `HitlError`. `face` and `session` are recorded with each
    step. `on_warning` hears of faults that stop nothing, such as a broken file in a listing; by
    default they go to the logger `ace_hitl`. `on_progress` hears of long work: what it is, how
    much is done and how much there is.
    """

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
