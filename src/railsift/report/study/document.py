"""A study's folder: report.html, its tables and its figures, written together or not at all."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from railsift.core.extras import require
from railsift.core.outputs import check_replaceable, staged
from railsift.io import write_table
from railsift.report.study.folders import StudyFolder

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Folder = str | PathLike[str]
Writer = Callable[[Path], object]

BLUE, ORANGE, GREY = "#0b63a8", "#d55e00", "#6b7480"
_WIDTH_IN, _DPI = 10.0, 150
_MOST_ROWS = 200


@dataclass(frozen=True)
class Section:
    heading: str
    text: str
    table: pd.DataFrame | None = None
    figure: "tuple[str, Figure] | None" = None
    """With the name of its files."""


def panels(rows: int, columns: int, height_in: float, **options: Any) -> "tuple[Figure, Any]":
    """A figure of the page's width, and its axes as a table. `height_in` is that of one row."""
    require("study", "matplotlib")
    from matplotlib.figure import Figure

    figure = Figure((_WIDTH_IN, rows * height_in + 0.5), layout="constrained")
    table = figure.subplots(rows, columns, squeeze=False, **options)
    for axes in table.flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=8)
        for text in (axes.title, axes.xaxis.label, axes.yaxis.label):
            text.set(fontsize=9, parse_math=False)
    return figure, table


def title(axes: Any, text: str) -> None:
    axes.set_title(text, fontsize=9, parse_math=False)


def legend(figure: "Figure", axes: Any) -> None:
    """One legend above the whole figure, from the labels in one of its panels."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6, fontsize=8, frameon=False)


def interval(table: pd.DataFrame, column: str, style: str = ".2f") -> list[str]:
    """A column with its `_low` and `_high`, as text."""
    rows = table[[column, f"{column}_low", f"{column}_high"]].itertuples(index=False)
    return [
        "n/a" if pd.isna(value) else f"{value:{style}} ({low:{style}}\N{EN DASH}{high:{style}})"
        for value, low, high in rows
    ]


def publish(
    study: StudyFolder,
    folder: Folder,
    heading: str,
    sections: Sequence[Section],
    tables: Mapping[str, pd.DataFrame],
    others: Mapping[str, Writer],
    inputs: Iterable[Path],
) -> None:
    contents: dict[str, bytes] = {}
    shown = []
    for section in sections:
        picture = None
        if section.figure:
            name, figure = section.figure
            for suffix in ("png", "pdf"):
                figure.savefig(buffer := BytesIO(), format=suffix, dpi=_DPI)
                contents[f"figures/{name}.{suffix}"] = buffer.getvalue()
                figure.set_layout_engine("none")  # Laying out is half of the time.
            picture = b64encode(contents[f"figures/{name}.png"]).decode()
        shown.append((section, picture))
    pages = Environment(
        loader=PackageLoader("railsift.report.study"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["cell"] = _cell
    files = [*tables, *others]
    page = pages.get_template("study.html")
    text = page.render(heading=heading, sections=shown, files=files, most_rows=_MOST_ROWS)
    contents["report.html"] = text.encode()
    names = [*contents, *files]
    # A figure of an earlier study that this one does not draw would pass for this one's.
    earlier = {o.path.relative_to(folder).as_posix(): o for o in study.outputs(Path(folder))}
    outdated = [earlier[name] for name in earlier.keys() - names if name.startswith("figures/")]
    for output in outdated:
        check_replaceable(output, ())
    with staged(*(study.output(Path(folder), name) for name in names), inputs=inputs) as drafts:
        for name, draft in zip(names, drafts, strict=True):
            if name in contents:
                draft.write_bytes(contents[name])
            elif name in tables:
                write_table(tables[name], draft)
            else:
                others[name](draft)
    for output in outdated:
        output.path.unlink(missing_ok=True)


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "n/a" if value != value else f"{value:,.1f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)
