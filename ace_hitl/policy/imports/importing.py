"""`policy import`: finds other tools' settings, and adds the rules that they convert to.

A file that git tracks was written by whoever made the clone, so its allow rules still need trust.
"""

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from ace_hitl.model.errors import BrokenFileError, InvalidInputError, NotFoundError
from ace_hitl.model.rules import PolicyChange, Rule, Skipped, names
from ace_hitl.policy import editing, files
from ace_hitl.policy.allowing import Target
from ace_hitl.policy.audit import record
from ace_hitl.policy.cautions import cautions, is_unknown
from ace_hitl.policy.imports import intercom
from ace_hitl.policy.imports.claude_code import ClaudePermissions
from ace_hitl.policy.imports.conversion import Conversion
from ace_hitl.system import git
from ace_hitl.system.worktrees import checkout_of
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

INTERCOM = ".intercom/settings.json"
_CLAUDE = (".claude/settings.json", ".claude/settings.local.json")
USUAL = (INTERCOM, *_CLAUDE)
_MOST_RULES = 2000


def carry_over(
    workspace: Workspace,
    path: "str | os.PathLike[str] | None",
    usual: Sequence[str],
    *,
    user: bool,
    dry_run: bool,
) -> PolicyChange:
    if not (dry_run or workspace.has_own_files):
        # A server cannot see the variables of its client's host.
        files.require_person(workspace, "change a server's policy")
    sources = _sources(workspace, path, usual)
    found = {source: _converted(workspace, source, sources) for source in sources}
    rules = tuple(dict.fromkeys(rule for each in found.values() for rule in each.rules))
    if len(rules) > _MOST_RULES:
        raise InvalidInputError(f"That is more than {_MOST_RULES} rules. Nothing was added.")
    cloned = [source for source in sources if _may_be_cloned(source, is_named=path is not None)]
    own = {rule for source in sources if source not in cloned for rule in found[source].rules}
    unseen = tuple(rule for rule in rules if rule.decision == "allow" and rule not in own)
    high = any(each.allows_high_risk for each in found.values())
    arguments = (workspace, rules, high, ", ".join(sources), user, dry_run)
    # An older server, which would trust them, refuses the last two arguments.
    change = _carried(*arguments, unseen, path is not None) if unseen else _carried(*arguments)
    skipped = (each for conversion in found.values() for each in conversion.skipped)
    return change._replace(skipped=tuple(dict.fromkeys((*skipped, *change.skipped))))


def _sources(
    workspace: Workspace, path: "str | os.PathLike[str] | None", usual: Sequence[str]
) -> list[str]:
    if path is not None:
        named = os.path.abspath(os.path.join(workspace.directory, path))
        if not os.path.lexists(named):
            raise NotFoundError(f"{named} not found. Name the file: ace-hitl policy import FILE")
        return [named]
    top = files.folder_for(workspace.checkout, user=False)
    if found := [f"{top}/{name}" for name in usual if os.path.lexists(f"{top}/{name}")]:
        return found
    raise NotFoundError(
        f"{', '.join(usual)} not found in {top}. Name the file: ace-hitl policy import FILE"
    )


def _converted(workspace: Workspace, source: str, sources: list[str]) -> Conversion:
    settings, top = _read(source), files.folder_for(workspace.checkout, user=False)
    if "permissions" not in settings and not settings.keys().isdisjoint(intercom.KEYS):
        return intercom.IntercomSettings(settings, top)
    folder, in_project, limits = os.path.dirname(os.path.dirname(source)), True, []
    if source in (pair := [f"{folder}/{name}" for name in _CLAUDE]):
        in_project = os.path.realpath(folder) != os.path.realpath(os.path.expanduser("~"))
        top = folder if in_project else top
        # Claude Code reads the two files as one.
        for path in (path for path in pair if path != source and os.path.lexists(path)):
            other = ClaudePermissions(_read(path).get("permissions"), top, in_project)
            limits = other.limits if path in sources else other.limits + other.denied
    found = ClaudePermissions(settings.get("permissions"), top, in_project, limits)
    if "permissions" not in settings:
        found.skip(source, "it has neither `permissions` nor a setting of agent-intercom")
    return found


def _read(path: str) -> dict[str, Any]:
    try:
        settings = json.loads(files.read(path))
    except BrokenFileError as error:
        raise InvalidInputError(str(error)) from None
    except json.JSONDecodeError as error:
        raise InvalidInputError(
            f"{path}:{error.lineno}: invalid JSON: {error.msg}. JSON has no comments, and no comma "
            "after a last entry."
        ) from None
    except (RecursionError, ValueError):
        raise InvalidInputError(f"{path}: its JSON is too deep, or a number too long.") from None
    if not isinstance(settings, dict):
        raise InvalidInputError(f"{path}: expected one JSON object, {{…}}.")
    return settings


def _may_be_cloned(source: str, *, is_named: bool) -> bool:
    """Outside git, a project's own files may have come in an archive."""
    for path in (source, os.path.realpath(source)):
        folder, name = os.path.split(path)
        if not checkout_of(os.path.realpath(folder)).git_dir:
            if not is_named:
                return True
            continue
        # In any letter case, as a Mac would find it.
        listed = git.run(["ls-files", "--", f":(icase,literal){name}"], folder)
        if listed.stdout or listed.returncode:
            return True
    return False


@verb("policy.import", "admin", writes=True)
def _carried(
    workspace: Workspace,
    rules: tuple[Rule, ...],
    high: bool,
    source: str,
    user: bool,
    dry_run: bool,
    unseen: tuple[Rule, ...] = (),
    is_named: bool = False,
) -> PolicyChange:
    folder = editing.folder_to_change(workspace, workspace.checkout, user=user)
    waits = editing.needs_trust(workspace, folder)
    if unseen and not (waits or is_named or dry_run):
        raise InvalidInputError(
            "These settings came with the repository, and their allow rules would count at once. "
            "Read them with --dry-run, and then name each file: ace-hitl policy import FILE"
        )
    skipped: list[Skipped] = []
    fitted = dict(_fitted(Target(workspace.home, workspace.place, user=user), rules, skipped))
    in_force = files.load(workspace).rules
    alone = not user and all(r.decision == "deny" or r.bare in fitted.values() for r in in_force)
    change = editing.add(
        workspace,
        [*fitted.values()],
        "high" if high and alone else None,
        user=user,
        dry_run=dry_run,
        unseen={fitted[rule] for rule in unseen if rule in fitted},
    )
    if (change.added or change.max_risk) and not dry_run:
        rule, risk = names(change.added), change.max_risk
        record(workspace, "imported", rule=rule, file=change.file, source=source, max_risk=risk)
    policy = files.load(workspace)
    said = cautions(rule for rule in change.added if not is_unknown(rule))
    if high and "high" not in (policy.max_risk, policy.untrusted_max_risk, change.max_risk):
        reason = "it would widen other rules; set max_risk yourself"
        skipped.append(Skipped("risk_level_threshold", reason))
    if unseen and waits and (dry_run or policy.untrusted):
        said += ("Allow rules that came with the repository count once you agree: ace-hitl trust",)
    return change._replace(skipped=tuple(skipped), cautions=said)


def _fitted(
    target: Target, rules: Sequence[Rule], skipped: list[Skipped]
) -> Iterator[tuple[Rule, Rule]]:
    for rule in rules:
        try:
            yield rule, target.fitted(rule) if rule.decision == "allow" else target.portable(rule)
        except InvalidInputError as error:
            skipped.append(Skipped(rule.name, str(error).rstrip(".")))
