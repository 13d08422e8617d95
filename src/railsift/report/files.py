"""The files of one result, written all together or not at all."""

from collections.abc import Iterable
from dataclasses import fields
from os import PathLike
from pathlib import Path

from pydantic_core import to_json

from railsift.core.arguments import checked
from railsift.core.events import Event
from railsift.core.outputs import Output, OutputKind, staged
from railsift.core.outputs.kinds import read_opening, table_kind, text_kind, without_added_columns
from railsift.diagnosis.roughness import grinding
from railsift.io import write_table
from railsift.pipeline.result import Result
from railsift.pipeline.sections import ROUGHNESS_COLUMNS, SECTION_COLUMNS
from railsift.report.page import page

_LINE_COLUMNS = ("km", "address", "line_rail", "start_km", "end_km")
"""What `line.locate_run` adds to a result's tables."""


def _result_table(name: str, heading: str, columns: Iterable[str]) -> OutputKind:
    """Where every run of an archive failed, the combined table has only the column `run`."""
    full = table_kind(name, heading)
    kind = OutputKind(name, lambda path: full.recognises(path) or read_opening(path) == "run\n")
    return without_added_columns(kind, ["run", *columns, *_LINE_COLUMNS])


RESULT_KINDS = {
    "events.csv": _result_table(
        "a table of events from `detect`",
        "position_m,severity,peak_at_least,blind_channels",
        (field.name for field in fields(Event)),
    ),
    "not_assessed.csv": _result_table(
        "a table of unassessed track from `detect`",
        "channel,start_m,end_m,reason",
        ("channel", "rail", "start_m", "end_m", "reason"),
    ),
    "sections.csv": _result_table(
        "a table of sections from `detect`", "rail,start_m,assessed_m,resonance_hz", SECTION_COLUMNS
    ),
    "roughness.csv": _result_table(
        "a table of roughness from `detect`", ",".join(ROUGHNESS_COLUMNS), ROUGHNESS_COLUMNS
    ),
    "grinding.csv": _result_table(
        "a grinding plan from `detect`", ",".join(grinding.COLUMNS), grinding.COLUMNS
    ),
    "summary.json": text_kind("a summary from `detect`", r'\{.*"railsift_version": '),
    # A study's page has the same title, but it runs no script.
    "report.html": text_kind(
        "a report from `detect`", r"<!doctype html>.{0,999}?script-src.{0,999}?<title>railsift: "
    ),
}
RESULT_FILES = tuple(RESULT_KINDS)
RESULT_TABLES = tuple(name for name in RESULT_FILES if name.endswith(".csv"))
"""Each holds the table of a `Result` that has the same name."""


def result_outputs(folder: str | PathLike[str]) -> list[Output]:
    """The result's files in this folder, each with the test of what it may replace."""
    return [kind.at(Path(folder, name)) for name, kind in RESULT_KINDS.items()]


@checked
def save(result: Result, folder: str | PathLike[str], *, inputs: Iterable[Path] = ()) -> None:
    """Write a result's files into a folder, all together or not at all.

    They are a CSV file for each of its tables, `summary.json` and `report.html`. They replace only
    an earlier result's.

    Parameters
    ----------
    result : Result
        From `detect`.
    folder : str or path
        It is created if it is missing.
    inputs : iterable of Path
        Files that must not be replaced, besides the recording's own.

    Examples
    --------
    >>> import os
    >>> import railsift
    >>> railsift.save(railsift.detect(railsift.simulate(railsift.Scenario(km=0.5))), "march")
    >>> {"events.csv", "sections.csv", "report.html"} < set(os.listdir("march"))
    True
    """
    targets = result_outputs(folder)
    with staged(*targets, inputs=[*result.paths, *inputs]) as (*tables, summary, report):
        for name, draft in zip(RESULT_TABLES, tables, strict=True):
            write_table(getattr(result, name.removesuffix(".csv")), draft)
        summary.write_bytes(to_json(result.summary, indent=2, inf_nan_mode="null") + b"\n")
        report.write_bytes(page(result).encode())
