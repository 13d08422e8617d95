"""Detect a run's defects, and keep with them what comparing it to other runs needs."""

import datetime
import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress
from railsift.core.recording import Recording
from railsift.core.remedies import option
from railsift.core.settings import Settings
from railsift.core.spool import Spool
from railsift.diagnosis.traces import TEXTURE_A_METRE, Trace, joined
from railsift.dsp.missing import median_of_known
from railsift.line.change.details import DetailPiece, gather_details
from railsift.line.journeys.excerpts import ExcerptKeeper, Excerpts
from railsift.line.journeys.fingerprints import Fingerprint, Fingerprinter
from railsift.line.journeys.sizing import RunSizes, collect_sizes
from railsift.line.journeys.sources import count_bytes, identify_source
from railsift.line.store.strips import LOAD_SHIFT, Strip
from railsift.pipeline.detection import scan_and_calibrate
from railsift.pipeline.model import Model
from railsift.pipeline.result import Result, build_result
from railsift.pipeline.run_scan import RunScan

_LEAST_SHIFT = 0.08
"""Of the static load. Healthy track mostly shifts it by less, which is not worth the space."""


@dataclass(frozen=True)
class Measured:
    """All that a line needs of a run, in a form that a worker can send back.

    Strips are by the run's own rails, along its travel.
    """

    result: Result
    started: datetime.datetime | None
    direction: int
    source_key: str | None
    source_bytes: int
    fixes: pd.DataFrame | None
    events: pd.DataFrame
    """The result's, with `travel_m` at the middle of each, `length_m` and `signature`."""
    envelopes: dict[str, Strip]
    textures: dict[str, Strip]
    fingerprint: Fingerprint
    excerpts: Excerpts
    doubts: tuple[str, ...]
    spectrum_db: list[float]
    """The run's median level in each band of roughness, on the rail where it is lowest."""
    sizes: RunSizes
    details: Spool[DetailPiece]

    @property
    def name(self) -> str:
        return self.result.summary.input.name

    @property
    def shortest_m(self) -> float | None:
        """The shortest wavelength that the run saw at its usual speed, if that is known."""
        findings = self.result.summary.sensor_findings
        blind = (finding for finding in findings if finding.kind == "blind wavelengths")
        return next((finding.figures.get("wavelength_m") for finding in blind), None)

    @property
    def signal_key(self) -> str:
        """The same for the same samples, in whatever file they come."""
        digest = hashlib.sha256()
        for rail, texture in sorted(self.textures.items()):
            digest.update(rail.encode() + np.packbits(texture.values > 0).tobytes())
        return digest.hexdigest()


def measure(
    recording: Recording,
    how: Model | Settings,
    progress: Progress,
    fixes: pd.DataFrame | None = None,
) -> Measured:
    rails = [channel.rail for channel in recording.channels]
    if "unknown" in rails and len(rails) > 1:
        raise RailsiftError(
            f"A line needs the rail of each wheel of {recording.name}; give them with "
            f"{option('setup')}, or choose one wheel with {option('signal')}."
        )
    keeper = ExcerptKeeper(recording)
    fingerprinter = Fingerprinter(keeper.recording)
    run_scan, model = scan_and_calibrate(fingerprinter.recording, how, progress, traced=True)
    result, arrangement = build_result(run_scan, model), run_scan.scanner.arrangement
    traces: dict[str, Any] = {
        arrangement.side(rail): joined(
            [tile_scan.traces[rail] for tile_scan in run_scan.tile_scans]
        )
        for rail in range(len(arrangement.rails))
    }
    findings = (*result.summary.wheel_findings, *result.summary.sensor_findings)
    doubts = [*recording.doubts, *(finding.text for finding in findings if finding.doubt)]
    return Measured(
        result,
        recording.started,
        recording.direction,
        identify_source(recording, result.summary.input.sha256),
        count_bytes(recording),
        fixes,
        _tabulate_for_line(result, recording.direction),
        {rail: _envelope(t, recording) for rail, t in traces.items()},
        {rail: Strip(t.first * TEXTURE_A_METRE, t.texture) for rail, t in traces.items()},
        fingerprinter.fingerprint,
        keeper.excerpts,
        tuple(dict.fromkeys(doubts)),
        _spectrum_db(run_scan),
        collect_sizes(run_scan),
        Spool(gather_details(run_scan)),
    )


def _spectrum_db(run_scan: RunScan) -> list[float]:
    """The median level in each band: of the loudest wheel on the rail where that is lowest."""
    by_wheel = median_of_known(np.array([t.roughness.signal_db for t in run_scan.tile_scans]), 0)
    by_rail = [
        np.fmax.reduce(by_wheel[list(wheels)]) for wheels in run_scan.scanner.arrangement.rails
    ]
    return [*map(float, np.fmin.reduce(by_rail).round(1))]


def _envelope(trace: Trace, recording: Recording) -> Strip:
    """With each metre's mean as its distance from the usual one, which is the static load."""
    values = trace.envelope.copy()
    if np.isfinite(means := values[LOAD_SHIFT]).any():
        load = np.nanmedian(means)
        shift = np.abs(means - load) * (recording.quantity == "force")
        values[LOAD_SHIFT] = np.maximum(shift, _LEAST_SHIFT * abs(load))
    return Strip(trace.first, values)


def _tabulate_for_line(result: Result, direction: int) -> pd.DataFrame:
    """The result's table of events, with the further columns that a line stores."""
    records = result.event_records
    signatures = [np.array(event.signature, "<f2").tobytes() or None for event in records]
    return result.events.assign(
        travel_m=np.array([direction * event.middle_m for event in records], float),
        length_m=np.array([event.length_m for event in records], float),
        signature=np.array(signatures, object),
    )
