"""report.html: the views and their data in one page that needs no network and no other file."""

import hashlib
import html
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from string import Template

from railsift.pipeline.result import Result
from railsift.report.payload import describe_result, encoded

VIEWS = Path(__file__).with_name("views")
_TEMPLATE = Path(__file__).with_name("templates") / "report.html"
_IMPORT = re.compile(r'^import [^;]* from "\./(.+)";\n', re.MULTILINE)


def page(result: Result) -> str:
    data = encoded(describe_result(result) | {"excerpts": result.excerpts})
    script = "".join(_read_modules("saved.js", set()))
    style = (VIEWS / "style.css").read_text("utf-8")
    return Template(_TEMPLATE.read_text("utf-8")).substitute(
        name=html.escape(result.summary.input.name),
        data=data.decode().replace("<", r"\u003c"),  # So that no name can end the element.
        script=script,
        script_hash=_hash_source(script),
        style=style,
        style_hash=_hash_source(style),
    )


def _read_modules(name: str, seen: set[str]) -> Iterator[str]:
    """A module after those that it imports. All come to share a scope, so names must differ."""
    seen.add(name)
    source = (VIEWS / name).read_text("utf-8")
    for imported in _IMPORT.findall(source):
        if imported not in seen:
            yield from _read_modules(imported, seen)
    yield _IMPORT.sub("", source)


def _hash_source(text: str) -> str:
    return f"sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
