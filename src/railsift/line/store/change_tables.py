"""The tables behind change detection. Format 1 had none of them.

`details` is what each run measured. The others are worked out from it, in order of time.
"""

CHANGE_TABLES = """
CREATE TABLE details (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, piece INTEGER, signal BLOB NOT NULL,
    PRIMARY KEY (run, rail, piece));
CREATE TABLE memory (
    rail TEXT, piece INTEGER, signal BLOB, challenger BLOB, blocks BLOB, PRIMARY KEY (rail, piece));
CREATE TABLE comparisons (
    step INTEGER PRIMARY KEY, run INTEGER NOT NULL, work TEXT, learned INTEGER NOT NULL,
    km_compared REAL NOT NULL, coherence REAL, threshold REAL);
CREATE TABLE coherences (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, first_block INTEGER NOT NULL,
    percents BLOB NOT NULL, PRIMARY KEY (run, rail));
CREATE TABLE changes (
    run INTEGER NOT NULL, step INTEGER NOT NULL, site INTEGER NOT NULL, rail TEXT NOT NULL,
    position_m REAL NOT NULL, outcome TEXT NOT NULL, score REAL, coherence REAL,
    earlier_runs INTEGER, first_run INTEGER, shown_score REAL, shown_coherence REAL,
    misses INTEGER NOT NULL, next_step INTEGER, evidence BLOB);
CREATE INDEX changes_of_run ON changes (run);
CREATE INDEX changes_of_site ON changes (site);
CREATE INDEX changes_by_next_step ON changes (next_step, misses)
"""
