"""The tables of a chat's database, and the way from each earlier version to the next."""

VERSION = 3
APPLICATION_ID = int.from_bytes(b"dgym")

# A vote's chance is that with which its rater was asked: 1 for a caller whom the query rule asked,
# and 0 for a vote that nobody asked for. In the queue it is NULL, since it grows with each answer,
# and follows from the two tables below.
_RATINGS = """
CREATE TABLE votes (
    dialogue INTEGER NOT NULL,
    rater TEXT NOT NULL,
    rating INTEGER NOT NULL,
    chance REAL,
    PRIMARY KEY (dialogue, rater)
);
CREATE TABLE queue (
    dialogue INTEGER PRIMARY KEY,
    guess REAL NOT NULL,
    weight REAL NOT NULL,
    key REAL NOT NULL
);
CREATE TABLE answers (
    number INTEGER PRIMARY KEY,
    dialogue INTEGER NOT NULL UNIQUE,
    among INTEGER NOT NULL,
    threshold REAL NOT NULL
);
"""

TABLES = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE conversations (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    request_key TEXT UNIQUE,
    opened REAL NOT NULL,
    greeting TEXT NOT NULL,
    ending TEXT,
    dialogue INTEGER UNIQUE,
    asked INTEGER NOT NULL DEFAULT 0,
    declined INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE exchanges (
    number INTEGER PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations,
    json TEXT NOT NULL
);
CREATE INDEX exchanges_by_conversation ON exchanges (conversation);
CREATE TABLE lessons (
    number INTEGER PRIMARY KEY,
    dialogue INTEGER NOT NULL,
    states BLOB,
    actions BLOB,
    ratings BLOB
);
{_RATINGS}
PRAGMA application_id = {APPLICATION_ID};
"""

MIGRATIONS = {
    # Version 1 kept a few numbers of each dialogue in its reward, which `Learning` rebuilds.
    1: "UPDATE settings SET name = 'reward_1' WHERE name = 'reward';",
    # Version 2 had one rating for each dialogue, in its row.
    2: f"""
    {_RATINGS}
    INSERT INTO votes SELECT dialogue, rater, rating, asked AND rater = 'caller'
        FROM conversations WHERE rating IS NOT NULL;
    ALTER TABLE conversations DROP COLUMN rating;
    ALTER TABLE conversations DROP COLUMN rater;
    ALTER TABLE conversations ADD COLUMN declined INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE lessons ADD COLUMN ratings BLOB;
    UPDATE lessons SET ratings = iif(rating, x'01', x'00') WHERE rating IS NOT NULL;
    ALTER TABLE lessons DROP COLUMN rating;
    """,
}
