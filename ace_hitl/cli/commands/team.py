from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, get_args

import click

from ace_hitl.cli.command import command, group, one_of, repeatable
from ace_hitl.cli.console import Console
from ace_hitl.model.record import Role
from ace_hitl.model.team import Member, Project, UncertainEvent
from ace_hitl.model.text import MAX_TEXT_BYTES, one_line
from ace_hitl.model.times import iso

if TYPE_CHECKING:
    from ace_hitl.model.bundles import Copied
    from ace_hitl.server.team import TeamAdmin


_ROLES = get_args(Role)
_database_option = click.option(
    "--database",
    metavar="URL",
    envvar="ACE_HITL_DATABASE",
    help="The team's PostgreSQL. Default: $ACE_HITL_DATABASE, or else the server at "
    "$ACE_HITL_URL, with an admin's token.",
)


def _open_admin(console: Console, database: str | None) -> "AbstractContextManager[TeamAdmin]":
    from ace_hitl.server.team import open_admin

    return open_admin(console.hitl(), database)


@command(
    "create",
    "ace-hitl token create builder --role agent",
    "TOKEN=$(ace-hitl token create on-call --role operator --project shop)",
)
@click.argument("name")
@one_of(
    "--role",
    _ROLES,
    required=True,
    help="An agent asks. An operator also answers. An admin also manages the project.",
)
@click.option("--project", metavar="NAME", help="Default: your token's, or else `default`.")
@_database_option
def create(
    console: Console, /, name: str, role: str, project: str | None, database: str | None
) -> None:
    """Make a token, and print it this once. The audit log knows its owner by NAME."""
    with _open_admin(console, database) as admin:
        member, made = admin.create(name, role, project)
    if not console.json:  # Stdout has only the token, so that `$(...)` gives it.
        said = f"The token of {_whose(member)}. Keep it now: it is not shown again."
        console.aside("token", {}, said)
    console.result({**member._asdict(), "token": made}, made)


@command("list", "ace-hitl token list")
@click.option("--project", metavar="NAME", help="Default: your token's, or else all.")
@_database_option
def list_tokens(console: Console, /, project: str | None, database: str | None) -> None:
    """The owners of tokens, revoked ones too."""
    with _open_admin(console, database) as admin:
        members = admin.members(project)
    rows = [
        (m.name, m.role, m.project, iso(m.created_at), iso(m.revoked_at) if m.revoked_at else "")
        for m in members
    ]
    table = _table(("NAME", "ROLE", "PROJECT", "CREATED", "REVOKED"), rows)
    console.result(members, table or "No tokens. Make one: ace-hitl token create NAME --role ROLE")


@command("revoke", "ace-hitl token revoke builder")
@click.argument("name")
@click.option("--project", metavar="NAME", help="Needed only if several have a token of that name.")
@_database_option
def revoke(console: Console, /, name: str, project: str | None, database: str | None) -> None:
    """End a token on every server, with its sign-ins and open waits. Its events stay."""
    with _open_admin(console, database) as admin:
        member = admin.revoke(name, project)
    console.result(member, f"The token of {_whose(member)} is revoked.")


@command("list", "ace-hitl project list")
@_database_option
def list_projects(console: Console, /, database: str | None) -> None:
    """Each project, with its approvers. The JSON has its policy's text."""
    with _open_admin(console, database) as admin:
        projects = admin.projects()
    console.result(projects, _projects(projects) or "No projects. The first token makes one.")


@command(
    "set",
    "ace-hitl project set shop --approver release-manager --approver on-call",
    "ace-hitl project set shop --no-approvers --policy policy.yml",
)
@click.argument("name")
@repeatable(
    "--approver",
    "approvers",
    metavar="NAME",
    help="Only these may answer, in place of those before.",
)
@click.option("--no-approvers", is_flag=True, help="Any operator may answer.")
@click.option(
    "--policy",
    metavar="FILE",
    type=click.Path(allow_dash=True),
    help="Check this policy file, and store a copy. An empty one removes it; - is stdin.",
)
@_database_option
def set_project(
    console: Console,
    /,
    name: str,
    approvers: tuple[str, ...],
    no_approvers: bool,
    policy: str | None,
    database: str | None,
) -> None:
    """Change a project's approvers or policy. What you do not name stays as it is."""
    if approvers and no_approvers:
        raise click.UsageError("Give --approver or --no-approvers, not both.")
    text = policy and console.read_file(policy, "policy", "--policy", MAX_TEXT_BYTES)
    wanted = [*approvers] if approvers or no_approvers else None
    with _open_admin(console, database) as admin:
        changed = admin.set_project(name, wanted, text, policy or "")
    console.result(changed, _projects([changed]))


@command(
    "recover",
    "ace-hitl recover --dry-run",
    "ace-hitl recover --keep builder --keep shop/on-call",
    "ace-hitl recover --nothing-lost   # a planned move",
)
@click.option(
    "--database",
    metavar="URL",
    envvar="ACE_HITL_DATABASE",
    required=True,
    help="The restored PostgreSQL. Default: $ACE_HITL_DATABASE.",
)
@repeatable(
    "--keep",
    metavar="[PROJECT/]NAME",
    help="Keep this token: it was not revoked or replaced since the backup.",
)
@click.option(
    "--nothing-lost",
    is_flag=True,
    help="Keep everything: the servers were stopped before the dump, and have not run since.",
)
@click.option("--force", is_flag=True, help="Even if the database shows no sign of a restore.")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
def recover(console: Console, /, database: str, keep: tuple[str, ...], **flags: bool) -> None:
    """Let a restored database serve again, with no old token and no old approval.

    It revokes the tokens, ends the sign-ins, and cancels each question that may have been answered
    or used since the backup.
    """
    from ace_hitl.server import team

    done = team.recover(console.hitl(), database, keep, **flags)
    tokens = [
        (member.name, member.role, member.project, fate)
        for fate, members in (("revoked", done.revoked), ("kept", done.kept))
        for member in members
    ]
    events = [(e.id, e.project, _fate_of(e), one_line(e.title)[:60]) for e in done.events]
    if flags["dry_run"]:
        ending = "Nothing was changed: this is a dry run."
    elif flags["nothing_lost"]:
        ending = "The database serves again, as it was."
    else:
        ending = (
            "The database serves again. Approvers and policy are those of the backup: check them "
            "with `ace-hitl project list`. Then make new tokens with `ace-hitl token create`."
        )
    parts = (
        _table(("TOKEN", "ROLE", "PROJECT", "NOW"), tokens),
        _table(("EVENT", "PROJECT", "NOW", "TITLE"), events),
        ending,
    )
    console.result(done, "\n\n".join(filter(None, parts)))


def _fate_of(event: UncertainEvent) -> str:
    fate = "escalated" if event.answered and event.effect_may_have_run else "cancelled"
    return fate + "; its effect may have run" * event.effect_may_have_run


def _whose(member: Member) -> str:
    return f"{member.name} ({member.role}, project {member.project})"


def _projects(projects: list[Project]) -> str:
    rows = [
        (p.name, ", ".join(p.approvers) or "any operator", "set" if p.policy else "none")
        for p in projects
    ]
    return _table(("PROJECT", "APPROVERS", "POLICY"), rows)


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *rows))
    return "\n".join(lines) if rows else ""


token = group("token", "The tokens of a team server.", create, list_tokens, revoke)
project = group(
    "project", "A team's projects, which do not see each other.", list_projects, set_project
)


_directory = click.argument("directory", metavar="[DIR]", required=False, type=click.Path())
_project = click.option("--project", metavar="NAME", help="With --database. Default: `default`.")
_SURPLUS = "a second folder. A database's URL goes after --database."


@command(
    "import",
    "ace-hitl import --requester builder",
    "ace-hitl import ~/shop --database postgresql://hitl@db/hitl --project shop",
    surplus=_SURPLUS,
)
@_directory
@_database_option
@_project
@click.option(
    "--requester",
    metavar="NAME",
    help="The agent's token that takes over the sessions, and the answers not yet collected.",
)
def import_(
    console: Console, /, directory: str | None, requester: str | None, **remote: Any
) -> None:
    """Copy the stores of a repository (default: this one) to a project on a server. It runs no
    effect, deletes nothing and may be repeated. Exits 1 if something could not be copied."""
    from ace_hitl.api.transfer import import_files
    from ace_hitl.model.bundles import Remote

    copied = import_files(console.hitl(), _checked(directory), Remote(**remote), requester)
    _report(console, copied, "Imported")


@command(
    "export",
    "ace-hitl export",
    "ace-hitl export ~/backup --database postgresql://hitl@db/hitl --project shop",
    surplus=_SURPLUS,
)
@_directory
@_database_option
@_project
def export(console: Console, /, directory: str | None, **remote: Any) -> None:
    """Copy a project on a server into the store of a folder (default: this one). It runs no
    effect, deletes nothing and may be repeated. Exits 1 if something could not be copied."""
    from ace_hitl.api.transfer import export_files
    from ace_hitl.model.bundles import Remote

    copied, store = export_files(console.hitl(), _checked(directory), Remote(**remote))
    _report(console, copied, f"Exported to {store}")


def _checked(directory: str | None) -> str | None:
    """A URL may have a password, so it must not become a folder's name or a part of an error."""
    if directory == "" or "://" in (directory or ""):
        raise click.UsageError("DIR takes a folder. A database's URL goes after --database.")
    return directory


def _report(console: Console, copied: "Copied", done: str) -> None:
    lines = [f"{omission.kind}: {omission.message}" for omission in copied.omitted]
    lines += [
        f"{done}.",
        f"Events: {copied.events:,} new, {copied.updated:,} updated, "
        f"{copied.unchanged:,} unchanged. Sessions: {copied.sessions:,}. "
        f"Messages: {copied.messages:,}. Log lines: {copied.steps:,}.",
    ]
    if copied.failed:
        lines.append("What is named above was not copied. Fix it, and run this again.")
    console.result(copied, "\n".join(lines))
    if copied.failed:
        click.get_current_context().exit(1)
