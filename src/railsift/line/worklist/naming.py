"""Teach a line's kinds what its crews found."""

from railsift.core.errors import RailsiftError
from railsift.diagnosis.kinds import KINDS, network_id, shipped_classifier
from railsift.line.field.verdicts import LATEST_VERDICTS
from railsift.line.store import File, opened
from railsift.line.worklist.states import refresh, usable_signatures

_FEWEST_TO_REFIT = 5


def refit_kinds(store: File) -> int:
    """Name this line's sites by what the field found too. Returns how many sites taught it."""
    with opened(store, "write") as line:
        events = line.table(
            "SELECT site, run, signature, found_kind "
            f"FROM events JOIN ({LATEST_VERDICTS}) USING (site)"
        )
        events, signatures = usable_signatures(
            events[events["found_kind"].isin(KINDS)], line.runs()
        )
        if (count := events["site"].nunique()) < _FEWEST_TO_REFIT:
            raise RailsiftError(
                f"Refitting needs {_FEWEST_TO_REFIT} sites whose verdict names one of "
                f"{', '.join(KINDS)}, and {store} has {count}; record more."
            )
        kinds = events["found_kind"].map(KINDS.index).to_numpy(int)
        weights = 1 / events.groupby("site")["run"].transform("size").to_numpy()
        classifier = shipped_classifier().refitted(signatures, kinds, weights)
        line.set_fact("namers", {network_id(): classifier.weights.tolist()})
        refresh(line)
        return count
