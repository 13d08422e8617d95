"""Short descriptions of large objects: text at the prompt, and HTML in a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from html import escape
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import pandas as pd

Class = TypeVar("Class", bound=type[Any])

MAX_TEXT_CHARS = 2400
"""About one screen of a terminal. Rows of the table are dropped until the text fits."""
_MAX_ROWS = 10
_MAX_TEXT_DOUBTS, _MAX_HTML_DOUBTS = 3, 20
_DOUBT_CHARS, _LINE_CHARS, _CELL_CHARS, _HTML_CHARS = 300, 120, 40, 1000
_DOUBTS_HEADING = "The result may be wrong"
# The box sets both of its colours, so that it is legible in light and dark notebooks alike.
_DOUBTS_STYLE = "border-left:8px solid #7a0c3d;background:#fbecef;color:#1b2430;padding:6px 12px"


@dataclass(frozen=True)
class Card:
    """What is shown of an object. Its strings are plain text, which `to_html` escapes."""

    title: str
    facts: Mapping[str, object] = field(default_factory=dict)
    table: "pd.DataFrame | None" = None
    """The most important rows first, since only the first few are shown."""
    doubts: Sequence[str] = ()
    """Why the result may be wrong. They are shown before all else."""

    def to_text(self, footer: str) -> str:
        """At most `MAX_TEXT_CHARS` characters, however much the card holds."""
        doubts = _first(self.doubts, _MAX_TEXT_DOUBTS)
        lines = [_clip(self.title, _LINE_CHARS)]
        lines += [f"{_DOUBTS_HEADING}:"] if doubts else []
        lines += [f"  ! {_clip(doubt, _DOUBT_CHARS)}" for doubt in doubts]
        lines += [_clip(f"{name}: {value}", _LINE_CHARS) for name, value in self.facts.items()]
        for count in range(_MAX_ROWS, 0, -1) if self._row_count else ():
            table = self._first_rows(count).to_string()
            text = "\n".join([*lines, table, *self._more_rows(count), footer])
            if len(text) <= MAX_TEXT_CHARS:
                return text
        return "\n".join([*lines, footer])[:MAX_TEXT_CHARS]

    def to_html(self, footer: str) -> str:
        parts = [f"<p><b>{_escape(self.title)}</b></p>"]
        if doubts := _first(self.doubts, _MAX_HTML_DOUBTS):
            items = "".join(f"<li>{_escape(doubt)}</li>" for doubt in doubts)
            parts += [
                f'<div style="{_DOUBTS_STYLE}"><b>{_DOUBTS_HEADING}</b><ul>{items}</ul></div>'
            ]
        facts = (f"{_escape(name)}: {_escape(value)}" for name, value in self.facts.items())
        parts += [f"<p>{'<br>'.join(facts)}</p>"]
        if self._row_count:
            parts += [self._first_rows(_MAX_ROWS).to_html(border=0, escape=True)]
        small_print = "<br>".join(map(_escape, [*self._more_rows(_MAX_ROWS), footer]))
        # These classes stop MathJax 2 and 3 from taking a name with dollar signs for a formula.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}{''.join(parts)}<p><small>{small_print}</small></p></div>"

    @property
    def _row_count(self) -> int:
        return 0 if self.table is None else len(self.table)

    def _first_rows(self, count: int) -> "pd.DataFrame":
        assert self.table is not None
        rows = self.table.head(count)
        cells = rows.astype(object).where(rows.notna(), "")
        return cells.map(_format_cell).rename(columns=_format_cell, index=_format_cell)

    def _more_rows(self, shown: int) -> list[str]:
        return [f"... and {self._row_count - shown:,} more"] if self._row_count > shown else []


def shown_as_card(cls: Class) -> Class:
    """Give a dataclass a short `repr` and a notebook's HTML, both from its `_card` method."""
    footer = f"Attributes: {', '.join(attribute.name for attribute in fields(cls))}"
    for method, render in {"__repr__": Card.to_text, "_repr_html_": Card.to_html}.items():
        setattr(cls, method, lambda self, render=render: render(self._card(), footer))
    return cls


def _first(doubts: Sequence[str], count: int) -> list[str]:
    more = [f"... and {len(doubts) - count:,} more"] if len(doubts) > count else []
    return [*doubts[:count], *more]


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        # A position keeps its decimetres however large it is; other figures keep four digits.
        return f"{value:.1f}" if abs(value) >= 100 else f"{value:.4g}"
    return _clip(str(value), _CELL_CHARS)


def _clip(text: str, length: int) -> str:
    """One line of at most this length, without the control codes that a terminal would obey."""
    line = "".join(c if c.isprintable() else " " for c in text[: length + 1])
    return line if len(line) <= length else f"{line[: length - 3]}..."


def _escape(value: object) -> str:
    return escape(_clip(str(value), _HTML_CHARS))
