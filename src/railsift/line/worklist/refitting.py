"""Refit the classifier of kinds to what a line's crews found."""

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.diagnosis.kinds import KINDS, network_id, shipped_classifier
from railsift.line.field.verdicts import LATEST_VERDICTS
from railsift.line.store import File, open_store
from railsift.line.worklist.kinds import unpack_signatures
from railsift.line.worklist.states import update_states

_FEWEST_TO_REFIT = 5


@checked
def refit_kinds(store: File) -> int:
    """Refit this line's classifier of kinds to its verdicts, and name its sites again.

    It needs five sites whose verdict names a kind that the classifier knows.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    int
        How many sites it learnt from.

    Examples
    --------
    >>> from railsift import line
    >>> for site in line.sites("north.line")["site"]:
    ...     line.record_verdict("north.line", site, "confirmed", kind="joint")
    >>> line.refit_kinds("north.line")
    5
    """
    with open_store(store, "write") as line:
        events = line.query(
            "SELECT site, run, signature, found_kind "
            f"FROM events JOIN ({LATEST_VERDICTS}) USING (site)"
        )
        events, signatures = unpack_signatures(
            events[events["found_kind"].isin(KINDS)], line.read_runs()
        )
        if (count := events["site"].nunique()) < _FEWEST_TO_REFIT:
            raise RailsiftError(
                f"Refitting needs {_FEWEST_TO_REFIT} sites whose verdict names one of "
                f"{', '.join(KINDS)}, and {store} has {count}; record more."
            )
        kinds = events["found_kind"].map(KINDS.index).to_numpy(int)
        # Each site counts once, however many runs raised it.
        weights = 1 / events.groupby("site")["run"].transform("size").to_numpy()
        classifier = shipped_classifier().refit(signatures, kinds, weights)
        # Existing stores keep the weights under this name.
        line.set_fact("namers", {network_id(): classifier.weights.tolist()})
        update_states(line)
        return count
