"""Makes a restored database safe to serve from. It stays shut until the last step, so a recovery
that is cut short can be run again."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from ace_hitl.lifecycle import withdrawing
from ace_hitl.model.errors import AmbiguousError, ConflictError, NotFoundError
from ace_hitl.model.record import step_of
from ace_hitl.model.team import Member, Project, Recovery, UncertainEvent
from ace_hitl.server import team_admin
from ace_hitl.store.postgres import accounts, maintenance
from ace_hitl.workspace.team import Team
from ace_hitl.workspace.workspace import Caller, Workspace


def recover(
    team: Team, keep: Sequence[str], *, nothing_lost: bool, force: bool, dry_run: bool
) -> Recovery:
    database, local = team.database, team.local
    if not (force or maintenance.is_restored(database)):
        raise ConflictError(
            "This database shows no sign of a restore, and nothing was changed. After a restore of "
            "its files or to a point in time, or a failover that lost commits, add --force.",
            code="not_restored",
        )
    in_use = [each for each in accounts.members(database, None) if not each.revoked_at]
    named = [_named(name, in_use) for name in keep]
    kept = [each for each in in_use if nothing_lost or each in named]
    revoked, uncertain = [each for each in in_use if each not in kept], list[UncertainEvent]()
    if not dry_run:
        maintenance.hold(database)
    for project in accounts.projects(database):
        workspace = team.workspace(project, Caller.local(local.caller.face), local.warn)
        if not nothing_lost:
            uncertain += _void(team, workspace, project, dry_run)
        if not dry_run:
            for member in (each for each in revoked if each.project == project.name):
                team_admin.revoke(workspace, member.name, project.name)
            names = [each.name for each in kept if each.project == project.name]
            said = {"nothing_lost": nothing_lost, "kept_tokens": names}
            step = step_of(workspace.call(), "project.recovered", f"project:{project.name}", said)
            database.log(project.name, [step])
    if not (dry_run or nothing_lost):
        maintenance.forget_credentials(database)
        maintenance.skip_slack_history(database)
    if not dry_run:
        maintenance.release(database)
    return Recovery(revoked, kept, uncertain)


def _named(typed: str, in_use: list[Member]) -> Member:
    name = typed.strip().lower()
    found = [each for each in in_use if name in (each.name, f"{each.project}/{each.name}")]
    if not found:
        raise NotFoundError(
            "--keep names a token that is not in use here. To list those that are, give --dry-run "
            "without it."
        )
    if len(found) > 1:
        raise AmbiguousError(
            f"'{name}' has a token in several projects. Name one: --keep {found[0].project}/{name}"
        )
    return found[0]


def _void(
    team: Team, workspace: Workspace, project: Project, dry_run: bool
) -> Iterator[UncertainEvent]:
    with workspace.home.open() as lifecycle:
        for event_id, record in maintenance.records(team.database, project.name):
            event = lifecycle.peek(event_id) if withdrawing.may_be_unused(record) else None
            if event and withdrawing.is_in_doubt(event):
                may_run = bool(event.effect and (event.open or event.effect.state == "due"))
                yield UncertainEvent(project.name, event_id, event.title, not event.open, may_run)
                if not dry_run:
                    withdrawing.void(lifecycle, workspace.call(), event_id)
            elif record.answer and not (dry_run or record.consumed or record.restored_at):
                with lifecycle.store.lock(event_id):
                    marked = record._replace(restored_at=datetime.now(UTC))
                    lifecycle.store.save_record(event_id, marked)
