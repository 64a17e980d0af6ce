"""The `tmux` provider.

Pane ids restart with each server, and once an agent has exited, its shell would run whatever is
typed. So the ref names the server and the pane's foreground job, and both are checked again just
before each keystroke.
"""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from ace_hitl.model.errors import ProviderUnavailableError
from ace_hitl.model.values import Ref
from ace_hitl.providers.base import Provider, invalid_ref
from ace_hitl.system.processes import foreground_of, started_by_foreground_of

_PANE = r"%[0-9]{1,9}"
_STATES = {
    "pane_dead": "is dead",
    "pane_in_mode": "is in copy mode",
    "pane_input_off": "has its input off",
    "pane_synchronized": "is synchronised with other panes",
}
_TIMEOUT_S = 5


class _Pane(NamedTuple):
    pid: int
    occupant: str | None
    obstacle: str | None


class TmuxProvider(Provider):
    def ref(self, environ: Mapping[str, str]) -> Ref:
        server = re.fullmatch(r"(/.+),[0-9]+,(-?[0-9]+)", environ.get("TMUX", ""))
        pane = environ.get("TMUX_PANE", "").strip()
        if not server or not re.fullmatch(_PANE, pane):
            raise invalid_ref("Provider 'tmux' needs TMUX and TMUX_PANE, as tmux sets them.")
        ref = Ref(session=server[2], pane=pane, socket=server[1])
        try:
            found = _inspect(ref)
        except ProviderUnavailableError:
            return ref  # A sandbox may hide the server. The ask stands; only the nudge is lost.
        if found is None:
            raise invalid_ref(f"TMUX_PANE names the pane {pane}, which tmux does not have.")
        # An editor or a daemon that was started in the pane keeps its variables after leaving it.
        return ref._replace(process=found.occupant) if started_by_foreground_of(found.pid) else ref

    def nudge(self, ref: Ref, line: str) -> None:
        buffer = f"ace-hitl-{os.getpid()}-{os.urandom(4).hex()}"
        _require_asker(ref)
        _tmux(ref, "load-buffer", "-b", buffer, "-", stdin=line)
        try:
            _tmux(ref, "paste-buffer", "-p", "-b", buffer, "-t", str(ref.pane))
        finally:
            _tmux(ref, "delete-buffer", "-b", buffer)
        _require_asker(ref)
        _tmux(ref, "send-keys", "-t", str(ref.pane), "Enter")


def _require_asker(ref: Ref) -> None:
    addressed = ref.socket and ref.process and re.fullmatch(_PANE, ref.pane or "")
    pane = _inspect(ref) if addressed else None
    if pane is None or pane.occupant != ref.process:
        raise ProviderUnavailableError(f"the process that asked is not in tmux pane {ref.pane}")
    if pane.obstacle:
        raise ProviderUnavailableError(f"tmux pane {ref.pane} {pane.obstacle}")


def _inspect(ref: Ref) -> _Pane | None:
    names = ("pane_id", "pane_pid", "pid", "start_time", *_STATES)
    template = ",".join(f"#{{{name}}}" for name in names)
    # For a missing pane tmux exits 0 and leaves the fields empty.
    values = _tmux(ref, "display-message", "-p", "-t", str(ref.pane), template).split(",")
    fields = dict(zip(names, values, strict=False))
    if fields["pane_id"] != ref.pane or len(fields) != len(names):
        return None
    pid = int(fields["pane_pid"])
    job = foreground_of(pid)
    return _Pane(
        pid=pid,
        occupant=job and f"{fields['pid']}@{fields['start_time']}/{job}",
        obstacle=next((text for name, text in _STATES.items() if fields[name] == "1"), None),
    )


def _tmux(ref: Ref, *arguments: str, stdin: str = "") -> str:
    from ace_hitl.system.commands import run

    argv = ["tmux", "-S", str(ref.socket), *arguments]
    status, output = run(argv, stdin=stdin, timeout=_TIMEOUT_S)
    if status != 0:
        raise ProviderUnavailableError(f"tmux {arguments[0]} failed: {output}")
    return output
