"""An admin's verbs. A token reaches its own project, and whoever opens the database reaches all."""

import re
from typing import TYPE_CHECKING

from ace_hitl.model.errors import (
    AmbiguousError,
    InvalidInputError,
    NotFoundError,
    NotPermittedError,
    UnsupportedOperationError,
)
from ace_hitl.model.ids import hex_of
from ace_hitl.model.questions import checked_approvers
from ace_hitl.model.record import Role, step_of
from ace_hitl.model.team import DEFAULT_PROJECT, Member, Project, checked_team_name
from ace_hitl.model.text import MAX_TEXT_BYTES, too_large
from ace_hitl.model.threads import is_person
from ace_hitl.model.verdicts import POLICY
from ace_hitl.workspace.verbs import verb
from ace_hitl.workspace.workspace import Workspace

if TYPE_CHECKING:
    from ace_hitl.store.postgres.database import Database

_OUR_NAMES = ("ace-hitl", "nobody", POLICY)


@verb("token.create", "admin", writes=True)
def admit(
    workspace: Workspace, name: str, role: Role, project: str | None, token_hash: str
) -> Member:
    """The caller makes the token, so a reply that is lost holds nothing that only it had."""
    database, project = _reach(workspace, project)
    from ace_hitl.store.postgres import accounts

    name, project = checked_team_name(name, "token"), project or DEFAULT_PROJECT
    if name in _OUR_NAMES or (role == "agent" and is_person(name)):
        raise InvalidInputError(
            f"'{name}' has a meaning of its own in threads or the log. Name the token's owner, "
            "such as builder or on-call."
        )
    if not re.fullmatch(r"[0-9a-f]{64}", token_hash):
        raise InvalidInputError("A token's hash is its SHA-256, in hexadecimal.")
    with database.locked("roster", project):
        existing = accounts.holder(database, token_hash)
        if existing and existing[0][:3] == (name, role, project):
            return existing[0]
        member = accounts.admit(database, project, name, role, token_hash)
        _log(workspace, project, "token.created", f"token:{name}", role=role)
    return member


@verb("token.list", "admin")
def members(workspace: Workspace, project: str | None) -> list[Member]:
    database, project = _reach(workspace, project)
    from ace_hitl.store.postgres import accounts

    return accounts.members(database, project)


@verb("token.revoke", "admin")
def revoke(workspace: Workspace, name: str, project: str | None) -> Member:
    """One that is revoked already stays so."""
    database, project = _reach(workspace, project)
    from ace_hitl.store.postgres import accounts

    name = checked_team_name(name, "token")
    named = [each for each in accounts.members(database, project) if each.name == name]
    in_use = [each for each in named if not each.revoked_at]
    if not named:
        where = f" in project '{project}'" if project else ""
        raise NotFoundError(f"There is no token of that name{where}. See: ace-hitl token list")
    if len(in_use) > 1:
        raise AmbiguousError(
            f"'{name}' has a token in several projects: "
            f"{', '.join(each.project for each in in_use)}. Name one with --project."
        )
    if not in_use:
        return named[-1]
    with database.transaction():
        member = accounts.revoke(database, in_use[0].project, name)
        _log(workspace, member.project, "token.revoked", f"token:{name}", role=member.role)
    return member


@verb("project.list", "admin")
def projects(workspace: Workspace) -> list[Project]:
    database, project = _reach(workspace, None)
    from ace_hitl.store.postgres import accounts

    return accounts.projects(database, project)


@verb("project.set", "admin", writes=True)
def set_project(
    workspace: Workspace, name: str, approvers: list[str] | None, policy: str | None
) -> Project:
    """None leaves a part as it is."""
    database, name = _reach(workspace, name)[0], checked_team_name(name, "project")
    from ace_hitl.store.postgres import accounts

    names = (checked_team_name(each, "token") for each in checked_approvers(approvers or ()))
    wanted, policy = tuple(dict.fromkeys(names)), policy and checked_policy(policy, "the policy")
    with database.locked("roster", name):
        if not (found := accounts.projects(database, name)):
            raise NotFoundError(
                f"There is no project '{name}'. See: ace-hitl project list. Its first token makes "
                f"one: ace-hitl token create NAME --role admin --project {name}"
            )
        project = before = found[0]
        if approvers is not None:
            project = project._replace(approvers=wanted)
        if policy is not None:
            project = project._replace(policy=policy if policy.strip() else None)
        if project != before:
            accounts.save(database, project)
            details = {
                "approvers": [*project.approvers],
                "policy_sha256": project.policy and hex_of(project.policy),
            }
            _log(workspace, name, "project.changed", f"project:{name}", **details)
    able = {each.name for each in accounts.members(database, name) if each.may_answer}
    for unable in (each for each in wanted if each not in able):
        workspace.warn(
            f"'{unable}' cannot answer yet, unless as a member of Slack. Make a token: "
            f"ace-hitl token create {unable} --role operator --project {name}"
        )
    return project


def checked_policy(text: str, source: str) -> str:
    from ace_hitl.policy.document import Document

    text = text.replace("\r\n", "\n")
    if len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise too_large("policy", MAX_TEXT_BYTES)
    if faults := Document(text, source).faults:
        raise InvalidInputError("\n".join((*faults, "Nothing was changed.")))
    return text


def _reach(workspace: Workspace, project: str | None) -> "tuple[Database, str | None]":
    """With no project, all of them."""
    if workspace.home.has_files:
        raise UnsupportedOperationError(
            "This server keeps files, and has one token and no projects. For a team: "
            "ace-hitl serve --database URL"
        )
    from ace_hitl.workspace.project import ProjectStores

    own, role = ProjectStores.of(workspace), workspace.caller.role
    project = None if project is None else checked_team_name(project, "project")
    if role and project not in (None, own.project.name):
        raise NotPermittedError(
            f"This token is of project '{own.project.name}'. For another, use one of its admins' "
            "tokens, or --database.",
            code="wrong_project",
        )
    return own.database, own.project.name if role else project


def _log(workspace: Workspace, project: str, name: str, about: str, **details: object) -> None:
    step = step_of(workspace.call(), name, about, details)
    _reach(workspace, project)[0].log(project, [step])
