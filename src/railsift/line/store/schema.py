"""The tables of a line store, and the migration from each earlier format to the next.

Positions are metres along the line's reference, and rails are named facing rising positions.
The exceptions are `traces`, `detections`, `details`, `sizes` and a run's `fixes`, which keep what
the run measured along its own travel. When a run is removed, `reference`, `envelopes` and `events`
are rebuilt from those. docs/line.md says what each table holds.
"""

from railsift.line.store.change_tables import CHANGE_TABLES
from railsift.line.store.trend_tables import TREND_TABLES

FORMAT_VERSION = 2

# What each run measured along its own travel.
_TRAVEL_TABLES = """
CREATE TABLE run_samples (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, fingerprint BLOB NOT NULL,
    fixes BLOB NOT NULL, excerpts BLOB NOT NULL);
CREATE TABLE traces (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, first_m INTEGER NOT NULL,
    levels BLOB NOT NULL, texture BLOB NOT NULL, PRIMARY KEY (run, rail));
CREATE TABLE detections (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, travel_m REAL, length_m REAL,
    run_position_m REAL, severity TEXT, kind TEXT, kind_confidence REAL, peak REAL,
    peak_at_least INTEGER, force_kn REAL, speed_kmh REAL, signature BLOB,
    depth_mm REAL, depth_error_mm REAL, depth_at_least INTEGER, dip_mrad REAL, wavelength_m REAL,
    severity_from TEXT);
CREATE INDEX detections_of_run ON detections (run)
"""

SCHEMA = f"""
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE reference (rail TEXT PRIMARY KEY, first INTEGER NOT NULL, texture BLOB NOT NULL);
CREATE TABLE inherited_reference (
    rail TEXT PRIMARY KEY, first INTEGER NOT NULL, texture BLOB NOT NULL);
CREATE TABLE runs (
    run INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, date TEXT, direction INTEGER,
    start_m REAL, end_m REAL, km_assessed REAL, match REAL, odometer_error REAL,
    source_key TEXT, signal_key TEXT NOT NULL, network TEXT, summary TEXT,
    started TEXT, renewed INTEGER NOT NULL DEFAULT 0, doubts TEXT NOT NULL DEFAULT '',
    shortest_m REAL, spectrum_db TEXT, journey INTEGER, alignment TEXT, added TEXT,
    unit TEXT, vehicle TEXT NOT NULL DEFAULT '', source_bytes INTEGER);
{_TRAVEL_TABLES};
CREATE TABLE envelopes (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, first_m INTEGER NOT NULL,
    levels BLOB NOT NULL, agreement BLOB, PRIMARY KEY (run, rail));
CREATE TABLE sites (
    site INTEGER PRIMARY KEY AUTOINCREMENT, rail TEXT NOT NULL, position_m REAL NOT NULL,
    length_m REAL NOT NULL, family TEXT NOT NULL DEFAULT 'point');
CREATE TABLE events (
    site INTEGER REFERENCES sites, run INTEGER REFERENCES runs ON DELETE CASCADE,
    run_position_m REAL, severity TEXT, kind TEXT, kind_confidence REAL, peak REAL,
    peak_at_least INTEGER, force_kn REAL, speed_kmh REAL, contrast REAL, signature BLOB,
    envelope REAL, on_foreign_track INTEGER NOT NULL DEFAULT 0,
    change TEXT, faint INTEGER NOT NULL DEFAULT 0,
    depth_mm REAL, depth_error_mm REAL, depth_at_least INTEGER, dip_mrad REAL, wavelength_m REAL,
    severity_from TEXT,
    PRIMARY KEY (site, run)) WITHOUT ROWID;
CREATE INDEX events_of_run ON events (run);
CREATE TABLE verdicts (
    entry INTEGER PRIMARY KEY, site INTEGER NOT NULL REFERENCES sites, verdict TEXT NOT NULL,
    found_kind TEXT NOT NULL, note TEXT NOT NULL, verdict_date TEXT NOT NULL, severity TEXT,
    after_run INTEGER NOT NULL, date_stated INTEGER NOT NULL DEFAULT 1,
    withdrawn INTEGER NOT NULL DEFAULT 0);
CREATE INDEX verdicts_of_site ON verdicts (site);
CREATE TABLE imported (row TEXT PRIMARY KEY) WITHOUT ROWID;
{CHANGE_TABLES};
{TREND_TABLES}
"""

# Format 1 kept no traces, so its runs cannot be aligned again. They keep their events and
# envelopes. While any of them remains, each rebuild starts from the reference that they made.
_FROM_1 = f"""
CREATE TABLE inherited_reference (
    rail TEXT PRIMARY KEY, first INTEGER NOT NULL, texture BLOB NOT NULL);
DELETE FROM reference WHERE NOT EXISTS (SELECT 1 FROM runs);
DELETE FROM facts WHERE name IN ('first_run', 'fixes') AND NOT EXISTS (SELECT 1 FROM runs);
INSERT INTO inherited_reference SELECT * FROM reference;
INSERT INTO facts SELECT 'inherited_fixes', json FROM facts WHERE name = 'fixes';
INSERT INTO facts SELECT 'reference_direction', '' || json_extract(json, '$.direction')
    FROM facts WHERE name = 'first_run';
ALTER TABLE runs ADD started TEXT;
ALTER TABLE runs ADD renewed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD doubts TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD shortest_m REAL;
ALTER TABLE runs ADD spectrum_db TEXT;
ALTER TABLE runs ADD journey INTEGER;
ALTER TABLE runs ADD alignment TEXT;
ALTER TABLE runs ADD added TEXT;
ALTER TABLE runs ADD unit TEXT;
ALTER TABLE runs ADD vehicle TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD source_bytes INTEGER;
UPDATE runs SET journey = run,
    unit = (SELECT json_extract(json, '$') FROM facts WHERE name = 'unit');
DELETE FROM facts WHERE name = 'unit';
{_TRAVEL_TABLES};
ALTER TABLE envelopes ADD agreement BLOB;
ALTER TABLE sites ADD family TEXT NOT NULL DEFAULT 'point';
UPDATE sites SET family = coalesce(
    (SELECT kind FROM events WHERE site = sites.site LIMIT 1), 'corrugation') WHERE length_m > 0;
ALTER TABLE events ADD envelope REAL;
ALTER TABLE events ADD on_foreign_track INTEGER NOT NULL DEFAULT 0;
ALTER TABLE events ADD change TEXT;
ALTER TABLE events ADD faint INTEGER NOT NULL DEFAULT 0;
ALTER TABLE events ADD depth_mm REAL;
ALTER TABLE events ADD depth_error_mm REAL;
ALTER TABLE events ADD depth_at_least INTEGER;
ALTER TABLE events ADD dip_mrad REAL;
ALTER TABLE events ADD wavelength_m REAL;
ALTER TABLE events ADD severity_from TEXT;
UPDATE events SET envelope = peak;
DROP TABLE states;
ALTER TABLE verdicts ADD date_stated INTEGER NOT NULL DEFAULT 1;
ALTER TABLE verdicts ADD withdrawn INTEGER NOT NULL DEFAULT 0;
{CHANGE_TABLES};
{TREND_TABLES}
"""

MIGRATIONS = {1: _FROM_1}
"""By format, the statements that make it the next one. The states are worked out afterwards."""
