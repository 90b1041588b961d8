"""The store's formats. `PRAGMA user_version` counts the migrations that a file has been through.

A released migration never changes: add another at the end, and a fixture of the format that it leaves behind.
Each holds its own SQL, so that no edit elsewhere can change it.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable

# Long texts come last in a row, so that SQLite reads the figures without walking through them.
_FIRST = """
CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL,
    run INTEGER NOT NULL,
    shared INTEGER NOT NULL,
    finish_reason TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER,
    latency_ms REAL,
    cost REAL,
    model_version TEXT,
    details TEXT,
    text TEXT NOT NULL,
    request TEXT
);
CREATE INDEX calls_by_key ON calls (key);
CREATE TABLE call_ids (next INTEGER NOT NULL);
INSERT INTO call_ids VALUES (1);

CREATE TABLE case_sets (id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE);
CREATE TABLE cases (
    case_set INTEGER NOT NULL,
    position INTEGER NOT NULL,
    id TEXT NOT NULL,
    content TEXT NOT NULL,
    PRIMARY KEY (case_set, position)
);
CREATE UNIQUE INDEX cases_by_id ON cases (case_set, id);

CREATE TABLE runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    resume_key TEXT,
    case_set INTEGER NOT NULL,
    created TEXT NOT NULL,
    finished TEXT,
    setup TEXT NOT NULL,
    document TEXT
);
CREATE TABLE outputs (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    case_id TEXT NOT NULL,
    system TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    call INTEGER,
    digest TEXT,
    chars INTEGER,
    error TEXT
);
CREATE INDEX outputs_by_case ON outputs (run, position);
CREATE TABLE scores (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    case_id TEXT NOT NULL,
    system TEXT NOT NULL,
    metric TEXT NOT NULL,
    value REAL,
    missing TEXT,
    repeat INTEGER NOT NULL,
    judge_repeat INTEGER NOT NULL,
    dimension TEXT NOT NULL,
    rater TEXT NOT NULL,
    opponent TEXT NOT NULL,
    shown_order TEXT NOT NULL,
    calls TEXT,
    details TEXT,
    reason TEXT NOT NULL
);
CREATE INDEX scores_by_case ON scores (run, position);

CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    created TEXT NOT NULL,
    document TEXT NOT NULL
);

CREATE TABLE draws (
    id INTEGER PRIMARY KEY,
    property TEXT NOT NULL,
    population TEXT NOT NULL,
    hand_picked INTEGER NOT NULL,
    run INTEGER NOT NULL,
    seed TEXT NOT NULL,
    created TEXT NOT NULL
);
CREATE INDEX draws_by_property ON draws (property, population);
CREATE TABLE draw_units (
    draw INTEGER NOT NULL REFERENCES draws (id),
    case_id TEXT NOT NULL,
    repeat INTEGER NOT NULL,
    system TEXT NOT NULL,
    opponent TEXT NOT NULL,
    case_digest TEXT NOT NULL,
    output_digest TEXT NOT NULL,
    opponent_digest TEXT NOT NULL,
    stratum TEXT NOT NULL,
    probability REAL NOT NULL,
    position INTEGER,
    round INTEGER,
    PRIMARY KEY (draw, case_id, repeat, system)
);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    property TEXT NOT NULL,
    low REAL NOT NULL,
    high REAL NOT NULL,
    case_digest TEXT NOT NULL,
    output_digest TEXT NOT NULL,
    opponent_digest TEXT NOT NULL,
    rater TEXT NOT NULL,
    by_model INTEGER NOT NULL,
    role TEXT NOT NULL,
    value REAL,
    note TEXT NOT NULL,
    created TEXT NOT NULL,
    undone TEXT
);
CREATE INDEX labels_by_property ON labels (property);
"""


def _execute_all(db: sqlite3.Connection, script: str) -> None:
    """`executescript` would commit first, and a migration must be all or nothing."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""


def _first(db: sqlite3.Connection) -> None:
    _execute_all(db, _FIRST)


def _second(db: sqlite3.Connection) -> None:
    """The tables stay as they are. A run's `setup` gains fields that a reader of format 1 would fail on.

    They are its new and removed cases, the slices of an early stop, how its repeats were made, the gate's
    new keys, and a `max_drop` of "auto".
    """


# A query uses an index on an expression only if it spells the expression in the same way.
_THIRD = """
CREATE INDEX runs_by_time ON runs (coalesce(finished, created), number);
CREATE INDEX runs_by_resume_key ON runs (resume_key);
CREATE INDEX runs_by_change ON runs (json_extract(setup, '$.change'));
CREATE INDEX results_by_kind ON results (kind, key);

ALTER TABLE labels ADD COLUMN filed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE labels ADD COLUMN first INTEGER NOT NULL DEFAULT 0;
ALTER TABLE draws ADD COLUMN filed INTEGER NOT NULL DEFAULT 0;
UPDATE labels SET created = substr(created, 1, 19) || printf('.%06d+00:00', id % 1000000);
UPDATE draws SET created = substr(created, 1, 19) || printf('.%06d+00:00', id % 1000000);
"""


def _third(db: sqlite3.Connection) -> None:
    """Indexes keep commands from reading the whole history, and `filed` marks what a labels file has.

    That file orders labels by time, so those of one second get microseconds that keep their order. A run's
    `setup` gains its labels file, its anchor, its code, and the earlier verdicts on its change.
    """
    _execute_all(db, _THIRD)


def _fourth(db: sqlite3.Connection) -> None:
    """The tables stay as they are, and a reader of format 3 would fail on what they can now hold.

    A call's `details` gain passages and a trajectory. A run's `setup` gains the gate's `max_increase`, and
    each metric's `reduce`, `k` and `retrieval`.
    """


def _fifth(db: sqlite3.Connection) -> None:
    """A label on a rubric keeps its parts, as a JSON object."""
    db.execute("ALTER TABLE labels ADD COLUMN parts TEXT")


MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_first, _second, _third, _fourth, _fifth]
