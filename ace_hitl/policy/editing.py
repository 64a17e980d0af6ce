"""Adds rules to a policy file, and leaves every other byte of it as it was."""

import os
import stat
from collections.abc import Sequence

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.rules import PolicyChange, Rule, names
from ace_hitl.policy import files, projects
from ace_hitl.policy.document import Document, keys_of
from ace_hitl.store.files import disk
from ace_hitl.store.yaml.edit import with_entry, with_item
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.workspace import Workspace

_HEADING = "# What agents may do without asking. Try it: ace-hitl policy check LINE\n"


def add(
    workspace: Workspace,
    rules: Sequence[Rule],
    max_risk: str | None = None,
    *,
    user: bool,
    dry_run: bool = False,
    checkout: Checkout | None = None,
) -> PolicyChange:
    """On a team, to the project's policy. A `max_risk` that is there already stays."""
    checkout = checkout or workspace.checkout
    folder = folder_to_change(workspace, checkout, user=user)
    grants = max_risk or any(rule.decision == "allow" for rule in rules)
    if grants and not dry_run and not needs_trust(workspace, folder):
        files.require_person(workspace, "add allow rules that count at once")
    if workspace.home.has_files:
        change = _add_to_file(folder, rules, max_risk, dry_run)
        if (rules or change.max_risk) and not (user or dry_run):
            files.trust_own(workspace, checkout, (*change.added, *change.present), change.max_risk)
        return change

    def extend(old: str | None) -> tuple[str | None, PolicyChange]:
        new, change = _extended(old or _HEADING, projects.name_of(workspace), rules, max_risk)
        return new if (change.added or change.max_risk) and not dry_run else old, change

    return projects.rewrite(workspace, extend)


def folder_to_change(workspace: Workspace, checkout: Checkout, *, user: bool) -> str:
    if user and not workspace.is_here(workspace.place):
        raise InvalidInputError("Policy is the server's, which has no file of yours. Drop --user.")
    return files.folder_for(checkout, user=user)


def needs_trust(workspace: Workspace, folder: str) -> bool:
    """The user's own file needs none, even where the project is the home folder."""
    is_home = os.path.realpath(folder) == os.path.realpath(os.path.expanduser("~"))
    return workspace.home.has_files and not is_home


def _add_to_file(
    folder: str, rules: Sequence[Rule], max_risk: str | None, dry_run: bool
) -> PolicyChange:
    with files.as_owner_of(folder), disk.explained(f"{folder}/.ace/hitl"):
        path = files.file_to_write(folder)
        if (rules or max_risk) and not dry_run:
            disk.make_path(os.path.dirname(path), private=False)
        real = os.path.realpath(path)
        with disk.folder_locked(os.path.dirname(real), shared=dry_run):
            exists = os.path.lexists(path)
            text = files.read(path, "utf-8") if exists else _HEADING
            text, change = _extended(text, path, rules, max_risk)
            if (change.added or change.max_risk) and not dry_run:
                mode = stat.S_IMODE(os.stat(real).st_mode) if exists else disk.USUAL
                disk.write(real, text, mode)
    return change


def _extended(
    text: str, path: str, rules: Sequence[Rule], max_risk: str | None
) -> tuple[str, PolicyChange]:
    body = text.removeprefix("\ufeff")  # It is put back below.
    before = Document(body, path)
    if before.faults:
        raise InvalidInputError(
            f"{before.faults[0]}\nFix that first. Nothing was added.", code="invalid_settings"
        )
    had, wanted = _by_meaning(before), {rule.bare: rule for rule in rules}
    new = [rule for rule in wanted if rule not in had]
    mark, newline = text[: len(text) - len(body)], "\r\n" if "\r\n" in text else "\n"
    for rule in new:
        body = _with_rule(body, wanted[rule], newline)
    if max_risk := None if before.max_risk else max_risk:
        body = with_entry(body, ["max_risk"], max_risk, newline)
    after = Document(body, path)
    has = _by_meaning(after)
    if after.faults or set(has) != {*had, *new}:
        raise InvalidInputError(
            f"{path} is laid out so that nothing can be added safely. Add by hand: {names(new)}",
            code="invalid_settings",
        )
    present = tuple(has[rule] for rule in wanted if rule in had)
    added = tuple(has[rule] for rule in new)
    return mark + body, PolicyChange(path, added, present, max_risk=max_risk)


def _by_meaning(document: Document) -> dict[Rule, Rule]:
    return {rule.bare: rule for rule in document.rules}


def _with_rule(text: str, rule: Rule, newline: str) -> str:
    folder = {} if rule.exact_in == "." else {"in": rule.exact_in}
    item = {"exact": rule.text, **folder} if rule.exact_in else rule.text
    item = {"rule": rule.text, "advice": rule.advice} if rule.advice else item
    return with_item(text, keys_of(rule), item, newline)
