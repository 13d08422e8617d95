"""The tables behind trends, work and assets. Of these, format 1 had only a shorter `states`."""

TREND_TABLES = """
CREATE TABLE states (
    site INTEGER PRIMARY KEY REFERENCES sites, row_site INTEGER, asset_type TEXT, last_run INTEGER,
    key_run INTEGER, runs_seen INTEGER, graded_run INTEGER, level INTEGER, reason TEXT, news TEXT,
    accepted TEXT, kind TEXT, kind_confidence REAL, trend TEXT, contrast REAL, depth_mm REAL,
    depth_error_mm REAL, depth_at_least INTEGER, dip_mrad REAL, wavelength_m REAL, growth_pct REAL,
    growth_error_pct REAL, growth_mm REAL, growth_per TEXT, growth_of TEXT, next_limit TEXT,
    limit_mm REAL, limit_date TEXT, limit_date_earliest TEXT, limit_date_latest TEXT,
    days_left REAL);
CREATE TABLE verdict_parts (
    entry INTEGER REFERENCES verdicts, site INTEGER REFERENCES sites, PRIMARY KEY (entry, site));
CREATE TABLE sizes (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, first_m INTEGER NOT NULL,
    depths BLOB NOT NULL, first_cell INTEGER NOT NULL, cells BLOB NOT NULL,
    PRIMARY KEY (run, rail));
CREATE TABLE sensors (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, setup TEXT NOT NULL, band_hz REAL,
    scale_error REAL NOT NULL);
CREATE TABLE work (
    work INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, date TEXT NOT NULL,
    start_m REAL NOT NULL, end_m REAL NOT NULL, rail TEXT NOT NULL, note TEXT NOT NULL,
    after_run INTEGER NOT NULL);
CREATE TABLE recognised_grinding (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT NOT NULL, start_m REAL NOT NULL,
    end_m REAL NOT NULL);
CREATE TABLE assets (
    site INTEGER PRIMARY KEY REFERENCES sites, label TEXT NOT NULL, asset_type TEXT NOT NULL,
    listed INTEGER NOT NULL);
CREATE TABLE acceptances (
    site INTEGER REFERENCES sites, entry INTEGER, accepted TEXT NOT NULL, note TEXT NOT NULL,
    after_run INTEGER NOT NULL, level INTEGER NOT NULL, depth_mm REAL, PRIMARY KEY (site, entry));
CREATE TABLE outlooks (
    site INTEGER REFERENCES sites, run INTEGER REFERENCES runs ON DELETE CASCADE, limit_mm REAL,
    days_left REAL, PRIMARY KEY (site, run)) WITHOUT ROWID;
CREATE TABLE records (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, codes BLOB NOT NULL);
CREATE TABLE surveys (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, first_section INTEGER NOT NULL,
    levels BLOB NOT NULL, assessed BLOB NOT NULL, PRIMARY KEY (run, rail));
CREATE TABLE cache (key TEXT PRIMARY KEY, array BLOB NOT NULL)
"""
