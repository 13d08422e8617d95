"""Every public name is documented, its example runs, and the reference page is current."""

import doctest
import inspect
import runpy
import shutil
import subprocess
import sys
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import pytest
from matplotlib import pyplot

import railsift

api = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "docs" / "make_api.py")))
ENTRIES = {
    f"{module}.{name}": value
    for module, names in api.list_public_names().items()
    for name, value in api.list_entries(module, names)
    if callable(value)
}
SOURCE = Path(railsift.__file__).parent
MODULES_WITH_EXAMPLES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def described_names(section):
    heads = (head.partition(" :")[0] for head, _ in api.split_items(section))
    return {name.strip(" *\\") for head in heads for name in head.split(",")}


@pytest.mark.parametrize("name", ENTRIES)
def test_a_public_name_has_its_parameters_its_result_and_an_example(name):
    value = ENTRIES[name]
    sections = api.split_sections(value)
    assert sections[""].strip()
    assert ">>>" in sections.get("Examples", "")
    if inspect.isclass(value):
        assert sections.keys() & {"Attributes", "Parameters"}
        fields = {*getattr(value, "model_fields", ()), *getattr(value, "__dataclass_fields__", ())}
        described = described_names(sections.get("Attributes", "") + sections.get("Parameters", ""))
        assert {field for field in fields if not field.startswith("_")} <= described
    else:
        signature = inspect.signature(value)
        assert described_names(sections.get("Parameters", "")) == {*signature.parameters} - {"self"}
        assert signature.return_annotation is None or sections.keys() & {"Returns", "Yields"}


def run_example(example, folder):
    with chdir(folder):
        failures = doctest.DocTestRunner().run(example).failed
    pyplot.close("all")
    assert failures == 0, example.name


@pytest.fixture(scope="module")
def north_line(tmp_path_factory):
    """The store that the example of `add_run` makes, and that the line's other examples read."""
    folder = tmp_path_factory.mktemp("line")
    run_example(*doctest.DocTestFinder().find(railsift.line.add_run, globs={}), folder)
    return folder / "north.line"


@pytest.mark.parametrize("module", MODULES_WITH_EXAMPLES)
def test_examples_in_docstrings_run(module, north_line, tmp_path_factory):
    examples = [
        test for test in doctest.DocTestFinder().find(import_module(module)) if test.examples
    ]
    assert examples
    for example in examples:
        folder = tmp_path_factory.mktemp("example")
        if not example.name.endswith(".add_run"):
            shutil.copy(north_line, folder)
        if any(example.docstring == value.__doc__ for value in ENTRIES.values()):
            example.globs = {}  # A reader who pastes it has none of the module's names.
        run_example(example, folder)


def test_the_reference_is_current():
    is_current = api.PAGE.read_text(encoding="utf-8") == api.format_page()
    assert is_current, "Run: python docs/make_api.py"


def test_a_plain_import_loads_nothing_heavy_and_reaches_the_subpackages():
    program = """
import io, sys, railsift
assert not {"numpy", "pandas", "matplotlib"} & set(sys.modules)
railsift.line.sites, railsift.io.read_fixes, railsift.simulation.varied, railsift.study.metrics
railsift.report.exports.export, railsift.report.plots.plot_history, railsift.fleet.archive
assert "matplotlib" not in sys.modules
from railsift import *
assert io is sys.modules["io"]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
