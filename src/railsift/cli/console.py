"""What the terminal shows: progress on standard error, results on standard output."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from railsift.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from railsift.core.events import Event
    from railsift.core.progress import Progress
    from railsift.dsp.intervals import Estimate
    from railsift.pipeline.result import Result
    from railsift.study.metrics import Evaluation

_SHOWN_EVENTS = 5
_RUN_ENDS_M = 10.0
"""Every run leaves about this much unassessed at its ends, which needs no line of its own."""


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Show a progress bar on a terminal. A pipe or a log gets only the notice about compiling."""
    if not sys.stderr.isatty():
        with _attend_compiling(lambda notice: print(notice, file=sys.stderr)):
            yield lambda step, share: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    # Results are printed above the bar, unless they go to a file.
    console, above = Console(stderr=True), sys.stdout.isatty()
    with (
        progress.Progress(*columns, console=console, transient=True, redirect_stdout=above) as bar,
        _attend_compiling(bar.console.print),
    ):
        tasks = {"": bar.add_task("Starting", total=None)}

        def show(step: str, share: float | None) -> None:
            if step not in tasks:
                bar.remove_task(tasks.popitem()[1])
                tasks[step] = bar.add_task(step, total=None if share is None else 1.0)
            bar.update(tasks[step], completed=share)

        yield show


@contextmanager
def _attend_compiling(tell: Callable[[str], None]) -> Iterator[None]:
    """If a kernel has to be compiled, say so, and set the other cores to compile the scan's."""
    from railsift.core.kernels import on_first_compile

    def begin() -> None:
        from railsift.cli.precompiling import run_helpers

        tell("Compiling kernels for this machine; each is compiled only once.")
        helpers.enter_context(run_helpers())

    with ExitStack() as helpers, on_first_compile(begin):
        yield


def show_result(result: "Result") -> None:
    from railsift.core.settings.severity import SEVERITIES
    from railsift.pipeline.evidence import worst_first

    summary = result.summary
    share = math.floor(1000 * summary.share_assessed) / 10  # Rounding up could claim 100%.
    defects = counted(summary.events, "defect")
    counts = result.events["severity"].value_counts()
    if levels := [f"{counts[level]:,} {level}" for level in SEVERITIES[::-1] if level in counts]:
        defects += f" ({', '.join(levels)})"
    print(f"{summary.input.name}: {defects}; {share:.1f}% of {summary.km:,.2f} km assessed.")
    show_doubts(finding.text for finding in summary.doubts)
    unassessed = (
        f"{metres:,.0f} m of {f'the {rail} rail' if rail in ('left', 'right') else rail}"
        for rail, metres in summary.not_assessed_m.items()
        if metres > _RUN_ENDS_M
    )
    if unassessed_text := ", ".join(unassessed):
        print(f"Not assessed: {unassessed_text}; not_assessed.csv says where and why.")
    for row in worst_first(result.events).index[:_SHOWN_EVENTS]:
        address = result.events["address"][row] if "address" in result.events else ""
        print(_describe_event(result.event_records[row]) + f"  at km {address}" * bool(address))
    if summary.events > _SHOWN_EVENTS:
        print(f"  ... and {summary.events - _SHOWN_EVENTS:,} more")
    caveats = list(summary.notes)
    for finding in (*summary.wheel_findings, *summary.sensor_findings):
        if finding.kind == "blind wavelengths":
            caveats.insert(0, finding.text)
        elif not finding.doubt:
            print(finding.text)
    if caveats:
        print("Notes:", *caveats, sep="\n  ")


def _describe_event(event: "Event") -> str:
    """One line of the list, in plain ASCII, which every console and code page can show."""
    from railsift.report.reasons import format_depth, name_grading

    rail = "" if event.rail == "unknown" else event.rail
    peak = f"{'at least ' * event.peak_at_least}{event.peak:.1f} {event.unit}"
    depth = format_depth(event).replace("±", "+/-").replace("≥", "at least")
    grade = " by ".join(filter(None, [event.severity, name_grading(event)]))
    kind = "" if event.kind == "unknown" else event.kind
    place = f"{event.position_m:>12,.1f} m  {rail:<5}"
    return f"  {place}  {peak:>12}  {depth and depth + ' mm':>16}  {grade:<26}  {kind}".rstrip()


def show_doubts(texts: Iterable[str]) -> None:
    for text in texts:
        print(f"DOUBT: {text}")


def point_to(out: Path) -> None:
    print(f"Results are in {out}; open report.html.")


def show_evaluation(evaluation: "Evaluation") -> None:
    def show_estimate(name: str, estimate: "Estimate", decimals: int) -> None:
        value, low, high = (f"{figure:.{decimals}f}" for figure in estimate)
        print(f"{name:<24}{'undefined' if value == 'nan' else f'{value}  (95%: {low} to {high})'}")

    print(
        f"TP {evaluation.true_positives}  FP {evaluation.false_positives}  "
        f"FN {evaluation.false_negatives}  duplicates {evaluation.duplicates}"
    )
    show_estimate("precision", evaluation.precision, 3)
    show_estimate("recall", evaluation.recall, 3)
    show_estimate("F1", evaluation.f1, 3)
    if evaluation.false_alarms_per_100km is not None:
        show_estimate("false alarms per 100 km", evaluation.false_alarms_per_100km, 1)


def show_table(table: "pd.DataFrame", max_rows: int | None = None) -> None:
    if len(table):
        head = table[:max_rows].astype(object)
        print(head.where(head.notna(), "").to_string(index=False))
    if max_rows and len(table) > max_rows:
        print(f"... and {len(table) - max_rows:,} more; -o FILE exports them all.")
