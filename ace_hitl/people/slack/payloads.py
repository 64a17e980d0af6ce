"""What a button or a dialog carries back to us."""

from typing import NamedTuple

CHOOSE, ANSWER, REJECT, ASK, SAVE, DECLINE = "choose", "answer", "reject", "ask", "save", "decline"
"""What a button does: the beginning of its `action_id`, and a dialog's `callback_id`."""
ALWAYS = "always"
"""Its dialog's `choice` has the rules that it shows, as JSON."""
REVIEW_LABEL = "Review the changes…"


class ActionPayload(NamedTuple):
    """`digest` is the one that was shown."""

    repository: str
    channel: str
    event_id: str
    digest: str
    choice: str = ""

    def spelled(self) -> str:
        return " ".join(self)


def read(spelled: str) -> ActionPayload:
    return ActionPayload(*spelled.split(" ", 4))
