"""The line report as one page that needs no network and no other file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from railsift import line
from railsift.core.output_kinds import text_kind
from railsift.line import WorkList
from railsift.report.line.payload import describe_evidence, describe_lines
from railsift.report.page import render_page

MOST_WITH_EVIDENCE = 200
"""The page holds the evidence of this many sites of each store, the most urgent first."""
PAGE_KIND = text_kind("a line report", r"<!doctype html>.{0,999}?<title>railsift line report: ")
_TEMPLATE = Path(__file__).parents[1] / "templates" / "line.html"


def write_page(works: Sequence[WorkList], path: Path) -> None:
    data = describe_lines(works)
    for work, described in zip(works, data["lines"], strict=True):
        most_urgent = replace(work, sites=work.sites[:MOST_WITH_EVIDENCE])
        described["evidence"] = describe_evidence(most_urgent)
        # A page of some sites must say so, or the rest of the line would look free of defects.
        others = line.sites(work.store).set_index("site").drop(work.sites["site"], errors="ignore")
        described["left_out"] = {"sites": len(others), "open": others["on_work_list"].sum()}
    name = ", ".join(described["name"] for described in data["lines"])
    page = render_page(_TEMPLATE, name, data, "line/saved.js", ["style.css", "line/line.css"])
    path.write_bytes(page.encode())
