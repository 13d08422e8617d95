"""The line report as one page that needs no network and no other file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from railsift import line
from railsift.core.outputs.kinds import text_kind
from railsift.line import WorkList
from railsift.line.store import open_store
from railsift.report.line.evidence import describe_evidence
from railsift.report.line.payload import LineReading, describe_lines, read_line
from railsift.report.page import render_page

_MOST_WITH_EVIDENCE = 200
"""The page holds the evidence of this many sites of each store, the most urgent first."""
_MOST_HISTORY_ROWS = 30_000
"""With many runs it holds fewer, so that their histories stay within about 3 MB."""
PAGE_KIND = text_kind("a line report", r"<!doctype html>.{0,999}?<title>railsift line report: ")
_TEMPLATE = Path(__file__).parents[1] / "templates" / "line.html"


def write_page(works: Sequence[WorkList], path: Path) -> None:
    data = describe_lines([*map(_read_with_evidence, works)])
    name = ", ".join(described["name"] for described in data["lines"])
    page = render_page(_TEMPLATE, name, data, "line/saved.js", ["style.css", "line/line.css"])
    path.write_bytes(page.encode())


def _read_with_evidence(work: WorkList) -> LineReading:
    with open_store(work.store):
        reading = read_line(work)
        tables = reading.tables
        count = min(_MOST_WITH_EVIDENCE, _MOST_HISTORY_ROWS // max(len(tables["runs"]), 1))
        # The report opens with the changes, so they may take half of the room, however slight.
        wanted = pd.concat([tables["changes"]["site"][: count // 2], work.sites["site"]])
        chosen = work.sites[work.sites["site"].isin(wanted.drop_duplicates()[:count])]
        reading.facts["evidence"] = describe_evidence(replace(work, sites=chosen))
        others = line.sites(work.store).set_index("site").drop(work.sites["site"], errors="ignore")
    # A page of some sites must say so, or the rest of the line would look free of defects.
    reading.facts["left_out"] = {"sites": len(others), "open": others["on_work_list"].sum()}
    return reading
