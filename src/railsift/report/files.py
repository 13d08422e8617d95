"""The files of one result, written all together or not at all."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from pydantic_core import to_json

from railsift.core.outputs import staged
from railsift.io import write_table
from railsift.pipeline.result import Result
from railsift.report.page import page

RESULT_FILES = ("events.csv", "not_assessed.csv", "summary.json", "report.html")


def save(result: Result, folder: str | PathLike[str], *, inputs: Iterable[Path] = ()) -> None:
    """Write `RESULT_FILES` into the folder, never over the run itself or any of `inputs`."""
    targets = [Path(folder, name) for name in RESULT_FILES]
    with staged(*targets, inputs=[*result.paths, *inputs]) as (events, gaps, summary, report):
        write_table(result.events, events)
        write_table(result.not_assessed, gaps)
        summary.write_bytes(to_json(result.summary, indent=2, inf_nan_mode="null") + b"\n")
        report.write_text(page(result), encoding="utf-8")
