"""A remedy is worded for the interface that is in use, and only `core.remedies` words it."""

import ast
import re
from functools import partial, reduce
from pathlib import Path

import pytest
import typer

import railsift
from railsift import cli
from railsift.core import remedies
from railsift.core.remedies import worded_for
from railsift.fleet.workers import map_jobs

PACKAGE = Path(railsift.__file__).parent
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text(encoding="utf-8"))
    for path in PACKAGE.rglob("*.py")
}
FLAG_OR_COMMAND = re.compile(r"(?<![\w-])--[a-z]{2}|\s--$|`railsift |`line [a-z]")
SERVE_FLAGS = re.compile(r"--(host|port|max-upload-mb)\b")
"""The app is only ever started from the command line."""


def named_in_calls(function):
    return {
        node.args[0].value
        for tree in TREES.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) == function
        and node.args
        and isinstance(node.args[0], ast.Constant)
    }


def test_no_library_message_spells_out_a_flag_or_a_command():
    spelt = []
    for name, tree in TREES.items():
        if name.startswith("cli/") or name == "core/remedies.py":
            continue
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        spelt += [
            f"{name}:{node.lineno}"
            for node in ast.walk(tree)
            if isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and node not in docstrings
            and FLAG_OR_COMMAND.search(SERVE_FLAGS.sub("", node.value))
        ]
    assert not spelt, "Use option(), setting() or command() of railsift.core.remedies."


def test_every_flag_command_and_function_that_a_message_names_exists():
    commands = dict(typer.main.get_command(cli.app).commands)
    commands |= {f"line {name}": one for name, one in commands["line"].commands.items()}
    flags = {flag for one in commands.values() for param in one.params for flag in param.opts}
    with worded_for("command line"):
        assert {remedies.option(keyword) for keyword in named_in_calls("option")} <= flags
    for name in named_in_calls("command"):
        assert name in commands
        package, _, function = remedies.command(name).strip("`").rpartition(".")
        assert callable(getattr(__import__(package, fromlist=[function]), function))
    for path in named_in_calls("setting"):
        reduce(getattr, path.split("."), railsift.Settings())


@pytest.fixture
def unitless(tmp_path):
    """Both the file and its channel are named like flags."""
    path = tmp_path / "--rate HZ.csv"
    path.write_text("time_s,--setup,Q1L_kN\n0,50,100\n0.001,50,101\n0.002,50,99\n")
    return path


@pytest.mark.parametrize(
    ("interface", "remedy"),
    [
        ("python", '`speed="--setup:UNIT"`'),
        ("command line", "--speed --setup:UNIT"),
        ("app", 'the field "Unit of --setup"'),
    ],
)
def test_the_remedy_follows_the_interface_and_the_users_text_stays(unitless, interface, remedy):
    with worded_for(interface), pytest.raises(railsift.RailsiftError) as refusal:
        railsift.read(unitless, speed="--setup")
    assert f"--rate HZ.csv: --setup has no unit; use {remedy} " in str(refusal.value)


def test_a_worker_process_words_its_errors_for_the_caller(unitless):
    read = partial(railsift.read, speed="--setup")
    with worded_for("command line"), pytest.raises(railsift.RailsiftError, match="use --speed"):
        list(map_jobs(read, [unitless, unitless]))
