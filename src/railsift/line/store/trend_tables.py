"""The tables behind trends, work and assets. Format 1 had none of them."""

TREND_TABLES = """
CREATE TABLE sizes (
    run INTEGER REFERENCES runs ON DELETE CASCADE, rail TEXT, first_m INTEGER NOT NULL,
    depths BLOB NOT NULL, first_cell INTEGER NOT NULL, cells BLOB NOT NULL,
    PRIMARY KEY (run, rail));
CREATE TABLE sensors (
    run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE, setup TEXT NOT NULL, band_hz REAL,
    scale_error REAL NOT NULL);
CREATE TABLE work (
    work INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, date TEXT NOT NULL,
    start_m REAL NOT NULL, end_m REAL NOT NULL, rail TEXT NOT NULL, note TEXT NOT NULL)
"""
