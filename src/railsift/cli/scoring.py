"""`evaluate` and `demo`: commands that score events against known defects."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import railsift
from railsift.cli.console import progress_bar, show_evaluation, show_result
from railsift.cli.options import OutFolder
from railsift.cli.simulation import check_run_outputs, write_run
from railsift.core.errors import RailsiftError
from railsift.core.outputs import check_targets

_DEMO_KM = 40


def evaluate(
    events: Annotated[Path, Argument(metavar="EVENTS", help="events.csv from `detect`.")],
    truth: Annotated[Path, Argument(metavar="TRUTH", help="A table of the known defects.")],
    tolerance_m: Annotated[
        float, Option(metavar="M", help="How near to a defect an event must be.")
    ] = 3.0,
    km: Annotated[
        float | None,
        Option(metavar="N", help="The km of rail assessed; by default from summary.json."),
    ] = None,
) -> None:
    """Score events against known defects."""
    from railsift.io import read_events

    tables = read_events(events), read_events(truth)
    if "run" in tables[0] and tables[0]["run"].nunique() > 1:
        raise RailsiftError(
            f"{events} holds several runs; give the events.csv of one run's folder."
        )
    km = _read_rail_km(events.parent / "summary.json") if km is None else km
    show_evaluation(railsift.evaluate(*tables, tolerance_m=tolerance_m, track_km=km))
    if km is None:
        print("For false alarms per 100 km, pass --km.")


def _read_rail_km(summary: Path) -> float | None:
    try:
        return float(json.loads(summary.read_bytes())["rail_km_assessed"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def demo(out: OutFolder = Path("demo")) -> None:
    """Simulate a run, inject defects, find them without labels, and score the result."""
    from railsift.report import result_outputs

    run = out / "simulated_run.parquet"
    outputs = check_run_outputs("inject", run, out / "truth.csv", [])
    check_targets(result_outputs(out), [])
    with progress_bar() as progress:
        progress(f"Simulating {_DEMO_KM} km", None)
        injected, truth = railsift.inject(railsift.simulate(railsift.Scenario(km=_DEMO_KM)))
        write_run("inject", injected, truth, outputs, progress)
        result = railsift.detect(railsift.read(run), progress=progress)
        railsift.save(result, out)
    show_result(result)
    print(f"\nAgainst the {len(truth)} defects injected into this simulated run:")
    show_evaluation(
        railsift.evaluate(result.events, truth, track_km=result.summary.rail_km_assessed)
    )
    print(f"\nOpen {out / 'report.html'}.")
