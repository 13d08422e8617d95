"""Arguments and options that the commands of `line` share."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Store = Annotated[Path, Argument(metavar="STORE", help="The line store, which is one file.")]
Site = Annotated[str, Argument(metavar="SITE", help="A site's name, such as S0012.")]
Date = Annotated[
    datetime | None,
    Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The day it took place."),
]
Run = Annotated[str, Argument(metavar="RUN", help="The run's number or name.")]
