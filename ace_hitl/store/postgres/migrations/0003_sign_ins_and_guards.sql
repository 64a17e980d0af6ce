-- A browser's sign-in. `hash` is of its key, under the servers' secret key.
CREATE TABLE sign_ins (
    hash text PRIMARY KEY,
    token_hash text NOT NULL,
    expires_at timestamptz NOT NULL
);

-- One row, of what no dump carries over: where the tables lie, and the transaction that wrote it.
-- In a restored copy the row is there, and is no longer true.
CREATE TABLE identity (
    location text NOT NULL,
    written_by bigint NOT NULL DEFAULT txid_current() % 4294967296
);

CREATE FUNCTION current_location() RETURNS text LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
DECLARE
    cluster bigint;
BEGIN
    IF has_function_privilege('pg_control_system()', 'EXECUTE') THEN
        cluster := (pg_control_system()).system_identifier;
    END IF;
    RETURN concat_ws('/', cluster, (SELECT oid FROM pg_database WHERE datname = current_database()),
        'tokens'::regclass::oid, 'events'::regclass::oid);
END $$;

CREATE FUNCTION is_restored() RETURNS boolean LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    RETURN (
        SELECT bool_and(location = current_location() AND written_by = xmin::text::bigint)
        FROM identity
    ) IS NOT TRUE;
END $$;

-- A dump of version 2 has no such row, but shows itself: it makes its tables by the alphabet, and
-- its whole log in one transaction. One that has served since then is left alone.
INSERT INTO identity SELECT current_location()
WHERE 'migrations'::regclass::oid < 'events'::regclass::oid
    OR (SELECT count(DISTINCT xmin::text) FROM log) > 1;

-- The lock is the one that a migration takes, so nothing that has passed here commits after one.
-- Each code is of a class that version 2 takes for an outage, so its clients try another server.
CREATE FUNCTION require_current() RETURNS void LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF NOT pg_try_advisory_xact_lock_shared(1633903976, 0) THEN
        RAISE 'a newer ace-hitl is migrating the database' USING ERRCODE = '55000';
    END IF;
    IF coalesce(current_setting('ace_hitl.known', true), '2')::integer
        < (SELECT max(version) FROM migrations) THEN
        RAISE 'a newer ace-hitl has migrated the database' USING ERRCODE = '55A01';
    END IF;
    IF current_setting('ace_hitl.recovering', true) IS DISTINCT FROM 'on' AND is_restored() THEN
        RAISE 'the database was restored from a backup' USING ERRCODE = '55A02';
    END IF;
END $$;

-- Version 2 checks nothing once it runs, and is known by its name. psql and pg_restore may write.
CREATE FUNCTION guard_write() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF current_setting('ace_hitl.known', true) IS NOT NULL
        OR current_setting('application_name') = 'ace-hitl' THEN
        PERFORM require_current();
    END IF;
    RETURN NULL;
END $$;

DO $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT tablename FROM pg_tables
        WHERE schemaname = 'ace_hitl' AND tablename NOT IN ('migrations', 'identity', 'counts')
    LOOP
        EXECUTE format('CREATE TRIGGER guarded BEFORE INSERT OR UPDATE OR DELETE ON %I
            FOR EACH STATEMENT EXECUTE FUNCTION guard_write()', name);
    END LOOP;
END $$;
