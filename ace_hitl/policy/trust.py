"""`trust`: shows what a project's files grant, and records that the user has agreed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ace_hitl.model.errors import ConflictError, HitlError, InvalidInputError
from ace_hitl.model.ids import hex_of
from ace_hitl.model.rules import Rule, extent
from ace_hitl.model.trust import ADVICE, Grant, Review
from ace_hitl.model.upkeep import Finding, FindingKind
from ace_hitl.policy import files as policy_files
from ace_hitl.policy.audit import record
from ace_hitl.settings import loading, trust_store
from ace_hitl.store.files.names import STATE
from ace_hitl.store.yaml.write import inline
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.store_handle import StoreHandle
from ace_hitl.workspace.workspace import Caller, Workspace


class Survey(NamedTuple):
    """One reading of the files, so that what is recorded is what was shown."""

    review: Review
    items: trust_store.Trusted
    files: set[str]
    faults: list[str]

    def record(self) -> None:
        """What was trusted in another worktree's file, or a subfolder's, stays."""
        with trust_store.changing(self.review.project) as trusted:
            for item, file in list(trusted.items()):
                if file in self.files or policy_files.is_limit(item) or not os.path.exists(file):
                    del trusted[item]
            trusted |= self.items


def survey(directory: str, checkout: Checkout) -> Survey:
    loaded, policy = loading.Loaded(directory, checkout), policy_files.Files(checkout)
    items, grants = policy.limits(), list(_in_policy(policy))
    items |= policy.grants()
    for entry in loaded.grants:
        items[trust_store.item("setting", entry.key, entry.written)] = entry.file
        text, meaning = f"{entry.key}: {inline(entry.written)}", loading.TABLE[entry.key].grants
        is_trusted = loaded.is_trusted(entry)
        grants.append(Grant("setting", text, str(meaning), entry.file, entry.line, is_trusted))
    digest = hex_of(ascii(sorted({(grant.kind, grant.text) for grant in grants})))[:16]
    files = {*map(loading.file_in, loaded.folders), *policy.paths}
    faults = [fault for document in policy.projects for fault in document.faults]
    return Survey(Review(loaded.main, tuple(grants), digest), items, files, faults)


def _in_policy(policy: policy_files.Files) -> Iterator[Grant]:
    for rule in policy.allowing():
        meaning = f"needs no person{_extent(rule)}"
        text, is_trusted = f"allow {rule.name}", policy.is_trusted(rule)
        yield Grant("rule", text, meaning, str(rule.file), rule.line, is_trusted)
    if raising := policy.raising():
        meaning, is_trusted = "lets rules allow high risk", policy_files.HIGH_RISK in policy.trusted
        yield Grant("rule", "max_risk: high", meaning, raising.path, raising.risk_line, is_trusted)
    for rule in policy.removed():
        yield Grant("removal", f"deny {rule.name}", "has been removed", str(rule.file))
    if file := policy.removed_risk_limit():
        yield Grant("removal", "max_risk: low", "has been removed", file)


def _extent(rule: Rule) -> str:
    return " (with any arguments)" if rule.kind == "command" and not rule.exact_in else extent(rule)


def require_person(workspace: Workspace) -> None:
    policy_files.require_person(workspace, "trust a project", "ace-hitl trust")


def whole_survey(workspace: Workspace) -> Survey:
    """A broken policy hides rules, which would be neither shown nor kept."""
    found = survey(workspace.directory, workspace.checkout)
    if found.faults:
        raise InvalidInputError(
            f"{found.faults[0]}\nFix that first. Nothing was trusted.", code="invalid_settings"
        )
    return found


def agree(workspace: Workspace, expect: str | None) -> Review:
    require_person(workspace)
    found = whole_survey(workspace)
    if expect is not None and expect.strip() != found.review.digest:
        raise ConflictError(
            "What the project's files grant has changed since it was shown, so nothing was "
            "trusted. Look again: ace-hitl trust",
            code="changed",
        )
    stores = list(workspace.stores.handles("all"))
    found.record()
    _keep_in_sight(workspace, stores)
    if new := found.review.untrusted:
        # A setting's value may hold a token.
        names = [g.text.partition(":")[0] if g.kind == "setting" else g.text for g in new]
        _log(workspace, "trusted", grants=names, digest=found.review.digest)
    return survey(workspace.directory, workspace.checkout).review


def _keep_in_sight(workspace: Workspace, stores: list[StoreHandle]) -> None:
    """What was asked while `root_dir` was not trusted must not vanish now that it is."""
    after = Workspace(workspace.directory, Caller.local(workspace.caller.face), lambda _: None)
    if after.shared_root_dir == workspace.shared_root_dir or not workspace.has_own_files:
        return
    for handle in stores:
        if os.path.isdir(f"{handle.root}/{STATE}"):
            after.worktrees.announce(handle.checkout, handle.root_dir)


def revoke(workspace: Workspace) -> Review:
    """Anyone may. The deny rules that were trusted stay known, since to forget them grants."""
    with trust_store.changing(workspace.checkout.governing().top) as trusted:
        granted = [item for item in trusted if not policy_files.is_limit(item)]
        for item in granted:
            del trusted[item]
    if granted:
        _log(workspace, "untrusted")
    return survey(workspace.directory, workspace.checkout).review


def _log(workspace: Workspace, step: str, **details: Any) -> None:
    if workspace.has_own_files:
        record(workspace, step, **details)


def findings(workspace: Workspace) -> Iterator[Finding]:
    """Of what is written in the settings or the policy, and does not count."""
    for remark in loading.Loaded(workspace.directory, workspace.checkout).remarks:
        kind: FindingKind = "untrusted" if remark.untrusted else "broken"
        yield Finding(kind, remark.file, remark.text, line=remark.line)
    policy = policy_files.Files(workspace.checkout)
    if any(document.faults for document in policy.projects):
        return  # That is a finding already, and comes first.
    for file in dict.fromkeys(grant.file for grant in _in_policy(policy) if not grant.trusted):
        yield Finding("untrusted", file, f"it has changes that are not trusted. {ADVICE}")


def problems(workspace: Workspace) -> Iterator[str]:
    """For an inbox, which outlives edits of the files."""
    if workspace.home.has_files:  # A team server's own settings are not its members' business.
        yield from _in_settings(workspace)
    with suppress(HitlError):  # A listing reports a server that is away.
        for fault in policy_files.load(workspace).faults:
            yield f"{fault.rstrip('.')}. Policy allows nothing until that is fixed."


def _in_settings(workspace: Workspace) -> Iterator[str]:
    try:
        loaded = loading.Loaded(workspace.directory, workspace.checkout)
    except InvalidInputError as error:
        yield str(error)
        return
    yield from map(str, loaded.everyday_remarks)
    if loaded.value("root_dir") != workspace.settings.root_dir:
        yield "root_dir has changed. Start this inbox again to see the events that lie there."
