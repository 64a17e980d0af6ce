"""For `doctor`: the worktrees that lack what a host has elsewhere in the repository."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ace_hitl.install import advice, copies
from ace_hitl.install.agent_setup import status_in
from ace_hitl.install.changes import Changes
from ace_hitl.install.document import BadSettingsError
from ace_hitl.install.hook_entries import Approvals
from ace_hitl.install.hosts import HOSTS, Host, Place, home, hooks_source, worktrees
from ace_hitl.install.installer import Installer
from ace_hitl.model.errors import HitlError
from ace_hitl.model.upkeep import Finding, HookState
from ace_hitl.system.worktrees import Checkout

_HOOKS, _SERVER, _SKILL = "hooks", "MCP server", "skill"
_Gaps = dict[str, HookState]


class _Expected(NamedTuple):
    """What a host has somewhere in the repository, and what the user's settings give it anyway."""

    host: Host
    parts: set[str]
    for_user: set[str]
    approvals: Approvals | None


def check(checkout: Checkout, *, everywhere: bool, fix: bool) -> list[Finding]:
    own = [*_outdated_for_user()]
    if checkout.top == home().top:
        return own
    places, seen = worktrees(checkout), Changes()
    expectations = [_expected(seen, places, host) for host in HOSTS]
    chosen = [place for place in places if everywhere or place.top == checkout.top]
    return own + [
        each for place in chosen for each in _examine(place, places[0], expectations, fix)
    ]


def _outdated_for_user() -> Iterator[Finding]:
    """Those hold for every project, so one project's `--fix` leaves them."""
    for host in HOSTS:
        with suppress(HitlError):
            user = Installer(Changes(), home(), host)
            if user.is_mentioned() and user.hooks() == "outdated":
                advice = f"To fix them: ace-hitl hook install {host.name} --user"
                yield Finding(
                    "outdated", user.files.hooks, f"{host.name}: outdated hooks. {advice}"
                )


def _expected(seen: Changes, places: list[Place], host: Host) -> _Expected:
    installers = [Installer(seen, place, host) for place in places]
    found = [(each, _parts_of(each)) for each in installers]
    if found and not found[0][1] - {_SKILL}:
        # What only a branch has committed may be waiting for the merge of its undoing.
        found = [
            (each, own)
            for each, own in found
            if own and not copies.is_committed(each.place, [each.files.hooks, each.files.server])
        ]
    parts = {part for _, own in found if own - {_SKILL} for part in own}
    approvals = next((each.approvals() for each, own in found if _HOOKS in own), None)
    for_user = _parts_of(Installer(seen, home(), host), alone=True) if parts else set()
    return _Expected(host, parts, for_user, approvals)


def _parts_of(installer: Installer, *, alone: bool = False) -> set[str]:
    """A skill counts only beside our settings, unless `alone`. A broken file hides no other."""
    tests: dict[str, Callable[[], bool]] = {
        _HOOKS: lambda: installer.is_mentioned() and installer.hooks() != "not-installed",
        _SERVER: lambda: installer.is_mentioned() and installer.server() != "not-installed",
        _SKILL: lambda: (alone or installer.is_mentioned()) and installer.has_skill(),
    }
    parts = set()
    for part, is_there in tests.items():
        with suppress(HitlError):
            parts |= {part} if is_there() else set()
    return parts


def _examine(
    place: Place, main: Place, expectations: list[_Expected], fix: bool
) -> Iterator[Finding]:
    gaps = []
    for expected in expectations:
        try:
            if lacking := _gaps(Changes(), place, expected):
                gaps.append((expected, lacking))
            installer = Installer(Changes(), place, expected.host)
            if expected.parts and (off := " ".join(advice.about_switches(installer))):
                yield Finding("broken", installer.files.hooks, f"{off} Take that out.")
        except HitlError as error:
            if expected.parts or _is_ours(place, expected.host):
                yield _fault(error, place)
    if not gaps:
        return
    missing = any("not-installed" in lacking.values() for _, lacking in gaps)
    message = "; ".join(_describe(expected.host, lacking) for expected, lacking in gaps)
    finding = Finding("uncovered" if missing else "outdated", place.top, message, fixable=True)
    try:
        yield _fixed(finding, place, main, gaps) if fix else finding
    except HitlError as error:
        yield finding._replace(message=f"{message}. {error}", fixable=False)


def _is_ours(place: Place, host: Host) -> bool:
    with suppress(HitlError):
        return Installer(Changes(), place, host).is_mentioned()
    return False


def _fault(error: HitlError, place: Place) -> Finding:
    if isinstance(error, BadSettingsError):
        return Finding("broken", error.path, error.cause, line=error.line)
    return Finding("broken", place.top, str(error))


def _fixed(
    finding: Finding, place: Place, main: Place, gaps: list[tuple[_Expected, _Gaps]]
) -> Finding:
    changes, linked = Changes(), [place] * (place != main)
    for expected, lacking in gaps:
        _fill_gaps(changes, place, expected, lacking)
    copies.hide(changes, main, linked)
    changes.make()
    message = " ".join([f"{finding.message}.", *advice.about_copies(changes, linked)])
    return finding._replace(message=message, fixed=True)


def _gaps(changes: Changes, place: Place, expected: _Expected) -> _Gaps:
    installer, states = Installer(changes, place, expected.host), _Gaps()
    if _HOOKS in expected.parts or installer.is_mentioned():
        states[_HOOKS] = status_in(changes, place, expected.host).status
    if _SERVER in expected.parts or installer.is_mentioned():
        states[_SERVER] = installer.server()
    if _SKILL in expected.parts and not installer.has_skill():
        states[_SKILL] = "not-installed"
    needed = expected.parts - expected.for_user
    return {
        part: state
        for part, state in states.items()
        if state == "outdated" or (state == "not-installed" and part in needed)
    }


def _fill_gaps(changes: Changes, place: Place, expected: _Expected, gaps: _Gaps) -> None:
    installer = Installer(changes, place, expected.host)
    for source in {place, hooks_source(expected.host, place)} if _HOOKS in gaps else ():
        each = Installer(changes, source, expected.host)
        each.add_hooks(expected.approvals if each.hooks() == "not-installed" else each.approvals())
    # The file that lacked the hooks may also lack what lets the server's tools run.
    if _SERVER in gaps or (_HOOKS in gaps and installer.server() == "installed"):
        installer.add_server()
    if _SKILL in gaps:
        installer.add_skills()


def _describe(host: Host, gaps: _Gaps) -> str:
    words = {"not-installed": "no", "outdated": "outdated"}
    return f"{host.name}: {', '.join(f'{words[state]} {part}' for part, state in gaps.items())}"
