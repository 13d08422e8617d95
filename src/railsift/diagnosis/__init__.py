"""What a railway engineer asks of a run: where, what kind, how severe, and wheel or rail.

Each diagnosis is a stage, and every stage runs with every detector. A stage has up to three parts:

- `REACH_M`, how far behind and ahead of a place it reads the signal. The tiles' halo covers it.
- A pure function `scan_...`, from an `AlignedTile` to the stage's record in a `TileScan`.
- A class that takes those records in order, judges them by the `Criteria`, and gives events.

A new stage is named in `pipeline/scan.py`, and in `pipeline/merge.py` if it gives events.
"""
