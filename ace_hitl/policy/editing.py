"""Adds rules to a policy file, and leaves every other byte of it as it was."""

import os
import stat
from collections.abc import Sequence
from typing import Any

import yaml

from ace_hitl.model.errors import InvalidInputError
from ace_hitl.model.rules import PolicyChange, Rule, names
from ace_hitl.policy import files, projects
from ace_hitl.policy.document import SECTIONS, Document, is_empty, root_of
from ace_hitl.store.files import disk
from ace_hitl.store.yaml.edit import with_entry
from ace_hitl.store.yaml.write import inline
from ace_hitl.workspace.workspace import Workspace

_HEADING = "# What agents may do without asking. Try it: ace-hitl policy check LINE\n"


def add(
    workspace: Workspace,
    rules: Sequence[Rule],
    max_risk: str | None = None,
    *,
    user: bool,
    dry_run: bool = False,
) -> PolicyChange:
    """On a team, to the project's policy. A `max_risk` that is there already stays."""
    if user and not workspace.is_here(workspace.place):
        raise InvalidInputError("Policy is the server's, which has no file of yours. Drop --user.")
    if workspace.home.has_files:
        change = _add_to_file(files.folder_for(workspace, user=user), rules, max_risk, dry_run)
        if (rules or change.max_risk) and not (user or dry_run):
            files.trust_own(workspace, (*change.added, *change.present), change.max_risk)
        return change

    def extend(old: str | None) -> tuple[str | None, PolicyChange]:
        new, change = _extended(old or _HEADING, projects.name_of(workspace), rules, max_risk)
        return new if (change.added or change.max_risk) and not dry_run else old, change

    return projects.rewrite(workspace, extend)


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
            text = files.read(path) if exists else _HEADING
            text, change = _extended(text, path, rules, max_risk)
            if (change.added or change.max_risk) and not dry_run:
                mode = stat.S_IMODE(os.stat(real).st_mode) if exists else disk.USUAL
                disk.write(real, text, mode)
    return change


def _extended(
    text: str, path: str, rules: Sequence[Rule], max_risk: str | None
) -> tuple[str, PolicyChange]:
    before = Document(text, path)
    if before.faults:
        raise InvalidInputError(
            f"{before.faults[0]}\nMend that first. Nothing was added.", code="invalid_settings"
        )
    had, wanted = _by_meaning(before), list(dict.fromkeys(map(_meaning, rules)))
    new = [rule for rule in wanted if rule not in had]
    body = text.removeprefix("\ufeff")
    mark, newline = text[: len(text) - len(body)], "\r\n" if "\r\n" in text else "\n"
    for rule in new:
        body = _with_rule(body, rule, newline)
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


def _meaning(rule: Rule) -> Rule:
    return rule._replace(file=None, line=None)


def _by_meaning(document: Document) -> dict[Rule, Rule]:
    return {_meaning(rule): rule for rule in document.rules}


def _with_rule(text: str, rule: Rule, newline: str) -> str:
    folder = {} if rule.exact_in == "." else {"in": rule.exact_in}
    item = inline({"exact": rule.text, **folder} if rule.exact_in else rule.text)
    keys, node, indent = [*SECTIONS[rule.kind], rule.decision], root_of(text), 0
    while keys and isinstance(node, yaml.MappingNode):
        found = next((pair for pair in node.value if pair[0].value.lower() == keys[0]), None)
        if not found:
            break
        keys, node, indent = keys[1:], found[1], found[0].start_mark.column + 2
    if getattr(node, "flow_style", False):
        for at, key in enumerate(reversed(keys)):
            item = f"{key}: {{{item}}}" if at else f"{key}: [{item}]"
        return _in_brackets(text, node, item)
    if node is not None and is_empty(node):
        text = text[: node.start_mark.index] + text[node.end_mark.index :]
        end = node.start_mark.index
    else:
        indent = node.start_mark.column if node else 0
        end = _last(node).end_mark.index if node else len(text)
    lines = [*(f"{key}:" for key in keys), f"- {item}"]
    added = "".join(f"{' ' * (indent + 2 * at)}{line}{newline}" for at, line in enumerate(lines))
    at = text.find("\n", max(end - 1, 0)) + 1 or len(text)
    gap = newline if text[:at] and not text[:at].endswith("\n") else ""
    return text[:at] + gap + added + text[at:]


def _in_brackets(text: str, node: Any, item: str) -> str:
    at = _last_in(node).end_mark.index if node.value else node.start_mark.index + 1
    return f"{text[:at]}{', ' * bool(node.value)}{item}{text[at:]}"


def _last_in(node: Any) -> Any:
    return node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]


def _last(node: Any) -> Any:
    """A block's own end lies past the comments that follow it; its last value's does not."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = _last_in(node)
    return node
