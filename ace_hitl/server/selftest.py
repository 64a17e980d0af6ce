"""`Hitl` for the self-test: what is set up here, and a session of its own. This is not public."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from ace_hitl.alerts.sender import Send
from ace_hitl.alerts.targets import read_targets
from ace_hitl.api.hitl import Hitl
from ace_hitl.install.agent_setup import status_in
from ace_hitl.install.changes import Changes
from ace_hitl.install.hosts import HOSTS, home, place_of
from ace_hitl.install.installer import Installer
from ace_hitl.lifecycle.sessions import Heartbeat
from ace_hitl.model.alerts import Alert, Notice, Trial
from ace_hitl.model.sessions import Report
from ace_hitl.model.slack import SlackSettings
from ace_hitl.model.upkeep import HookState
from ace_hitl.model.values import Message
from ace_hitl.server.slack.ledger import is_served
from ace_hitl.sessions import heartbeat, inbox, lookup
from ace_hitl.settings import structured
from ace_hitl.store.files import disk
from ace_hitl.workspace.workspace import Caller, Workspace

FACE = "drill"


class HostSetup(NamedTuple):
    """How an agent's host is plugged in, by the project's settings or else the user's."""

    host: str
    hooks: HookState
    mcp_server: HookState


class Arrival(NamedTuple):
    """A message, and how it was sent. One that is `own` came from the agent that runs the test."""

    message: Message
    via: str
    own: bool


class SelfTestHitl(Hitl):
    def __init__(self, warn: Callable[[str], None]):
        super().__init__(face=FACE, on_warning=warn)
        self._workspace.refuse_as_client(
            "The self-test checks a store's own files and this machine's interfaces, and "
            "ACE_HITL_URL names {url}. Unset that, or check the way to the server: "
            "ace-hitl doctor"
        )
        # An answer to the self-test must not be announced in the pane that runs it.
        settings = self._workspace.settings._replace(provider="local")
        self._workspace = self._workspace.derive(settings=settings)

    def sessionless(self) -> "SelfTestHitl":
        """Apart from any agent's session that runs the test."""
        return self._of(self._workspace.derive(caller=Caller.local(FACE)))

    def require_agent(self, name: str) -> None:
        structured.agent_named(structured.agents(self._workspace.load_settings()), name)

    def slack_settings(self) -> SlackSettings:
        return structured.slack(self._workspace.load_settings())

    def has_bridge(self) -> bool:
        return is_served(self._workspace)

    @property
    def is_local(self) -> bool:
        return self._workspace.settings.mode == "local"

    def has_targets(self) -> bool:
        return bool(read_targets(self._workspace).all)

    def sends_buttons(self) -> bool:
        targets = read_targets(self._workspace)
        has_ntfy = any(t.key == "notify" and t.url.lower().startswith("ntfy") for t in targets.all)
        return has_ntfy and bool(targets.settings.public_url) and targets.settings.mode != "local"

    def host_setups(self) -> list[HostSetup]:
        changes, found = Changes(), []
        for host in HOSTS:
            places = (place_of(self._workspace.checkout), home())
            ours = [i for i in (Installer(changes, p, host) for p in places) if i.is_mentioned()]
            hooks = _best([status_in(changes, each.place, host).status for each in ours])
            server = _best([each.server() for each in ours])
            if {hooks, server} != {"not-installed"}:
                found.append(HostSetup(host.name, hooks, server))
        return found

    def send_codes(self, send: Send, new_code: Callable[[], str]) -> list[tuple[Trial, str]]:
        """Each target gets a code of its own, which is stored nowhere."""
        targets = read_targets(self._workspace).all
        codes = {target.url: new_code() for target in targets}

        def with_code(url: str, notice: Notice) -> str | None:
            said = (datetime.now(UTC), f"The self-test's code is {codes[url]}", "normal")
            alert = Alert("report", "selftest", *said, "ace-hitl drill selftest", level="info")
            return send(url, notice._replace(alerts=(alert,)))

        trials = self.notifications.test(with_code)
        return [(trial, codes[each.url]) for trial, each in zip(trials, targets, strict=False)]

    def announce(self, text: str, level: str) -> Report:
        """A report that the detail level does not hold back."""
        is_held = self._workspace.settings.detail_level == "minimal" and level != "error"
        return self.sessions.report(text, level="warning" if is_held else level)

    @contextmanager
    def listening(self, session: str, message: str) -> Iterator[None]:
        """Unlike an agent's first ping, it takes none of the tasks for the next session."""
        local = self._workspace
        own = Workspace(local.directory, Caller.local(FACE, session), local.warn)
        found = heartbeat.record(own, Heartbeat(message=message))
        with found.open() as there, there.store.sessions().present_as(session, for_mail=True):
            yield

    def take_messages(self, session: str) -> list[Arrival]:
        found = lookup.find(self._workspace, session)
        taken = inbox.take(found).messages
        return [*map(self._arrival, taken)]

    def _arrival(self, message: Message) -> Arrival:
        sent = next(step for step in self.log(message.id) if step.name == "hitl.message.sent")
        own = self._workspace.caller.session
        return Arrival(message, sent.face, bool(own) and sent.details.get("session") == own)

    def results_folder(self, named: str | None) -> str:
        """Made now, so that a fault shows before a person's work and not after."""
        handle = self._workspace.home
        folder = os.path.abspath(named or f"{handle.root}/.selftest")
        with handle.open(), disk.explained(folder):
            handle.files.prepare()
            disk.make_path(folder)
            disk.write_new(probe := disk.temporary_in(folder), "", sync=False)
            disk.remove(probe)
        return folder

    def save(self, path: str, text: str) -> None:
        with self._workspace.home.open(), disk.explained(os.path.dirname(path)):
            disk.write(path, text)

    def make_folder(self, path: str) -> None:
        """As the store's owner, whose effects will write there."""
        with self._workspace.home.open(), disk.explained(self.worktree):
            os.mkdir(path)


def _best(states: list[HookState]) -> HookState:
    return next((state for state in states if state != "not-installed"), "not-installed")
