"""Gather a run's millimetres, with what tells its vehicle and sensor from another's."""

import json
from dataclasses import dataclass

from railsift.diagnosis.shape import Sensing, join_cells
from railsift.diagnosis.sizes import Sizes, join_sizes
from railsift.line.store import Store
from railsift.line.store.sizes import save_sizes
from railsift.pipeline.run_scan import RunScan


@dataclass(frozen=True)
class RunSizes:
    rails: dict[str, Sizes]
    """By the run's own name for the rail; empty if its sensor gives no millimetres."""
    setup: str
    """Runs that differ in this may come from different vehicles, whether or not those are named."""
    scale_error: float
    """The standard error that an uncertain mass gives all its millimetres, as a share."""

    def save(self, store: Store, run: int) -> None:
        for rail, sizes in self.rails.items():
            save_sizes(store, run, rail, sizes)
        band_hz = min((sizes.band_hz for sizes in self.rails.values()), default=None)
        row = run, self.setup, band_hz, self.scale_error
        store.execute("INSERT INTO sensors VALUES (?, ?, ?, ?)", row)


def collect_sizes(run_scan: RunScan) -> RunSizes:
    recording, scanner, tiles = run_scan.recording, run_scan.scanner, run_scan.tile_scans
    rails: dict[str, Sizes] = {}
    for rail in range(len(scanner.arrangement.rails)):
        roughness = join_cells([tile.shape[rail].roughness for tile in tiles])
        if sizes := join_sizes([tile.sizes[rail] for tile in tiles], roughness):
            rails[scanner.arrangement.side(rail)] = sizes
    vehicle = scanner.settings.vehicle
    # A rate that is taken from a column of times differs in its last digits from file to file.
    rate = f"{recording.rate_hz or 0:.2g}"
    wheels = sorted(channel.name for channel in recording.channels)
    setup = [vehicle.name, vehicle.unsprung_kg, recording.unit, rate, wheels, bool(rails)]
    scale_error = Sensing(recording.quantity, vehicle.unsprung_kg).scale_error
    return RunSizes(rails, json.dumps(setup), scale_error)
