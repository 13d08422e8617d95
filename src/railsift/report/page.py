"""report.html: the views and their data in one page that needs no network and no other file."""

import hashlib
import html
import posixpath
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from string import Template

from railsift.pipeline.result import Result
from railsift.report.payload import describe_result, encoded

VIEWS = Path(__file__).with_name("views")
_TEMPLATE = Path(__file__).with_name("templates") / "report.html"
_IMPORT = re.compile(r'^import (\{[^;]*\}) from "(.+)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|const|class) (\w+))", re.MULTILINE)


def page(result: Result) -> str:
    data = describe_result(result) | {"excerpts": result.excerpts}
    return render_page(_TEMPLATE, result.summary.input.name, data, "saved.js", ["style.css"])


def render_page(template: Path, name: str, data: object, module: str, styles: list[str]) -> str:
    """Fill a template with its data, and with a module and style sheets from the folder `views`."""
    script = "const modules = {};\n" + "".join(_read_modules(module, set()))
    style = "".join((VIEWS / sheet).read_text("utf-8") for sheet in styles)
    return Template(template.read_text("utf-8")).substitute(
        name=html.escape(name),
        data=encoded(data).decode().replace("<", r"\u003c"),  # So that no name can end the element.
        script=script,
        script_hash=_hash_source(script),
        style=style,
        style_hash=_hash_source(style),
    )


def _read_modules(name: str, seen: set[str]) -> Iterator[str]:
    """A module after those that it imports, each as a block that files its exports in `modules`."""
    seen.add(name)
    source = (VIEWS / name).read_text("utf-8")

    def resolve(relative: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(name), relative))

    for _, relative in _IMPORT.findall(source):
        if resolve(relative) not in seen:
            yield from _read_modules(resolve(relative), seen)
    exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
    source = _IMPORT.sub(
        lambda found: f'const {found[1]} = modules["{resolve(found[2])}"];\n', source
    )
    body = _EXPORT.sub(r"\1", source)
    yield f'{{\n{body}modules["{name}"] = {{ {exports} }};\n}}\n'


def _hash_source(text: str) -> str:
    return f"sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}"
