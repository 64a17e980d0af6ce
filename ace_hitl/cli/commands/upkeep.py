import click

from ace_hitl.cli.command import command, scope_option
from ace_hitl.cli.console import Console
from ace_hitl.model.text import one_line
from ace_hitl.model.times import read_duration
from ace_hitl.model.upkeep import Connection, Finding


@command("doctor", "ace-hitl doctor", "ace-hitl doctor --fix --scope all")
@click.option("--fix", is_flag=True, help="Fix what is safe to fix, and drop the index.")
@scope_option
def doctor(console: Console, /, fix: bool, scope: str | None) -> None:
    """Report broken files, duplicate ids, left-over files, doubtful effects, and worktrees that
    lack an agent's set-up. Exits 1 if anything is still wrong. Without --fix it writes nothing.

    With ACE_HITL_URL, it says whether that server answers, and whom it takes you for.
    """
    hitl = console.hitl()
    findings = hitl.doctor(fix=fix, scope=scope)
    if all(finding.kind != "server" for finding in findings) and (known := hitl._connection()):
        console.inform("connection", known._asdict(), _introduction(known))
    left = [finding for finding in findings if not finding.fixed]
    console.result(findings, "\n".join([*map(_line, findings), _verdict(findings, left)]))
    if left:
        click.get_current_context().exit(1)


def _introduction(known: Connection) -> str:
    rights = (
        f"an {known.role} in project {known.project}"
        if known.role
        else "with the one token of a server on files, which may do anything"
    )
    return f"{known.url} answers (ace-hitl {known.version}). You are {known.name}, {rights}."


def _line(finding: Finding) -> str:
    state = "fixed" if finding.fixed else "fixable" if finding.fixable else None
    kind = f"{finding.kind} ({state})" if state else finding.kind
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    return f"{kind}: {place}: {finding.message}"


def _verdict(findings: list[Finding], left: list[Finding]) -> str:
    if not findings:
        return "Nothing is wrong."
    fixable = sum(finding.fixable for finding in left)
    verdict = f"\n{len(findings)} found, {len(findings) - len(left)} fixed."
    return f"{verdict} To fix {fixable}: ace-hitl doctor --fix" if fixable else verdict


@command(
    "archive", "ace-hitl archive --older-than 30d", "ace-hitl archive --older-than 0 --dry-run"
)
@click.option(
    "--older-than",
    metavar="TIME",
    help="Required. Time since the last change of state; 0 means every settled event.",
)
@click.option("--dry-run", is_flag=True, help="Only say what would be moved.")
@scope_option
def archive(console: Console, /, older_than: str | None, dry_run: bool, scope: str | None) -> None:
    """Move answered and cancelled events to the archive, except those with a living waiter or an
    effect that is due or running. Exits 1 if one could not be moved."""
    if older_than is None:
        message = "--older-than is required: a time such as 30d, or 0 for every settled event."
        raise click.UsageError(message)
    result = console.hitl().archive(read_duration(older_than), dry_run=dry_run, scope=scope)
    rows = [f"{event.id}  {one_line(event.title)}" for event in result.archived]
    verdict = f"{'Would archive' if dry_run else 'Archived'}: {len(rows)}"
    verdict += f". Failed: {len(result.failed)}" if result.failed else ""
    console.result(result, "\n".join([*rows, verdict]))
    if result.failed:
        click.get_current_context().exit(1)


@command("prune", "ace-hitl prune --older-than 90d --dry-run", "ace-hitl prune --older-than 90d")
@click.option(
    "--older-than", metavar="TIME", help="Required. Time since the last step, as 90d; 0 is any."
)
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
@scope_option
def prune(console: Console, /, older_than: str | None, dry_run: bool, scope: str | None) -> None:
    """Delete settled events and threads for good, with their messages, attachments and backups,
    and reports of that age. An answer that its asker has not collected stays, as does an effect
    that needs a person, and the audit log. Exits 1 if one could not be deleted."""
    if older_than is None:
        message = "--older-than is required: a time such as 90d, or 0 for all that is settled."
        raise click.UsageError(message)
    seconds = read_duration(older_than)
    if seconds and not older_than.strip()[-1].isalpha():  # Elsewhere a bare number is seconds.
        message = f"--older-than needs a unit, such as {older_than.strip()}d for days."
        raise click.UsageError(message)
    result = console.hitl().prune(seconds, dry_run=dry_run, scope=scope)
    rows = [f"{row.id}  {one_line(row.title)}" for row in result.events]
    rows += [f"{row.id}  {one_line(row.title)} — kept: still needed" for row in result.kept]
    verdict = f"{'Would delete' if dry_run else 'Deleted'}: events {len(result.events)}"
    verdict += f", reports {result.reports}"
    verdict += f". Failed: {len(result.failed)}" if result.failed else ""
    console.result(result, "\n".join([*rows, verdict]))
    if result.failed:
        click.get_current_context().exit(1)
