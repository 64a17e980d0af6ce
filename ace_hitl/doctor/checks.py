"""Finds what is wrong in the stores and in agents' settings, and fixes what is safe.

Others go on working meanwhile, so whatever a write in progress could explain is no finding.
Events are read with `Lifecycle.read`, which unlike a listing records nothing.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from ace_hitl.alerts import checkup as alerts
from ace_hitl.install import coverage
from ace_hitl.lifecycle.core import Lifecycle
from ace_hitl.lifecycle.hand_edits import Reading
from ace_hitl.lifecycle.upkeep import is_doubtful, note_new_id, tie_to_id
from ace_hitl.lifecycle.view import view
from ace_hitl.model.errors import (
    BrokenFileError,
    ConflictError,
    HitlError,
    ProviderUnavailableError,
    UnknownProviderError,
)
from ace_hitl.model.ids import candidate_ids
from ace_hitl.model.plain_http import is_exposed
from ace_hitl.model.upkeep import Finding
from ace_hitl.policy import files as policy_files
from ace_hitl.policy import trust
from ace_hitl.providers import registry
from ace_hitl.store.files import disk, leftovers, renaming
from ace_hitl.store.files.backup.location import Location
from ace_hitl.store.files.layout import Place
from ace_hitl.store.files.mailbox import FileMailbox
from ace_hitl.store.files.names import EVERYTHING, REMOVED
from ace_hitl.store.files.state import EventState, hinted_place
from ace_hitl.store.files.survey import Survey, broken, writer_of
from ace_hitl.system.privileges import acting_as, owner_to_become
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.verbs import on_client
from ace_hitl.workspace.workspace import Workspace

_RETRY_FOR_S = 1


def _as_client(workspace: Workspace, scope: str | None, fix: bool) -> list[Finding]:
    url = str(workspace.server_url)
    if is_exposed(url) and workspace.settings.allow_http:
        workspace.warn(
            f"{url} is plain http to another host, so the token, answers and secrets travel "
            "unencrypted. Use https."
        )
    for handle in workspace.stores.handles(scope):
        with handle.as_owner():
            count = len(Survey(handle.root).places)
        if count:
            workspace.warn(
                f"{handle.root} holds events ({count}) that no command sees while ACE_HITL_URL is "
                "set. If the server does not have them yet: ace-hitl import"
            )
    try:
        with workspace.retrying_for(_RETRY_FOR_S):
            findings = [*_in_policy(workspace)]
    except HitlError as error:
        said = str(error).removeprefix(f"{url} ")
        if error.code == "unreachable":  # The rest is for a caller that has sent a step.
            cause = said.partition(". ")[0]
            said = f"{cause}. Check ACE_HITL_URL, and that the server and its database run."
        findings = [Finding("server", url, said)]
    return [*findings, *_in_agents_settings(workspace, scope, fix), *_in_providers(workspace)]


@on_client(_as_client)
def doctor(workspace: Workspace, scope: str | None, fix: bool) -> list[Finding]:
    if not workspace.home.has_files:
        return [*_in_policy(workspace)]
    # Not `visit`, which also moves spooled log lines.
    handles = list(workspace.stores.handles(scope))
    findings: list[Finding] = []
    copies: list[Copy] = []
    for handle in handles:
        with handle.open(restores=fix) as lifecycle:
            if fix:
                handle.location.catch_up()
            checkup = _Checkup(handle, lifecycle, fix)
            findings += checkup.findings()
            copies += [Copy(handle, place) for place in checkup.places]
    findings += duplicates(workspace, copies, fix)
    findings += _in_log_folder(workspace, fix)
    findings += _in_agents_settings(workspace, scope, fix)
    findings += _in_policy(workspace)
    for handle in handles if fix else ():
        with handle.open():
            if all(finding.kind != "broken" for finding in findings):  # Or a good copy would go.
                handle.location.save_unannounced({EVERYTHING})
            leftovers.drop_index(handle.root)
    # A damaged record is met through its event and again in its folder.
    distinct = {finding[:2]: finding for finding in findings}.values()
    return [
        *distinct,
        *trust.findings(workspace),
        *alerts.findings(workspace),
        *_in_providers(workspace),
    ]


def _in_agents_settings(workspace: Workspace, scope: str | None, fix: bool) -> list[Finding]:
    everywhere = workspace.checked_scope(scope or None) == "all"
    return coverage.check(workspace.checkout, everywhere=everywhere, fix=fix)


class _Checkup:
    """One store."""

    def __init__(self, handle: StoreHandle, lifecycle: Lifecycle, fix: bool):
        self._root, self._lifecycle, self._fix = handle.root, lifecycle, fix
        self._store = handle.files
        self._workspace = handle.workspace
        self._survey = Survey(handle.root)
        self.places = sorted(self._survey.places)

    def findings(self) -> list[Finding]:
        survey, found = self._survey, []
        states = survey.states()
        survey.faults += _in_mailboxes(survey)
        for done, place in enumerate(self.places, 1):
            self._workspace.progress("Checking events", done, len(self.places))
            found += _run_check(partial(self._event, place), place.path, place.id)
        found += survey.faults
        unsound = survey.hidden | {finding.id for finding in found if finding.kind == "broken"}
        ids, gone = {place.id for place in self.places}, set()
        for event_id in self._deleted(ids):
            found += _run_check(partial(self._missing, event_id), self._root, event_id)
        ids |= {finding.id for finding in found if finding.kind == "missing" and finding.id}
        for event_id, names in states.items():
            state = EventState(self._root, event_id)
            if event_id not in ids:
                if orphan := _run_check(partial(self._orphan, event_id), state.folder, event_id):
                    found += orphan
                    gone.add(event_id)
                    continue
            elif event_id in unsound:
                found += _run_check(partial(_check_state, state), state.folder, event_id)
            # After a stash, a living waiter holds only its file in the backup.
            held = EventState(self._root, event_id, self._store.location.backup_root).is_present
            left = (name for name in names if name.startswith(leftovers.PRESENCE))
            for path in (f"{state.folder}/{name}" for name in left if not held(name)):
                found += _run_check(
                    partial(leftovers.presence, path, fix=self._fix), path, event_id
                )
        for path, owner in survey.temporaries:
            own = EventState(self._root, str(owner)) if owner in states else None
            if not (own and owner in gone and path.startswith(f"{own.folder}/")):
                keep = owner is not None and owner in unsound
                check = partial(leftovers.temporary, path, own, keep=keep, fix=self._fix)
                found += _run_check(check, path, owner)
        return found

    def _event(self, place: Place) -> Finding | None:
        event = view(self._lifecycle.with_hand_edits(self._store.read_at(place)))
        if not is_doubtful(event):
            return None
        way_out = f"Find out, then: ace-hitl duty --ack {event.id}"
        return Finding("doubtful", place.path, f"its effect may or may not have run. {way_out}")

    def _deleted(self, ids: set[str]) -> list[str]:
        """The ids of the events that only the backup has."""
        backup = self._store.location.backup_root
        if backup in (None, self._root) or not self._survey.whole:
            return []
        only_there = {place.id for place in Survey(str(backup)).places} - ids
        return sorted(only_there - self._seen_again) if only_there else []

    def _missing(self, event_id: str) -> Finding | None:
        """One that was deleted unanswered was not wanted, and its leftovers are an orphan's."""
        location = self._store.location
        copy = EventState(str(location.backup_root), event_id)
        mark, _, record, has_mail = copy.read(has_effect=True)
        if record and not (mark or has_mail or record.phase != "created" or record.refused):
            if self._fix:
                location.forget(event_id)
            return None
        place = hinted_place(str(location.backup_root), event_id)
        path = f"{self._root}/{place.relative}" if place else self._root
        message = "was deleted, and is still in the backup. To delete history: ace-hitl prune"
        if self._fix:
            location.restore_event(event_id)
            message = "was deleted. Put back from the backup"
        return Finding("missing", path, message, fixable=True, fixed=self._fix)

    def _orphan(self, event_id: str) -> Finding | None:
        state = EventState(self._root, event_id)
        if leftovers.may_be_new(state) and not self._workspace.audit.was_open(event_id):
            return None
        if not self._survey.whole or event_id in self._seen_again:
            return None
        return leftovers.orphan(
            state, lambda: bool(hinted_place(self._root, event_id)), fix=self._fix
        )

    @cached_property
    def _seen_again(self) -> set[str]:
        """A walk can miss an event that is being moved, but hardly twice."""
        again = Survey(self._root)
        return {place.id for place in again.places} | again.hidden


def _in_policy(workspace: Workspace) -> Iterator[Finding]:
    policy = policy_files.load(workspace)
    for path in policy.files:
        places = (re.match(rf"(?s){re.escape(path)}(?::(\d+))?: (.*)", f) for f in policy.faults)
        if first := next(filter(None, places), None):
            message = f"{first[2].rstrip('.')}. Policy allows nothing until that is fixed."
            yield Finding("broken", path, message, line=int(first[1]) if first[1] else None)


def _check_state(state: EventState) -> None:
    state.read(has_effect=True)


def _run_check(
    check: Callable[[], Finding | None], path: str, event_id: str | None
) -> list[Finding]:
    """An error becomes a finding, so the other checks still run. A file that has gone is none."""
    try:
        finding = check()
    except FileNotFoundError:
        return []
    except (HitlError, OSError) as error:
        return [broken(error, path, event_id)] if os.path.lexists(path) else []
    return [finding._replace(id=event_id)] if finding else []


def _in_log_folder(workspace: Workspace, fix: bool) -> Iterator[Finding]:
    if not (common := workspace.project_checkout.common):
        return
    folder, found = f"{common}/ace-hitl/open", []
    with acting_as(owner_to_become(workspace.checkout.top, common)), disk.explained(folder):
        real = disk.is_real_folder(os.path.dirname(folder)) and disk.is_real_folder(folder)
        for name in sorted(os.listdir(folder)) if real else ():
            if writer_of(name) is not None:
                path = f"{folder}/{name}"
                check = partial(leftovers.temporary, path, None, keep=False, fix=fix)
                found += _run_check(check, path, None)
    yield from found


def _in_providers(workspace: Workspace) -> Iterator[Finding]:
    """Settings that name a provider that is unknown or unavailable."""
    for entry in workspace.load_settings().entries("provider"):
        try:
            if (name := entry.value.strip()) not in ("", registry.AUTO):
                registry.load(name)
        except (UnknownProviderError, ProviderUnavailableError) as error:
            yield Finding("broken", entry.file, str(error), line=entry.line)


_BY_HAND = "Change one of the six leading characters of this folder's name, or delete it if a copy"


class Copy(NamedTuple):
    handle: StoreHandle
    place: Place

    def read(self) -> Reading:
        if len(self.place.files) > 1:
            raise BrokenFileError("holds several event files", path=self.place.folder)
        with self.handle.open() as lifecycle:
            return lifecycle.read(self.place.id, path=self.place.path)

    def is_there(self) -> bool:
        with self.handle.open():
            return os.path.lexists(self.place.folder)

    def is_hinted(self) -> bool:
        with self.handle.open():
            return EventState(self.handle.root, self.place.id).location() == self.place.relative


def duplicates(workspace: Workspace, copies: Sequence[Copy], fix: bool) -> Iterator[Finding]:
    """One keeps the id: the one that a record belongs to, or else the first found."""
    by_id = defaultdict[str, list[Copy]](list)
    for copy in copies:
        by_id[copy.place.id].append(copy)
    for event_id, found in by_id.items():
        # An event that moved during the walk was seen twice.
        group = [copy for copy in found if copy.is_there()] if found[1:] else []
        if len(group) < 2:
            continue
        keeper, *others = sorted(group, key=lambda copy: not copy.is_hinted())
        obstacle = _obstacle(group)
        for copy in others:
            cause = f"has the same id as {keeper.place.folder}"
            finding = Finding("duplicate", copy.place.folder, cause, event_id)
            if obstacle:
                yield finding._replace(message=f"{cause}, and {obstacle}. {_BY_HAND}")
            elif not fix:
                yield finding._replace(fixable=True)
            else:
                yield _fixed(workspace, finding, copy, group)


def _obstacle(group: Sequence[Copy]) -> str | None:
    try:
        tie = next(filter(None, (tie_to_id(copy.read()) for copy in group)), None)
    except HitlError:
        return "one of them cannot be read"
    return tie and f"{tie} relies on that id"


def _fixed(workspace: Workspace, finding: Finding, copy: Copy, group: Sequence[Copy]) -> Finding:
    try:
        place = _renamed(workspace, copy, group)
    except HitlError as error:
        return finding._replace(message=f"{finding.message}, and giving it another failed: {error}")
    message = f"{finding.message}. Its id {finding.id} is now {place.id}"
    return finding._replace(
        path=place.folder, message=message, fixable=True, fixed=True, new_id=place.id
    )


def _renamed(workspace: Workspace, copy: Copy, group: Sequence[Copy]) -> Place:
    handle, place = copy
    call, roots = workspace.call(), [other.root for other in workspace.stores.handles("all")]
    shared_here = sum(other.handle is handle and other.is_there() for other in group) > 1
    with (
        handle.open() as lifecycle,
        handle.location.writing(f"{REMOVED}{place.id}"),
        renaming.id_locked(place, shared_here=shared_here),
    ):
        reading = copy.read()
        if tie := tie_to_id(reading):
            raise ConflictError(f"{tie} now relies on that id")
        for new_id in candidate_ids(call.operation):
            taken = any(os.path.lexists(EventState(root, new_id).folder) for root in roots)
            if not taken and (renamed := renaming.rename(place, new_id)):
                note_new_id(lifecycle, call, new_id, place.id, reading.record.asked)
                return renamed
    raise AssertionError("the ids never end")


def _in_mailboxes(survey: Survey) -> list[Finding]:
    boxes = (
        FileMailbox(Location(survey.root), name, lambda _: None) for name in survey.mailboxes()
    )
    return [broken(error, path) for box in boxes for path, error in box.faults()]
