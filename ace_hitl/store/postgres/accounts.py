"""Projects, tokens and sign-ins. Of a token or a sign-in's key, only a hash is kept."""

from typing import Any

from ace_hitl.model.errors import ConflictError, NotFoundError
from ace_hitl.model.record import Role
from ace_hitl.model.team import Member, Project
from ace_hitl.store.postgres.database import Database

ACCOUNTS_CHANGED = "*roster"
"""The wakeup for any change, so that no server goes by what it remembers."""
_MEMBER = "tokens.name, role, project, created_at, revoked_at"


def holder(database: Database, token_hash: str) -> tuple[Member, Project] | None:
    query = f"""SELECT {_MEMBER}, approvers, policy
        FROM tokens JOIN projects ON projects.name = project
        WHERE hash = %s AND revoked_at IS NULL"""
    for *member, approvers, policy in database.run(query, (token_hash,)):
        return Member(*member), _project(member[2], approvers, policy)
    return None


def signed_in(database: Database, key_hash: str) -> str | None:
    """The hash of the token that a sign-in was given for, while that lasts."""
    query = "SELECT token_hash FROM sign_ins WHERE hash = %s AND expires_at > now()"
    token_hash: str | None = database.first(query, (key_hash,))
    return token_hash


def sign_in(database: Database, key_hash: str, token_hash: str, life_s: int) -> None:
    statement = """WITH expired AS (DELETE FROM sign_ins WHERE expires_at < now())
        INSERT INTO sign_ins VALUES (%s, %s, now() + make_interval(secs => %s))"""
    database.run(statement, (key_hash, token_hash, life_s))


def sign_out(database: Database, project: str, key_hash: str) -> None:
    with database.transaction():
        database.run("DELETE FROM sign_ins WHERE hash = %s", (key_hash,))
        database.wake(project, ACCOUNTS_CHANGED)


def admit(database: Database, project: str, name: str, role: Role, token_hash: str) -> Member:
    with database.transaction():
        create_project(database, project)
        made = database.run(
            f"""INSERT INTO tokens (hash, project, name, role) VALUES (%s, %s, %s, %s)
            ON CONFLICT DO NOTHING RETURNING {_MEMBER}""",
            (token_hash, project, name, role),
        )
    if not made:
        raise ConflictError(
            f"'{name}' already has a token in project '{project}'. To replace it, first: "
            f"ace-hitl token revoke {name} --project {project}",
            code="token_exists",
        )
    return Member(*made[0])


def members(database: Database, project: str | None) -> list[Member]:
    query = f"""SELECT {_MEMBER} FROM tokens WHERE project = coalesce(%s, project)
        ORDER BY project, name, created_at"""
    return [Member(*row) for row in database.run(query, (project,))]


def revoke(database: Database, project: str, name: str) -> Member:
    statement = f"""UPDATE tokens SET revoked_at = now()
        WHERE project = %s AND name = %s AND revoked_at IS NULL RETURNING {_MEMBER}"""
    with database.transaction():
        for row in database.run(statement, (project, name)):
            database.wake(project, ACCOUNTS_CHANGED)
            return Member(*row)
    raise NotFoundError(
        f"'{name}' has no token in project '{project}'. List them: ace-hitl token list"
    )


def create_project(database: Database, project: str) -> None:
    """Make it, unless it is there."""
    database.run("INSERT INTO projects (name) VALUES (%s) ON CONFLICT DO NOTHING", (project,))


def projects(database: Database, name: str | None = None) -> list[Project]:
    query = (
        "SELECT name, approvers, policy FROM projects WHERE name = coalesce(%s, name) ORDER BY 1"
    )
    return [_project(*row) for row in database.run(query, (name,))]


def save(database: Database, project: Project) -> None:
    with database.transaction():
        database.run(
            "UPDATE projects SET approvers = %s, policy = %s WHERE name = %s",
            ([*project.approvers], project.policy, project.name),
        )
        database.wake(project.name, ACCOUNTS_CHANGED)


def _project(name: str, approvers: Any, policy: str | None) -> Project:
    return Project(name, tuple(approvers), policy)
