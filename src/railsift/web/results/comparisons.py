"""A comparison of detectors on disk: the files of `compare`, and what its page shows."""

import json
import shutil
from datetime import datetime
from pathlib import Path
from threading import Lock
from typing import Any

from railsift.core.errors import RailsiftError
from railsift.report.payload import encoded
from railsift.report.study.comparison import describe_false_events, save_comparison
from railsift.study.comparison import Comparison
from railsift.web.folder import Folder
from railsift.web.results import Results

PAGE_FILE = "comparison.json"
_DRAWING = Lock()
"""Matplotlib is not safe under two threads."""


def store_comparison(results: Results, comparison: Comparison) -> str:
    """Returns its id."""
    with results.new_folder("comparison") as (draft, id):
        with _DRAWING:
            sections = save_comparison(comparison, draft / "files")
        shutil.make_archive(str(draft / "comparison"), "zip", draft / "files")
        page = {
            "made": datetime.now(),
            "names": comparison.names,
            "conclusion": comparison.conclusion,
            "false_events": describe_false_events(comparison),
            "rail_km": comparison.rail_km,
            "injected": len(comparison.truth),
            "rate": comparison.settings.false_alarms_per_100km,
            "rows": comparison.summary,
            "figures": [
                {
                    "heading": section.heading,
                    "text": section.text.removeprefix(comparison.conclusion),
                    "name": section.figure and section.figure[0],
                }
                for section in sections
                if section.text
            ],
        }
        (draft / PAGE_FILE).write_bytes(encoded(page))
    return id


def load_comparison(folder: Folder, id: str) -> dict[str, Any]:
    try:
        return {**json.loads(folder.path(f"{id}/{PAGE_FILE}").read_bytes()), "id": id}
    except (OSError, ValueError, TypeError) as error:
        raise RailsiftError(f"There is no comparison {id}; it may have been deleted.") from error


def comparison_file(folder: Folder, id: str, name: str) -> Path:
    load_comparison(folder, id)
    path = folder.path(f"{id}/{name}")
    if not (path.is_relative_to(folder.path(id)) and path.is_file()):
        raise RailsiftError(f"The comparison has no {name}; download comparison.zip for all.")
    return path
