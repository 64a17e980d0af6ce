"""Large databases, as copies of the rows of one round trip that the program itself has made."""

from benchmarks.rig import Rig
from tests.support.postgres import programs

# Half are archived. The counting trigger is off, as one transaction would update one row for each.
_OURS = """
SET search_path = ace_hitl; SET session_replication_role = replica;
CREATE TEMP TABLE copies AS
    SELECT n, e.id AS original, '9' || substr(lpad(to_hex(n), 6, '0'), 2) AS id,
        CASE WHEN n % 2 = 0 THEN 'archive' ELSE 'next' END AS folder
    FROM generate_series(1, {count}) n, events e WHERE settled_at IS NOT NULL;
INSERT INTO events
    (project, id, keeper, request_id, shelf, folder, settled_at, modified_at, document, record)
    SELECT project, c.id, keeper, request_id || n, CASE WHEN n % 2 = 0 THEN '_archive' ELSE '' END,
        c.folder, settled_at - n * interval '30s', modified_at,
        replace(document, e.id, c.id), record
    FROM copies c JOIN events e ON e.id = original;
INSERT INTO counts SELECT project, c.folder, keeper, -1, count(*)
    FROM copies c JOIN events e ON e.id = original GROUP BY 1, 2, 3;
INSERT INTO log (project, id, at, name, actor, entry)
    SELECT project, c.id, at, name, actor, replace(entry, original, c.id)
    FROM copies c JOIN log l ON l.id = original WHERE name ~ 'created|answered';
"""
_DBOS = """
DO $$ DECLARE found record; BEGIN
    FOR found IN SELECT table_name, string_agg(quote_ident(column_name), ', ') AS names
        FROM information_schema.columns WHERE table_schema = 'dbos'
        AND table_name IN ('workflow_status', 'operation_outputs') AND is_generated = 'NEVER'
        GROUP BY 1 ORDER BY 1 DESC
    LOOP EXECUTE format(
        'INSERT INTO dbos.%I (%s) SELECT %s FROM dbos.%1$I, generate_series(1, {count}) n',
        found.table_name, found.names, replace(found.names, 'workflow_uuid', 'n || workflow_uuid')
    ); END LOOP;
END $$;
"""


def query(rig: Rig, url: str, text: str) -> str:
    psql = (str(programs() / "psql"), url, "-qAt", "-v", "ON_ERROR_STOP=1")
    return rig.run(rig.scratch, *psql, stdin=text).output.strip()


def fill(rig: Rig, url: str, kind: str, count: int) -> None:
    copying = {"hitl": _OURS, "dbos": _DBOS}[kind].format(count=count)
    query(rig, url, f"{copying} VACUUM ANALYZE; CHECKPOINT;")
