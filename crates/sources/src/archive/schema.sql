-- Version 2 of the archive. A change to it needs a new version, a migration and a fixture.
--
-- No query needs an index that is named a copy. It keeps its table's rows on other pages, so that one
-- bad page loses none. `salvage.rs` tells rows apart by their shapes, which must therefore differ.
PRAGMA page_size = 4096;
PRAGMA application_id = 0x77687978;
PRAGMA user_version = 2;

CREATE TABLE state (
    -- Whether pieces of a forgotten turn, or of a secret that is masked now, may still lie in the file.
    needs_scrubbing INTEGER NOT NULL,
    -- The version of the masker that every turn has been through.
    masker INTEGER NOT NULL
) STRICT;

-- An account is a Claude Code folder. One that has never enabled the archive has no row. Each folder of
-- another agent that it has agreed to has a row too, with that folder's account after a line end.
CREATE TABLE consent (
    account TEXT PRIMARY KEY,
    is_capturing INTEGER NOT NULL
) STRICT;
CREATE INDEX consent_copy ON consent (is_capturing, account);

-- The accounts that agreed to less than is kept now, and have not been told.
CREATE TABLE untold (
    account TEXT NOT NULL
) STRICT;

CREATE TABLE forgotten (
    tombstone TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
CREATE INDEX forgotten_copy ON forgotten (tombstone);

-- The keys of the turns that took place while an account had the archive off.
CREATE TABLE skipped (
    account TEXT,
    turn TEXT,
    PRIMARY KEY (account, turn)
) STRICT, WITHOUT ROWID;
CREATE INDEX skipped_copy ON skipped (account, turn);

-- One for each commit. A cache is valid while the revision that it was made from is here, which it
-- is not in an older backup, or after anything has been forgotten.
CREATE TABLE revisions (
    sequence INTEGER PRIMARY KEY,
    token INTEGER NOT NULL
) STRICT;

CREATE TABLE workplaces (
    -- A hash of the JSON.
    id INTEGER PRIMARY KEY,
    json TEXT NOT NULL
) STRICT;

CREATE TABLE transcripts (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    path TEXT NOT NULL,
    UNIQUE (session, path)
) STRICT;

CREATE TABLE sightings (
    turn TEXT NOT NULL,
    transcript INTEGER NOT NULL,
    line INTEGER NOT NULL,
    PRIMARY KEY (turn, transcript)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_by_transcript ON sightings (transcript);

-- One for each session that has a turn here, so that one which is missing is known to be lost.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    title TEXT,
    branch TEXT,
    parent TEXT
) STRICT;
CREATE INDEX sessions_copy ON sessions (id, title, branch, parent);

-- It stands last, so that the end of a file that was written anew holds nothing else.
CREATE TABLE turns (
    -- A turn gets a new one whenever it changes.
    sequence INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    previous TEXT,
    agent TEXT NOT NULL,
    workplace INTEGER NOT NULL,
    -- Times are in Unix milliseconds.
    time INTEGER NOT NULL,
    until INTEGER NOT NULL,
    records INTEGER NOT NULL,
    -- A checksum, since SQLite does not notice a changed byte.
    digest INTEGER NOT NULL,
    parts TEXT NOT NULL,
    reader INTEGER NOT NULL,
    is_rewound INTEGER NOT NULL,
    -- The files that it edited with the hashes of their lines, and its commits, as JSON.
    work TEXT NOT NULL,
    -- These two are copies that only a salvage reads, so that a turn needs no page but its own.
    first_session TEXT,
    workplace_json TEXT
) STRICT;
CREATE INDEX turns_by_previous ON turns (previous);
