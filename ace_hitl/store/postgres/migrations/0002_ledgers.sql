-- What the leading server has sent and posted, so that the next one goes on from there.
-- No text of a question and no target's URL is kept here.
CREATE TABLE alerts (
    project text NOT NULL,
    key text NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (project, key)
);

-- `channel` is a project's name, a slash and a channel's id.
CREATE TABLE slack_posts (
    channel text NOT NULL,
    key text NOT NULL,
    ts text COLLATE "C",
    thread text,
    live boolean NOT NULL,
    touched double precision NOT NULL,
    fields text NOT NULL,
    PRIMARY KEY (channel, key)
);
CREATE INDEX slack_posts_live ON slack_posts (channel) WHERE live;
CREATE INDEX slack_posts_by_ts ON slack_posts (ts);
CREATE INDEX slack_posts_by_thread ON slack_posts (thread);

CREATE TABLE slack_marks (
    channel text NOT NULL,
    key text NOT NULL,
    value double precision NOT NULL,
    touched double precision NOT NULL,
    PRIMARY KEY (channel, key)
);
