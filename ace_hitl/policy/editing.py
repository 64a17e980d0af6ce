"""Adds rules to a policy file or takes them out, and leaves every other byte of it as it was."""

import os
import stat
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.rules import PolicyChange, Rule, names
from ace_hitl.policy import files, projects
from ace_hitl.policy.document import Document, keys_of
from ace_hitl.policy.judge.places import within
from ace_hitl.store.files import disk
from ace_hitl.store.yaml.edit import with_entry, with_item, without_item
from ace_hitl.system.worktrees import Checkout
from ace_hitl.workspace.workspace import Workspace

_HEADING = "# What agents may do without asking. Try it: ace-hitl policy check LINE\n"
_LINKS = {b".ace", b".ace/hitl", b".ace/hitl/policy.yml", b".ace/hitl/policy.yaml"}
T = TypeVar("T")
Edit = Callable[[str | None, str], tuple[str | None, T]]
"""From a policy's text, if there is one, and its name, to its new text and a result."""


def add(
    workspace: Workspace,
    rules: Sequence[Rule],
    max_risk: str | None = None,
    *,
    user: bool,
    dry_run: bool = False,
    checkout: Checkout | None = None,
    unseen: Collection[Rule] = (),
) -> PolicyChange:
    """On a team, to the project's policy. A `max_risk` that is there already stays.

    What a person adds is trusted, apart from the `unseen` rules and, with any, the `max_risk`.
    """
    checkout = checkout or workspace.checkout
    folder = folder_to_change(workspace, checkout, user=user)
    grants = max_risk or any(rule.decision == "allow" for rule in rules)
    if grants and not dry_run and not needs_trust(workspace, folder):
        files.require_person(workspace, "add allow rules that count at once")

    def extend(old: str | None, path: str) -> tuple[str | None, PolicyChange]:
        new, change = _extended(_HEADING if old is None else old, path, rules, max_risk)
        return new if (change.added or change.max_risk) and not dry_run else old, change

    change = rewrite(workspace, folder, extend)
    if (rules or change.max_risk) and needs_trust(workspace, folder) and not dry_run:
        seen = [rule for rule in (*change.added, *change.present) if rule.bare not in unseen]
        files.trust_own(workspace, checkout, seen, None if unseen else change.max_risk)
    return change


def folder_to_change(workspace: Workspace, checkout: Checkout, *, user: bool) -> str:
    if user and not workspace.is_here(workspace.place):
        raise InvalidInputError("Policy is the server's, which has no file of yours. Drop --user.")
    return files.folder_for(checkout, user=user)


def needs_trust(workspace: Workspace, folder: str) -> bool:
    """The user's own file needs none, even where the project is the home folder."""
    is_home = os.path.realpath(folder) == os.path.realpath(os.path.expanduser("~"))
    return workspace.home.has_files and not is_home


def rewrite(workspace: Workspace, folder: str, edit: Edit[T], path: str | None = None) -> T:
    """The folder's policy file, or on a team the project's policy. No rival's change is lost."""
    if not workspace.home.has_files:
        return projects.rewrite(workspace, lambda old: edit(old, projects.name_of(workspace)))
    with files.as_owner_of(folder), disk.explained(f"{folder}/.ace/hitl"):
        if path is None:
            path = files.file_to_write(folder)
            edit = _within_project(edit, folder) if needs_trust(workspace, folder) else edit
        if not os.path.isdir(os.path.dirname(path)):
            if (unwritten := edit(None, path))[0] is None:
                return unwritten[1]
            disk.make_path(os.path.dirname(path), private=False)
        real = os.path.realpath(path)
        with disk.folder_locked(os.path.dirname(real), shared=False):
            old = files.read(path, "utf-8") if os.path.lexists(path) else None
            new, result = edit(old, path)
            if new is not None and new != old:
                mode = disk.USUAL if old is None else stat.S_IMODE(os.stat(real).st_mode)
                disk.write(real, new, mode)
    return result


def _within_project(edit: Edit[T], folder: str) -> Edit[T]:
    """A clone's link must not turn a rule for one project into a write to just any file."""

    def checked(old: str | None, path: str) -> tuple[str | None, T]:
        new, result = edit(old, path)
        real = os.path.realpath(path)
        if new in (None, old) or within(real, os.path.realpath(folder)):
            return new, result
        from ace_hitl.system import git

        if real == os.path.realpath(files.file_to_write(os.path.expanduser("~"))):
            what = "which holds in every project. Remove the link, or add --user"
        elif _LINKS.intersection(git.run(["ls-files", "-z", ".ace"], folder).stdout.split(b"\0")):
            what = "by a link that came with the repository. Remove the link, or edit that file"
        else:
            return new, result
        raise InvalidInputError(f"Nothing was added: {path} leads to {real}, {what}.")

    return checked


def without(text: str, path: str, unwanted: Collection[Rule]) -> tuple[str, list[Rule]]:
    """Also gives the rules that were taken out, with their lines."""
    body = text.removeprefix("\ufeff")
    mark, before = text[: len(text) - len(body)], Document(body, path)
    gone = [rule for rule in before.rules if rule.bare in unwanted]
    if gone and before.faults:
        raise InvalidInputError(
            f"{before.faults[0]}\nFix that first. Nothing was removed.", code="invalid_settings"
        )
    for at, rule in reversed([*enumerate(before.rules)]):
        if rule in gone:
            index = sum(keys_of(other) == keys_of(rule) for other in before.rules[:at])
            body = without_item(body, keys_of(rule), index)
    after = Document(body, path)
    kept = [rule.bare for rule in before.rules if rule not in gone]
    if gone and (after.faults or [rule.bare for rule in after.rules] != kept):
        raise InvalidInputError(
            f"{path} is laid out so that nothing can be removed safely. Remove line "
            f"{gone[0].line} by hand.",
            code="invalid_settings",
        )
    return mark + body, gone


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
