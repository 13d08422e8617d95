"""What a run's scan shows at a model's threshold: events, gaps, findings and their summary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.core.display import Card, shown_as_card
from railsift.core.events import COLUMNS, Event
from railsift.core.findings import Finding
from railsift.core.recording import KMH_PER_MPS, Quantity
from railsift.core.settings import Settings
from railsift.core.wording import share_as_percent
from railsift.diagnosis.coverage import Gap, join_gaps, unseen_spans
from railsift.diagnosis.roughness.grinding import plan_grinding
from railsift.diagnosis.roughness.sight import blind_finding
from railsift.diagnosis.sensors import sensor_findings
from railsift.pipeline.evidence import MOST_EXCERPTS, Excerpt, cut_excerpts, worst_first
from railsift.pipeline.merge import Merger, merge_events
from railsift.pipeline.model import Model
from railsift.pipeline.outlines import OVERVIEW_M
from railsift.pipeline.provenance import Origin, railsift_version
from railsift.pipeline.run_scan import RunScan
from railsift.pipeline.sections import tabulate_sections
from railsift.pipeline.suitability import check_suitability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@shown_as_card
@dataclass(frozen=True)
class Summary:
    """The contents of summary.json."""

    input: Origin
    railsift_version: str
    quantity: Quantity
    unit: str
    channels: list[dict[str, Any]]
    settings: Settings
    trained_on: tuple[Origin, ...]
    start_m: float
    end_m: float
    km: float
    km_assessed: float
    """The mean over the rails of the track that at least one wheel assessed."""
    rail_km_assessed: float
    """The sum over the rails, on which false alarms are counted."""
    share_assessed: float
    events: int
    threshold: float
    threshold_extrapolated: bool
    wheel_findings: list[Finding]
    sensor_findings: list[Finding]
    notes: list[str]
    not_assessed_m: dict[str, float]
    """By rail, the track that none of its wheels assessed. An unknown rail has its wheel's name."""

    @property
    def doubts(self) -> list[Finding]:
        """The findings because of which the result may be wrong."""
        return [found for found in (*self.sensor_findings, *self.wheel_findings) if found.doubt]

    def _card(self) -> Card:
        unseen = (f"{metres:,.0f} m ({rail})" for rail, metres in self.not_assessed_m.items())
        findings = [*self.sensor_findings, *self.wheel_findings]
        kinds = dict.fromkeys(finding.kind for finding in findings if not finding.doubt)
        facts = {
            "Assessed": f"{share_as_percent(self.share_assessed)} of {self.km:,.2f} km",
            "Not assessed": ", ".join(unseen),
            "Defects on the assessed track": f"{self.events:,}",
            "Findings on wheels and sensors": ", ".join(kinds) or "none",
            **{f"Note {n} of {len(self.notes)}": note for n, note in enumerate(self.notes[:3], 1)},
        }
        return Card(f"Summary of {self.input.name}", facts, doubts=[d.text for d in self.doubts])


@shown_as_card
@dataclass(frozen=True)
class Result:
    """What `detect` found on a run, and what it could not assess.

    Attributes
    ----------
    events : pandas.DataFrame
        One row for each defect, physically largest first.
    not_assessed : pandas.DataFrame
        The stretches that a wheel did not assess, each with its reason.
    sections : pandas.DataFrame
        One row for each section of each rail, with its figures; NaN where one was not measured.
    roughness : pandas.DataFrame
        Each section's third-octave levels in dB re 1 um, with no row where the sensor is blind.
    summary : Summary
        The contents of summary.json. Its `doubts` tell why the result may be wrong.
    overview : pandas.DataFrame
        For every 10 m: position, speed, each channel's lowest and highest value, the top score.
    model : Model
        The model that scored the run.
    paths : tuple of pathlib.Path
        The files that were read.
    excerpts : dict
        The signal around the worst events, by their row.
    event_records : tuple of Event
        The rows of `events` as objects, unrounded, each with the rule that raised it.

    Examples
    --------
    >>> import railsift
    >>> result = railsift.detect(railsift.simulate(km=0.5))
    >>> round(result.summary.km, 1), len(result.events) == result.summary.events
    (0.5, True)
    """

    events: pd.DataFrame
    not_assessed: pd.DataFrame
    sections: pd.DataFrame
    roughness: pd.DataFrame
    summary: Summary
    overview: pd.DataFrame
    model: Model
    paths: tuple[Path, ...]
    excerpts: dict[int, Excerpt]
    event_records: tuple[Event, ...]

    @property
    def grinding(self) -> pd.DataFrame:
        """The grinding plan: corrugation on one rail, joined across gaps of up to 50 m.

        Returns
        -------
        pandas.DataFrame
            `start_m`, `end_m`, `rail`, the `wavelength_m` and `depth_mm` of the deepest waves,
            `depth_at_least`, the highest `severity`, and how many `stretches` were joined.

        Examples
        --------
        >>> import railsift
        >>> scenario = railsift.Scenario(km=0.5).at_speed(80)
        >>> waves = railsift.place_defects(scenario, 1, kinds=["corrugation"])
        >>> run = railsift.simulate(scenario, waves.assign(wavelength_m=0.2))
        >>> len(railsift.detect(run).grinding)
        1
        """
        return plan_grinding(self.events)

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Plot the whole run: each defect's peak against position, marked by its severity.

        A stretch is a bar, and track that no wheel of a rail assessed is hatched. With both rails,
        the left points up and the right down. It needs the `plots` extra.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on. Their x is `position_m`, so `set_xlim` zooms.

        Examples
        --------
        >>> import railsift
        >>> result = railsift.detect(railsift.simulate(railsift.Scenario(km=0.5)))
        >>> result.plot().get_xlabel()
        'Position (m)'
        """
        from railsift.report.plots import plot_result  # Drawing is a layer up, and loads on use.

        return plot_result(self, ax=ax)

    def plot_event(self, row: int, *, ax: "Axes | None" = None) -> "Axes":
        """Plot each wheel's signal as it passed one event. It needs the `plots` extra.

        Where the rail's shape is known, an inset shows it under a straightedge of 1 m.

        Parameters
        ----------
        row : int
            The event's index in `events`. The signal is kept for the 200 worst.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on. The wheels of the other rail are grey.

        Examples
        --------
        >>> import railsift
        >>> scenario = railsift.Scenario(km=1)
        >>> run = railsift.simulate(scenario, railsift.place_defects(scenario, 2, kinds=["joint"]))
        >>> railsift.detect(run).plot_event(0).get_ylabel()
        'Force (kN)'
        """
        from railsift.report.plots import plot_event

        return plot_event(self, row, ax=ax)

    def _card(self) -> Card:
        columns = [
            "position_m",
            "rail",
            "severity",
            "severity_from",
            "kind",
            "depth_mm",
            "depth_error_mm",
            "depth_at_least",
            "peak",
            "unit",
            "extent_m",
            "speed_kmh",
        ]
        title = f"Result for {self.summary.input.name}, by {self.summary.settings.detector}"
        return replace(self.summary._card(), title=title, table=worst_first(self.events)[columns])


def build_result(run_scan: RunScan, model: Model) -> Result:
    merged, merger = merge_events(run_scan, model, direction=run_scan.recording.direction)
    events, overview = sort_events(merged), _overview(run_scan)
    coverage = (tile_scan.coverage for tile_scan in run_scan.tile_scans)
    gaps = join_gaps(coverage, run_scan.scanner.arrangement, run_scan.span.start)
    table = tabulate_events(events)
    worst = worst_first(table).index[:MOST_EXCERPTS]
    sections, roughness = tabulate_sections(run_scan)
    return Result(
        events=table,
        not_assessed=_gap_table(run_scan, gaps),
        sections=sections,
        roughness=roughness,
        summary=_summary(run_scan, model, merger, events, gaps, overview),
        overview=overview,
        model=model,
        paths=run_scan.recording.paths,
        excerpts=dict(
            zip(worst, cut_excerpts([events[row] for row in worst], run_scan), strict=True)
        ),
        event_records=events,
    )


def _summary(
    run_scan: RunScan,
    model: Model,
    merger: Merger,
    events: Sequence[Event],
    gaps: list[list[Gap]],
    overview: pd.DataFrame,
) -> Summary:
    recording, arrangement, step_m = (
        run_scan.recording,
        run_scan.scanner.arrangement,
        run_scan.scanner.step_m,
    )
    run_km = len(run_scan.span) * step_m / 1000
    unseen = [unseen_spans([gaps[wheel] for wheel in wheels]) for wheels in arrangement.rails]
    unseen_m = [sum(stop - start for start, stop in own) * step_m for own in unseen]
    rail_km = len(unseen) * run_km - sum(unseen_m) / 1000
    firsts = [recording.channels[wheels[0]] for wheels in arrangement.rails]
    rails = [first.name if first.rail == "unknown" else first.rail for first in firsts]
    speed_mps = float(overview["speed_kmh"].median()) / KMH_PER_MPS
    about_events = merger.take_doubts()
    return Summary(
        input=run_scan.origin,
        railsift_version=railsift_version(),
        quantity=recording.quantity,
        unit=recording.unit,
        channels=arrangement.described(step_m),
        settings=model.settings,
        trained_on=model.trained_on,
        start_m=round(recording.direction * run_scan.span.start * step_m, 3),
        end_m=round(recording.direction * run_scan.span.stop * step_m, 3),
        km=round(run_km, 4),
        km_assessed=round(rail_km / len(unseen), 4),
        rail_km_assessed=round(rail_km, 4),
        share_assessed=round(rail_km / len(unseen) / run_km, 6),
        events=len(events),
        threshold=model.threshold(arrangement.most_on_a_rail),
        threshold_extrapolated=model.extrapolation is not None,
        wheel_findings=[
            *chain.from_iterable(map(merger.wheels.diagnose, range(len(recording.channels)))),
            *(finding for finding in about_events if not finding.doubt),
        ],
        sensor_findings=[
            *run_scan.checks.findings(),
            *(finding for finding in about_events if finding.doubt),
            *sensor_findings(
                run_scan.inspector, recording.channels, gaps, merger.doubts.simultaneous_m, step_m
            ),
            *merger.lateral.findings(),
            *check_suitability(run_scan, model, events),
            *merger.sight.findings(),
            blind_finding(recording, run_scan.scanner, merger.sight, events, speed_mps),
        ],
        notes=[
            *recording.notes,
            *arrangement.notes,
            *_speed_notes(model, overview),
            *filter(None, [model.extrapolation]),
            *_corrugation_notes(merger.unsearched_m),
        ],
        not_assessed_m={rail: round(m, 1) for rail, m in zip(rails, unseen_m, strict=True)},
    )


def sort_events(events: Iterable[Event]) -> tuple[Event, ...]:
    """The order of events.csv: the largest peak first, as far as the table's decimals show."""

    def order(event: Event) -> tuple[Any, ...]:
        return -np.round(event.peak, 2), event.position_m, event.rail, event.channels

    return tuple(sorted(events, key=order))


def tabulate_events(events: Sequence[Event]) -> pd.DataFrame:
    """The table of events.csv, with a row for each event in the order given."""
    columns = {name: [getattr(event, name) for event in events] for name in COLUMNS}
    for name in ("channels", "blind_channels"):
        columns[name] = [", ".join(names) for names in columns[name]]
    table = pd.DataFrame(columns).astype({name: kind for name, (kind, _) in COLUMNS.items()})
    return table.round({name: places for name, (_, places) in COLUMNS.items() if places})


def _gap_table(run_scan: RunScan, gaps: list[list[Gap]]) -> pd.DataFrame:
    rows = []
    for channel, own in zip(run_scan.recording.channels, gaps, strict=True):
        for gap in own:
            ends_m = gap.ends_m(run_scan.scanner.step_m, run_scan.recording.direction)
            rows.append((channel.name, channel.rail, *ends_m, gap.cause.reason))
    table = pd.DataFrame(rows, columns=["channel", "rail", "start_m", "end_m", "reason"])
    return table.sort_values("start_m", kind="stable", ignore_index=True)


def _overview(run_scan: RunScan) -> pd.DataFrame:
    rows: Floats = np.concatenate([tile_scan.overview for tile_scan in run_scan.tile_scans])
    bins, firsts = np.unique(rows[:, 0].astype(int), return_index=True)  # Tiles can share a bin.
    lows, highs = np.split(rows[:, 2:], 2, axis=1)
    columns = {"position_m": run_scan.recording.direction * (bins + 0.5) * OVERVIEW_M}
    columns["speed_kmh"] = rows[firsts, 1] * KMH_PER_MPS
    for index, channel in enumerate(run_scan.recording.channels):
        columns[f"low {channel.name}"] = np.fmin.reduceat(lows[:, index], firsts)
        columns[f"high {channel.name}"] = np.fmax.reduceat(highs[:, index], firsts)
    columns["score"] = np.full(len(bins), np.nan, np.float32)
    for found in (
        rail for tile_scan in run_scan.tile_scans for rail in tile_scan.impacts.candidates
    ):
        own = found["index"] // run_scan.scanner.samples(OVERVIEW_M) - bins[0]
        np.fmax.at(columns["score"], np.maximum(own, 0), found["score"])
    return pd.DataFrame(columns)


def _corrugation_notes(unsearched_m: float) -> list[str]:
    text = (
        f"{unsearched_m:,.0f} m of rail were searched for defects but not for corrugation, "
        "because the samples lie too far apart there."
    )
    return [text] if unsearched_m else []


def _speed_notes(model: Model, overview: pd.DataFrame) -> list[str]:
    outside = model.is_far_outside(overview["speed_kmh"][overview["score"].notna()].to_numpy())
    if model.calibration.speeds_kmh is None or outside.sum() <= 0.01 * len(outside):
        return []
    low, high = model.calibration.speeds_kmh
    return [
        f"{outside.mean():.0%} of the run is far outside the model's {low:.0f} to {high:.0f} km/h, "
        "so there it may miss defects or raise false ones; train on a run at these speeds."
    ]
