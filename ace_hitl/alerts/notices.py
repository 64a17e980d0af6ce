"""Gathers what one message needs, and sends it without letting a target hold anyone up."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote

from ace_hitl.alerts import links
from ace_hitl.alerts.office import Office
from ace_hitl.lifecycle.listing import show
from ace_hitl.model.alerts import Alert, Notice, Stage, is_plain_approval
from ace_hitl.model.errors import HitlError
from ace_hitl.model.plain_http import is_exposed
from ace_hitl.model.times import iso
from ace_hitl.settings.loading import Settings

Send = Callable[[str, Notice], str | None]
"""To a URL. It returns why that failed, in words that hold no credential."""
_PATIENCE_S = 20


def notice_of(office: Office, settings: Settings, stage: Stage, alerts: Sequence[Alert]) -> Notice:
    public_url, allows_http = settings.public_url, settings.allow_http
    oldest_first = tuple(sorted(alerts, key=lambda alert: alert.at))
    notice = Notice(stage, office.name, oldest_first, public_url and f"{public_url}/")
    notice = notice._replace(allows_http=allows_http)
    if len(alerts) != 1 or alerts[0].kind == "report":
        return notice
    notice = notice._replace(link=public_url and f"{public_url}/e/{quote(alerts[0].id, safe='')}")
    with suppress(HitlError):  # Its title alone is better than no word.
        workspace = office.open()
        site, event_id = workspace.find(alerts[0].id, "all")
        with site.entered() as lifecycle:
            event = show(lifecycle, workspace.call(), event_id)
        notice = notice._replace(event=event)
        is_safe = public_url and (allows_http or not is_exposed(public_url))
        if is_safe and is_plain_approval(event) and not event.approvers:  # A link names nobody.
            decisions = (links.Decision(event.id, c.id, event.digest) for c in event.choices)
            buttons = ((d.choice, f"{public_url}/act/{office.sign(d)}") for d in decisions)
            notice = notice._replace(buttons=tuple(buttons))
    return notice


class Attempt:
    """One send, in a thread that is left behind if it takes too long."""

    def __init__(self, send: Send, url: str, notice: Notice):
        self.fault: str | None = f"It did not finish within {_PATIENCE_S} seconds."
        self._deadline = time.monotonic() + _PATIENCE_S
        self._thread = threading.Thread(target=self._run, args=(send, url, notice), daemon=True)
        self._thread.start()

    def _run(self, send: Send, url: str, notice: Notice) -> None:
        try:
            self.fault = send(url, notice)
        except Exception as error:  # Its text may quote the URL.
            self.fault = f"Sending failed with an unexpected {type(error).__name__}."

    @property
    def is_over(self) -> bool:
        return not self._thread.is_alive() or time.monotonic() > self._deadline

    def finish(self, office: Office, target: str) -> str | None:
        """Why it failed, which `doctor` then shows until a send works."""
        self._thread.join(max(0, self._deadline - time.monotonic()))
        fault = self.fault
        with suppress(OSError, HitlError):
            office.note_fault(target, fault and f"failed at {iso(datetime.now(UTC))}. {fault}")
        return fault
