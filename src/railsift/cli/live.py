"""`watch` and `replay`."""

import os
import signal
import sys
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Annotated

from typer import Argument, Option

import railsift
from railsift.cli.options import (
    Changes,
    FalseAlarms,
    Reader,
    SettingsFile,
    gather_settings,
    reads_runs,
)
from railsift.core.errors import RailsiftError


@reads_runs
def watch(
    reader: Reader,
    model: Annotated[Path, Option(metavar="FILE", help="From `train`.")],
    file: Annotated[
        Path | None, Argument(help="A file that is still growing; else standard input is read.")
    ] = None,
    log: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also append here; a restart skips what it already holds."),
    ] = None,
    heartbeat: Annotated[
        float, Option(metavar="SECONDS", help="The time between heartbeats.")
    ] = 5.0,
    until_idle: Annotated[
        float | None,
        Option(metavar="SECONDS", min=0.1, help="End when nothing has come for this long."),
    ] = None,
    false_alarms_per_100km: FalseAlarms = None,
    settings: SettingsFile = None,
    changes: Changes = None,
) -> None:
    """Report defects as samples arrive, in JSON Lines."""
    from railsift import live
    from railsift.core.outputs import check_replaceable
    from railsift.io.feeds import follow
    from railsift.live.log import LOG_KIND

    if file is None and sys.stdin.isatty():
        raise RailsiftError("There is nothing to watch; pipe samples in, or give a growing FILE.")
    changed = gather_settings(settings, changes, false_alarms_per_100km=false_alarms_per_100km)
    loaded, stop = railsift.load_model(model).changed(changed), Event()
    feed = follow(file, stop=stop, idle_s=until_idle, **reader.keywords)
    messages = live.watch(feed, loaded, heartbeat_s=heartbeat)
    if log:
        check_replaceable(LOG_KIND.at(log), [model, *reader.files, *filter(None, [file, settings])])
    kept = live.Log(log, radius_m=loaded.settings.radius_m) if log else None

    def on_signal(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # A second one ends it at once.

    # Windows never sends SIGTERM: a service is stopped there by Ctrl+Break, which is SIGBREAK.
    for number in (getattr(signal, "SIGBREAK", signal.SIGTERM), signal.SIGINT):
        signal.signal(number, on_signal)
    with closing(messages):
        for message in messages:
            if kept is None or kept.is_new(message):
                # In this order, a crash between the two loses a message from neither.
                _send(live.as_line(message).encode())
                if kept:
                    kept.add(message)


@reads_runs
def replay(
    reader: Reader,
    run: Annotated[
        list[Path], Argument(metavar="RUN...", help="A recording, or its consecutive files.")
    ],
    pace: Annotated[
        float, Option(metavar="N", help="So many times real time; inf does not wait.")
    ] = 1.0,
) -> None:
    """Write a recording to standard output as a live feed for `watch`."""
    from railsift import live
    from railsift.io.writing.columns import columns_of
    from railsift.io.writing.csv_lines import as_csv

    # Speed adds up to position, so it keeps every digit.
    for lines in as_csv(*columns_of(live.replay(reader.read(run), pace=pace), "f8")):
        _send(lines)


def _send(lines: bytes) -> None:
    try:
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise RailsiftError(
            f"Standard output takes no more ({error.strerror}); check what reads it."
        ) from error
