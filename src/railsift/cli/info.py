"""`info`: the command that describes a recording."""

from pathlib import Path
from typing import Annotated

from typer import Option

import railsift
from railsift.cli.options import (
    Reader,
    Run,
)
from railsift.core.outputs import OutputKind, check_targets, staged

# A setup file is written to be edited, so it is never replaced, even if railsift wrote it.
_SETUP_KIND = OutputKind("empty: it may hold your edits", lambda path: False)


def info(
    reader: Reader,
    run: Run,
    write_setup: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Write a setup file to start from.")
    ] = None,
) -> None:
    """Show a recording's channels, and what each would be used for."""
    from railsift.io import info_text, setup_text

    setup = [_SETUP_KIND.at(write_setup)] if write_setup else []
    check_targets(setup, [run, *reader.files])
    description = railsift.info(run, **reader.keywords)
    with staged(*setup) as drafts:
        for draft in drafts:
            draft.write_text(setup_text(description), encoding="utf-8")
    print(info_text(description))
