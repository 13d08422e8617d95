"""Write api.md from the docstrings of the public names. Run it as `python docs/make_api.py`."""

import inspect
import re
import textwrap
from importlib import import_module
from pathlib import Path

import railsift

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# Python API

<!-- Made from the docstrings by `python docs/make_api.py`. Edit those, not this page. -->

Everything in `railsift`, and its subpackages such as `railsift.line`, is there after
`import railsift`. [Python](python.md) shows how the parts fit together. The examples that read
`north.line` use the store that the example of [`add_run`](#add_run) makes.
"""
_NAMED_IN_PROSE = {
    "railsift.fleet.lines": ["Outcome", "add_runs"],
    "railsift.fleet.workers": ["map_jobs"],
    "railsift.io": ["Journey", "read_fixes"],
    "railsift.report.exports": ["Flight", "export", "export_notes"],
    "railsift.report.study": ["save_campaign", "save_explanation", "save_tuning"],
    "railsift.study.estimators": ["IsolationForest", "LocalOutlierFactor"],
    "railsift.study.metrics": ["best_threshold", "sweep"],
}
"""Public names that the manual mentions without importing them in an example."""


def list_public_names():
    """By module: the names of `railsift` and `railsift.line`, and all that the manual imports."""
    others = {module: {*names} for module, names in _NAMED_IN_PROSE.items()}
    for page in set(PAGE.parent.glob("*.md")) - {PAGE}:
        imports = re.findall(r"^from (railsift\S+) import (.+)", page.read_text("utf-8"), re.M)
        for module, names in imports:
            others.setdefault(module, set()).update(set(names.split(", ")) - {*railsift.__all__})
    modules = {"railsift": railsift.__all__, "railsift.line": railsift.line.__all__}
    modules |= {module: others[module] for module in sorted(others.keys() - modules.keys())}
    return {module: sorted(names, key=str.lower) for module, names in modules.items() if names}


def list_entries(module, names):
    """Each name with its object. A class is followed by those of its methods that have examples."""
    for name in names:
        yield name, (value := getattr(import_module(module), name))
        for method_name, method in inspect.getmembers_static(value, inspect.isfunction):
            is_own = inspect.isclass(value) and method.__module__.startswith("railsift")
            if is_own and not method_name.startswith("_") and "Examples" in split_sections(method):
                yield f"{name}.{method_name}", method


def split_sections(value):
    """The sections of a NumPy-style docstring by heading. The opening text has the heading ''."""
    opening, *rest = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.getdoc(value) or "", flags=re.M)
    return {"": opening} | dict(zip(rest[::2], rest[1::2], strict=True))


def split_items(section):
    """Each unindented line of a section, with the indented text under it."""
    items = re.findall(r"^(\S.*)\n?((?:(?: +.*)?\n?)*?)(?=^\S|\Z)", section, re.M)
    return [(head, " ".join(text.split())) for head, text in items]


def format_signature(name, function):
    """The call without its annotations, since the docstring gives the types in words."""
    parameters = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    call = re.sub(r"<(?:function|class) '?(\w+)[^>]*>", r"\1", str(inspect.Signature(parameters)))
    return textwrap.fill(name + call, 100, subsequent_indent="    ")


def format_section(heading, text):
    if heading == "Examples":
        # Prose may stand between the blocks of code.
        blocks = (b.strip("\n") for b in re.split(r"\n\n+", text.strip("\n")))
        return "\n\n".join(f"```pycon\n{b}\n```" if b.startswith(">>>") else b for b in blocks)
    if heading not in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
        return f"**{heading}**\n\n{text.strip()}" if heading else text.strip()
    rows = [f"| {heading} | |", "|---|---|"]
    for head, meaning in split_items(text):
        name, _, kind = head.partition(" : ")
        cells = (f"`{name}`" + (f" ({kind})" if kind else ""), meaning)
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(rows)


def format_entry(name, value):
    if not callable(value):
        return f"### {name}\n\n`{value!r}`"
    signature = [] if inspect.isclass(value) else [f"```text\n{format_signature(name, value)}\n```"]
    sections = (format_section(*section) for section in split_sections(value).items())
    return "\n\n".join([f"### {name}", *signature, *sections])


def format_page():
    contents, parts = ["| Module | Names |", "|---|---|"], []
    for module, names in list_public_names().items():
        listed = ", ".join(f"`{name}`" for name in names)
        contents.append(f"| [`{module}`](#{module.replace('.', '')}) | {listed} |")
        parts += [f"## {module}", *(format_entry(*entry) for entry in list_entries(module, names))]
    return "\n\n".join([INTRODUCTION.strip(), "\n".join(contents), *parts]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(format_page(), encoding="utf-8", newline="\n")
