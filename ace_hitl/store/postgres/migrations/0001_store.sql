CREATE TABLE projects (
    name text PRIMARY KEY,
    approvers text[] NOT NULL DEFAULT '{}',
    policy text
);

CREATE TABLE tokens (
    hash text PRIMARY KEY,
    project text NOT NULL REFERENCES projects,
    name text NOT NULL,
    role text NOT NULL CHECK (role IN ('agent', 'operator', 'admin')),
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX tokens_in_use ON tokens (project, name) WHERE revoked_at IS NULL;

-- The fingerprint of each secret key that a server has started with, and never a key.
CREATE TABLE secret_keys (
    fingerprint bytea PRIMARY KEY,
    first_seen_at timestamptz NOT NULL DEFAULT now()
);

-- All that a step decides by is in the row, so locking it also reads the latest of that.
-- `keeper` is the asker, or '' for what all of a project's agents share.
CREATE TABLE events (
    project text NOT NULL,
    id text COLLATE "C" NOT NULL,
    keeper text NOT NULL,
    session text,
    request_id text,
    shelf text NOT NULL,
    folder text NOT NULL,
    flagged boolean NOT NULL DEFAULT false,
    settled_at timestamptz,
    modified_at timestamptz NOT NULL,
    document text NOT NULL,
    record text NOT NULL,
    mark text,
    last_post text,
    secret bytea,
    clipboard bytea,
    PRIMARY KEY (project, id)
) WITH (fillfactor = 85, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
CREATE INDEX events_live ON events (project, keeper) WHERE settled_at IS NULL OR flagged;
CREATE INDEX events_settled ON events (project, folder, keeper, settled_at)
    WHERE settled_at IS NOT NULL;
CREATE INDEX events_by_session ON events (project, session, settled_at)
    WHERE session IS NOT NULL AND settled_at IS NOT NULL;
CREATE INDEX events_by_ending ON events (project, reverse(id));
CREATE INDEX events_by_request ON events (project, request_id) WHERE request_id IS NOT NULL;
CREATE INDEX events_with_secrets ON events (settled_at) WHERE secret IS NOT NULL;

-- A list's footer counts every folder. Each connection adds to a slot, so few wait for another.
CREATE TABLE counts (
    project text NOT NULL,
    folder text NOT NULL,
    keeper text NOT NULL,
    slot integer NOT NULL,
    events bigint NOT NULL,
    PRIMARY KEY (project, folder, keeper, slot)
) WITH (fillfactor = 50);

CREATE FUNCTION count_event() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    INSERT INTO counts
    SELECT project, folder, keeper, pg_backend_pid() % 61, change
    FROM (VALUES (OLD.project, OLD.folder, OLD.keeper, -1), (NEW.project, NEW.folder, NEW.keeper, 1))
        AS changes (project, folder, keeper, change)
    WHERE project IS NOT NULL
    ORDER BY folder
    ON CONFLICT (project, folder, keeper, slot) DO UPDATE SET events = counts.events + excluded.events;
    RETURN NULL;
END $$;
CREATE TRIGGER counted AFTER INSERT OR DELETE ON events
    FOR EACH ROW EXECUTE FUNCTION count_event();
CREATE TRIGGER recounted AFTER UPDATE OF folder, keeper ON events
    FOR EACH ROW WHEN ((OLD.folder, OLD.keeper) <> (NEW.folder, NEW.keeper))
    EXECUTE FUNCTION count_event();

CREATE TABLE attachments (
    project text NOT NULL,
    event_id text COLLATE "C" NOT NULL,
    name text NOT NULL,
    content bytea NOT NULL,
    PRIMARY KEY (project, event_id, name),
    FOREIGN KEY (project, event_id) REFERENCES events ON DELETE CASCADE
);

-- A key, and a reader's name, are stored as the hashes that name their files in a folder.
CREATE TABLE keys (
    project text NOT NULL,
    hash text NOT NULL,
    event_id text NOT NULL,
    PRIMARY KEY (project, hash)
);

CREATE TABLE mailboxes (
    project text NOT NULL,
    name text NOT NULL,
    last bigint NOT NULL,
    PRIMARY KEY (project, name)
);

CREATE TABLE posts (
    project text NOT NULL,
    mailbox text NOT NULL,
    number bigint NOT NULL,
    id text NOT NULL,
    document text NOT NULL,
    PRIMARY KEY (project, mailbox, number),
    UNIQUE (project, mailbox, id)
);

CREATE TABLE cursors (
    project text NOT NULL,
    mailbox text NOT NULL,
    reader text NOT NULL,
    number bigint NOT NULL,
    PRIMARY KEY (project, mailbox, reader)
);

CREATE TABLE sessions (
    project text NOT NULL,
    id text NOT NULL,
    keeper text NOT NULL,
    record text NOT NULL,
    seen_at timestamptz NOT NULL,
    idle boolean NOT NULL DEFAULT false,
    PRIMARY KEY (project, id)
) WITH (fillfactor = 50);

CREATE TABLE unheard (
    project text NOT NULL,
    session text NOT NULL,
    event_id text NOT NULL,
    PRIMARY KEY (project, session, event_id)
);

-- A row counts only while its process holds the advisory lock `process`.
CREATE UNLOGGED TABLE presence (
    project text NOT NULL,
    subject text NOT NULL,
    presence text NOT NULL,
    process bigint NOT NULL,
    serial bigint NOT NULL,
    PRIMARY KEY (project, subject, process, serial)
);

CREATE TABLE log (
    project text NOT NULL,
    number bigint GENERATED ALWAYS AS IDENTITY,
    id text NOT NULL,
    at timestamptz NOT NULL,
    name text NOT NULL,
    actor text,
    entry text NOT NULL,
    PRIMARY KEY (project, number),
    UNIQUE (project, id, at, name)
);
