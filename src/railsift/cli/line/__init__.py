"""`line`: follow one line's sites over its runs. The modules mirror `railsift.line`."""

import typer

from railsift.cli.line import field, journeys, location, upkeep, worklist
from railsift.cli.options import expand_groups

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
for command in (
    *(journeys.add, location.place, worklist.sites, worklist.history),
    *(journeys.runs, journeys.date, journeys.remove),
    *(upkeep.work, upkeep.accept, upkeep.limits),
    *(field.verdict, field.verdicts, field.withdraw, field.inspection, field.refit),
):
    app.command()(expand_groups(command))
