from typing import TYPE_CHECKING

import click

from ace_hitl.cli.command import command, database_option
from ace_hitl.cli.console import Console

if TYPE_CHECKING:
    from ace_hitl.model.bundles import Copied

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
@database_option
@_project
@click.option(
    "--requester",
    metavar="NAME",
    help="The agent's token that takes over the sessions, and the answers not yet collected.",
)
def import_(
    console: Console,
    /,
    directory: str | None,
    database: str | None,
    project: str | None,
    requester: str | None,
) -> None:
    """Copy the stores of a repository (default: this one) to a project on a server. It runs no
    effect, deletes nothing and may be repeated. Exits 1 if something could not be copied."""
    from ace_hitl.api.transfer import import_files
    from ace_hitl.model.bundles import Remote

    remote = Remote(database, project)
    _report(
        console, import_files(console.hitl(), _checked(directory), remote, requester), "Imported"
    )


@command(
    "export",
    "ace-hitl export",
    "ace-hitl export ~/backup --database postgresql://hitl@db/hitl --project shop",
    surplus=_SURPLUS,
)
@_directory
@database_option
@_project
def export(
    console: Console, /, directory: str | None, database: str | None, project: str | None
) -> None:
    """Copy a project on a server into the store of a folder (default: this one). It runs no
    effect, deletes nothing and may be repeated. Exits 1 if something could not be copied."""
    from ace_hitl.api.transfer import export_files
    from ace_hitl.model.bundles import Remote

    copied, store = export_files(console.hitl(), _checked(directory), Remote(database, project))
    _report(console, copied, f"Exported to {store}")


def _checked(directory: str | None) -> str | None:
    """A URL may have a password, so it must not become a folder's name or a part of an error."""
    if directory == "" or "://" in (directory or ""):
        message = "DIR takes a folder. A database's URL goes after --database."
        raise click.UsageError(message, click.get_current_context())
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
        lines.append("What is named above was not copied. Mend it, and run this again.")
    console.result(copied, "\n".join(lines))
    if copied.failed:
        click.get_current_context().exit(1)
