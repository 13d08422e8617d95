"""The command line. Each command parses its options, calls the library and shows the result.

Commands import what they need only when they run, which keeps `--help` quick.
"""

import gc
import io
import sys

import typer

from railsift.cli import detection, info, line, live, scoring, serve, simulation, study
from railsift.cli.options import expand_groups
from railsift.core.errors import RailsiftError
from railsift.core.remedies import worded_for

app = typer.Typer(
    help="Turn a measurement train's recordings into a short list of track defects.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(scoring.demo, info.info, detection.detect, detection.train),
    *(simulation.simulate, simulation.inject, scoring.evaluate),
    *(study.compare, study.tune, study.campaign, study.explain),
    *(live.watch, live.replay, serve.serve),
):
    app.command()(expand_groups(command))
app.add_typer(line.app, name="line", help="Follow a line's defects over its runs.")


def main() -> None:
    # Imports make 300,000 long-lived objects. Walking them again and again, and once more at
    # exit, would be a third of a short command's time.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows redirects in a code page such as cp1252, which lacks most of Unicode.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with worded_for("command line"):
            app(prog_name="railsift")
    except RailsiftError as error:
        sys.exit(f"Error: {error}")
    finally:
        gc.freeze()
