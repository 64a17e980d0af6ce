"""What a provider is. The base class is the `local` provider, which has no pane."""

import re
from collections.abc import Callable, Mapping

from ace_hitl.model.errors import InvalidRefError, UnsupportedOperationError
from ace_hitl.model.values import Event, Question, Ref

_WAY_OUT = (
    "Nothing was written. To ask with no pane, add --provider local; "
    "or run `ace-hitl init` once, and the provider is picked by itself."
)


class Provider:
    """Subclass this and name the subclass in the entry point group `ace_hitl.providers`."""

    def ref(self, environ: Mapping[str, str]) -> Ref:
        """The asker's reverse address. Raise InvalidRefError to stop before anything is written."""
        return Ref()

    def ask(self, question: Question, submit: Callable[[], Event]) -> Event:
        """Call `submit` once and return its event. If this fails later, the event is cancelled."""
        return submit()

    def deliver(self, ref: Ref, answer: Event) -> None:
        """Tell the asker that the event `answer` is answered. Called when no waiter is alive."""
        self.nudge(ref, nudge_line(answer))

    def nudge(self, ref: Ref, line: str) -> None:
        """Type one fixed line to the agent, if it is still there."""
        raise UnsupportedOperationError("This provider has no way back to the asker.")


def invalid_ref(cause: str) -> InvalidRefError:
    return InvalidRefError(f"{cause} {_WAY_OUT}")


def nudge_line(event: Event) -> str:
    """This and `session_line` are all that is ever typed. A shell would act on neither."""
    news = "a message" if event.open else "an answer"
    return f"HITL event {event.id} has {news}. Read it with: ace-hitl wait {event.id}"


def session_line(session_id: str) -> str:
    named = f" --session {session_id}" if is_token(session_id) else ""
    return f"HITL has news for this session. Read it with: ace-hitl session inbox{named}"


def is_token(text: str | None) -> bool:
    """Safe to pass to another program as the name of a session or a pane."""
    return re.fullmatch(r"[A-Za-z0-9._:][A-Za-z0-9._:-]{0,127}", text or "") is not None
