"""`watch` and `replay`: commands that read a live feed, and that imitate one."""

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
    FalseAlarms,
    Reader,
    SettingOptions,
)
from railsift.core.errors import RailsiftError


def watch(
    settings: SettingOptions,
    reader: Reader,
    model: Annotated[Path, Option(metavar="FILE", help="A model from `train`.")],
    file: Annotated[
        Path | None, Argument(help="A file that is still growing; else standard input is read.")
    ] = None,
    log: Annotated[
        Path | None,
        Option(metavar="FILE", help="Also append to this file; a restart skips what it holds."),
    ] = None,
    heartbeat: Annotated[
        float, Option(metavar="SECONDS", help="The time between heartbeats.")
    ] = 5.0,
    until_idle: Annotated[
        float | None,
        Option(metavar="SECONDS", min=0.1, help="End when nothing has come for this long."),
    ] = None,
    false_alarms_per_100km: FalseAlarms = None,
) -> None:
    """Report defects as samples arrive, in JSON Lines."""
    from railsift import live
    from railsift.core.outputs import check_replaceable
    from railsift.io.feeds import follow
    from railsift.live.log import LOG_KIND

    if file is None and sys.stdin.isatty():
        raise RailsiftError("There is nothing to watch; pipe samples in, or give a growing FILE.")
    changes = settings.changes(false_alarms_per_100km=false_alarms_per_100km)
    trained, stop = railsift.load_model(model).changed(changes), Event()
    feed = follow(file, stop=stop, idle_s=until_idle, **reader.keywords)
    messages = live.watch(feed, trained, heartbeat_s=heartbeat)
    if log:
        check_replaceable(
            LOG_KIND.at(log), [model, *reader.files, *settings.files, *filter(None, [file])]
        )
    event_log = live.Log(log, radius_m=trained.settings.radius_m) if log else None

    def on_signal(number: int, _: object) -> None:
        stop.set()
        signal.signal(number, signal.SIG_DFL)  # A second signal ends the process at once.

    # Windows never sends SIGTERM: a service is stopped there by Ctrl+Break, which is SIGBREAK.
    for number in (getattr(signal, "SIGBREAK", signal.SIGTERM), signal.SIGINT):
        signal.signal(number, on_signal)
    with closing(messages):
        for message in messages:
            if event_log is None or event_log.is_new(message):
                # Send first and log second: a crash in between repeats a message, but loses none.
                _send(live.as_line(message).encode())
                if event_log:
                    event_log.add(message)


def replay(
    reader: Reader,
    run: Annotated[
        list[Path], Argument(metavar="RUN...", help="A recording, or its consecutive files.")
    ],
    pace: Annotated[
        float, Option(metavar="N", help="Play at N times real time; inf does not wait.")
    ] = 1.0,
) -> None:
    """Write a recording to standard output as a live feed for `watch`."""
    from railsift import live
    from railsift.io.writing.columns import columns_of
    from railsift.io.writing.csv_lines import as_csv

    # Speed is integrated into position, so it is sent in double precision.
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
