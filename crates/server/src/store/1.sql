-- Version 1 of the server's database, for SQLite and PostgreSQL alike. A change to it is a further
-- file in `MIGRATIONS`, with a fixture. Times are in Unix seconds, and flags are 0 or 1.

-- One for each commit to the log. A cursor or an index is valid while the one that it names is here,
-- which it is not after a restore from an older backup.
CREATE TABLE revisions (
    sequence BIGINT PRIMARY KEY,
    token BIGINT NOT NULL
);

-- The changes that a restore must not undo, as JSON. Each server copies them to its ledger.
CREATE TABLE facts (
    sequence BIGINT PRIMARY KEY,
    id BIGINT NOT NULL,
    fact TEXT NOT NULL
);

-- Its one row names the file or the table in which the database was last seen.
CREATE TABLE whereabouts (id TEXT NOT NULL);
INSERT INTO whereabouts VALUES ('');

CREATE TABLE tokens (
    -- The SHA-256 of the token. Its first ten digits are the id that the operator sees.
    hash TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    device TEXT,
    created BIGINT NOT NULL,
    is_revoked BIGINT NOT NULL,
    -- A restore may have revived it, so it may only hand in text.
    is_held BIGINT NOT NULL,
    -- It is older than that restore, and its device has not yet said which tokens it knows to be revoked.
    is_witness BIGINT NOT NULL
);

-- The browsers that are signed in. `hash` is the SHA-256 of a cookie, and `token` that of its token.
CREATE TABLE sign_ins (
    hash TEXT PRIMARY KEY,
    token TEXT NOT NULL,
    expires BIGINT NOT NULL
);

-- The token that each subject of an OAuth issuer stands for.
CREATE TABLE subjects (
    -- The SHA-256 of the issuer's URL and the subject.
    subject TEXT NOT NULL,
    hash TEXT PRIMARY KEY
);

CREATE TABLE owners (
    name TEXT PRIMARY KEY,
    -- The end of the log after the owner's last whole sync. A query waits for the index to get there.
    settled BIGINT NOT NULL
);

CREATE TABLE shares (
    owner TEXT NOT NULL,
    -- The project's key.
    project TEXT NOT NULL,
    share TEXT NOT NULL,
    PRIMARY KEY (owner, project)
);

-- The marks that stand. Each is in the log as well, under the same id.
CREATE TABLE marks (
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (owner, id)
);

-- The records of one place are seen by the same users.
CREATE TABLE places (
    id BIGINT PRIMARY KEY,
    owner TEXT NOT NULL,
    -- The key of the first of its projects.
    project TEXT NOT NULL,
    holds_turns BIGINT NOT NULL,
    projects TEXT NOT NULL
);
CREATE INDEX places_by_project ON places (owner, project);

-- The log. It keeps only the latest entry of each id.
CREATE TABLE records (
    -- The first sequence number that it had. The index knows it by this.
    number INTEGER PRIMARY KEY,
    -- It gets a new one whenever it changes.
    sequence BIGINT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    id TEXT NOT NULL,
    -- The machine that has all of it already, or empty.
    machine TEXT NOT NULL,
    place BIGINT,
    -- These five are only set for a note or a turn. `document` is the id that people see, and
    -- `previous` is that of the turn before.
    document BIGINT,
    previous BIGINT,
    time BIGINT,
    agent TEXT,
    marks_a_decision BIGINT,
    bytes BIGINT NOT NULL,
    -- An `Entry` as JSON, or NULL once its project has been withdrawn.
    entry TEXT,
    UNIQUE (id, owner)
);
CREATE INDEX records_by_owner ON records (owner, sequence);
CREATE INDEX records_by_place ON records (place, time);
CREATE INDEX decisions_by_place ON records (place, time) WHERE marks_a_decision = 1;
CREATE INDEX records_by_document ON records (document);
CREATE INDEX records_by_previous ON records (previous);

-- The turns of each session and the entry with its title, by the short id that people see.
CREATE TABLE sightings (
    number BIGINT NOT NULL,
    session BIGINT NOT NULL,
    PRIMARY KEY (number, session)
);
CREATE INDEX sightings_by_session ON sightings (session);

-- It has one row.
CREATE TABLE feeding (
    -- Empty unless a server is feeding OpenSearch. It starts with that server's process id.
    lease TEXT NOT NULL,
    -- How often the operator has asked for a new index.
    rebuilds BIGINT NOT NULL
);
INSERT INTO feeding VALUES ('', 0);
