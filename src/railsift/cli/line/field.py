"""Commands that take in what crews and other systems found in the field."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from railsift import line
from railsift.cli.console import show_table
from railsift.cli.line.arguments import Date, Site, Store
from railsift.cli.options import (
    given,
)
from railsift.core.errors import RailsiftError
from railsift.core.wording import counted


def verdict(
    store: Store,
    site: Site,
    verdict: Annotated[str, Argument(help="confirmed, nothing-found or repaired.")],
    kind: Annotated[str, Option(metavar="NAME", help="What was found, such as squat.")] = "",
    note: Annotated[str, Option(metavar="TEXT", help="Anything else to keep.")] = "",
    date: Date = None,
) -> None:
    """Record what a crew found at a site."""
    line.record_verdict(store, site, verdict, kind=kind, note=note, date=date)
    print(f"Recorded for {site}: {verdict}.", *_describe_standing(store, site))


def withdraw(
    store: Store,
    site: Site,
    date: Annotated[
        datetime | None,
        Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="The day of an earlier verdict."),
    ] = None,
) -> None:
    """Take back the verdict that was entered last for a site."""
    earlier = line.withdraw_verdict(store, site, date=date)
    withdrawn = f"Withdrew from {site}: {earlier['verdict']}, {earlier['verdict_date']}."
    print(withdrawn, *_describe_standing(store, site))


def _describe_standing(store: Path, site: str) -> list[str]:
    """Say whether the site is on the work list. A site with no runs left gives no sentence."""
    return [
        f"It is {'on' if row['on_work_list'] else 'off'} the work list: {row['reason']}."
        for row in line.work_list(store, only=[site]).sites.to_dict("records")
    ]


def verdicts(
    store: Store,
    file: Annotated[Path | None, Argument(help="The exported workbook, filled in.")] = None,
) -> None:
    """Import verdicts, if a file is given, and show the precision that they imply."""
    if file:
        from railsift.line.field.roll_ups import describe_other_stores

        imported = counted(line.import_verdicts(store, file), "new verdict")
        print(f"Imported {imported}.", *describe_other_stores([store], file))
        table = line.sites(store)
        if len(reopened := table[table["reason"] == line.Reason.UNANSWERED]):
            print("These sites stay on the work list, as their verdicts do not answer every run:")
            show_table(
                reopened[["site", "address", "severity", "last_seen", "verdict", "verdict_date"]]
            )
    show_table(line.precision(store).round(2))


def inspection(
    store: Store,
    file: Annotated[
        Path | None, Argument(help="A table with km or position_m, and optionally rail and kind.")
    ] = None,
    tolerance_m: Annotated[
        float | None, Option(metavar="M", help="How near a site must be (default 10).")
    ] = None,
) -> None:
    """Import another system's defect list, if a file is given, and show what was missed."""
    if file is None and tolerance_m is not None:
        raise RailsiftError("--tolerance-m is kept with the defect list; give its file again.")
    tolerance = given(tolerance_m=tolerance_m)
    recall = line.import_inspection(store, file, **tolerance) if file else line.recall(store)
    if recall is None:
        raise RailsiftError(f"{store} has no defect list from another system yet; give its file.")
    outcomes = recall.defects["outcome"]
    counts = (f"{(outcomes == name).sum():,} {name}" for name in ("found", "missed", "not covered"))
    share = f"{recall.recall:.2f} (95%: {recall.low:.2f} to {recall.high:.2f})"
    print(f"Recall {'undefined' if share.startswith('nan') else share}: {', '.join(counts)}.")
    show_table(recall.defects[outcomes != "found"].drop(columns="site"))


def refit(store: Store) -> None:
    """Refit the classifier of defect kinds to this line's verdicts from the field."""
    print(f"Refitted the kinds to the verdicts at {line.refit_kinds(store):,} sites.")
