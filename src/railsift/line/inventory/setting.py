"""Set and read the limits of each type of asset, and the horizon of the forecast."""

from collections.abc import Sequence
from numbers import Real

import pandas as pd

from railsift.core.arguments import checked
from railsift.core.errors import RailsiftError
from railsift.core.remedies import option
from railsift.line.inventory.limits import LEVELS, QUANTITIES, Limits
from railsift.line.inventory.register import check_type, normalise_type
from railsift.line.store import File, open_store
from railsift.line.worklist.states import update_states

_LONGEST_HORIZON_DAYS = 3650


@checked
def set_limits(
    store: File,
    asset_type: str,
    *,
    depth_mm: Sequence[float] | None = None,
    force_kn: Sequence[float] | None = None,
    acceleration_mps2: Sequence[float] | None = None,
) -> None:
    """Grade one type of asset by limits of its own, in all runs so far and to come.

    They replace any that the type had. With none given, it goes back to the runs' own limits.

    Parameters
    ----------
    store : str or path
        The line store.
    asset_type : str
        A `type` of the list of assets, or `joint` for the joints of jointed track.
    depth_mm, force_kn, acceleration_mps2 : sequence of float, optional
        The three values from which `alert`, `intervention` and `immediate` apply.

    Examples
    --------
    >>> import pandas as pd
    >>> from railsift import line
    >>> turnouts = pd.DataFrame({"name": ["T1"], "type": "turnout", "km": 0.4, "end_km": 0.44})
    >>> line.set_place("north.line", assets=turnouts)
    >>> line.set_limits("north.line", "turnout", depth_mm=(2, 3, 4.5))
    >>> line.limits("north.line").iloc[-1].tolist()[:2]
    ['turnout', 'depth_mm']
    """
    given = zip(QUANTITIES, (depth_mm, force_kn, acceleration_mps2), strict=True)
    own = {name: _check_levels(name, values) for name, values in given if values is not None}
    with open_store(store, "write") as line:
        of_types = line.get_fact("limits", {})
        if of_types.pop(normalise_type(asset_type), None) is None or own:
            asset_type = check_type(line, asset_type)
        line.set_fact("limits", of_types | ({asset_type: own} if own else {}))
        update_states(line)


def _check_levels(quantity: str, values: Sequence[float]) -> list[float]:
    numbers = [] if isinstance(values, Real | str) else list(values)
    are_numbers = all(isinstance(value, Real) and 0 < float(value) < 1e6 for value in numbers)
    if not (len(numbers) == len(LEVELS) and are_numbers and numbers == sorted(numbers)):
        raise RailsiftError(
            f"Give {option(quantity)} as three rising values above 0: "
            "the limits of alert, intervention and immediate."
        )
    return [*map(float, numbers)]


@checked
def limits(store: File) -> pd.DataFrame:
    """List the depths that forecasts aim at, and the limits of each type of asset.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    pandas.DataFrame
        `asset_type`, `quantity`, `alert`, `intervention` and `immediate`. The rows with no type are
        the settings of the run that was added last.

    Examples
    --------
    >>> from railsift import line
    >>> line.limits("north.line")["quantity"].tolist()
    ['depth_mm', 'corrugation_mm']
    """
    with open_store(store) as line:
        held = Limits.load(line)
    rows = [
        (asset_type, quantity, *values)
        for asset_type, quantities in ({"": held.of_line} | held.of_types).items()
        for quantity, values in quantities.items()
    ]
    return pd.DataFrame(rows, columns=["asset_type", "quantity", *LEVELS])


@checked
def set_horizon(store: File, days: int) -> None:
    """Set how long before its `limit_date` a site comes on to the work list.

    Parameters
    ----------
    store : str or path
        The line store.
    days : int
        Counted from the newest run, up to ten years. A new store has 90.

    Examples
    --------
    >>> from railsift import line
    >>> line.set_horizon("north.line", 180)
    >>> line.horizon_days("north.line")
    180
    """
    if not (isinstance(days, Real) and 0 <= days <= _LONGEST_HORIZON_DAYS):
        raise RailsiftError(f"The horizon is {days!r}; give 0 to {_LONGEST_HORIZON_DAYS:,} days.")
    with open_store(store, "write") as line:
        line.set_fact("horizon_days", int(days))
        update_states(line)


@checked
def horizon_days(store: File) -> int:
    """Tell how long before its `limit_date` a site comes on to the work list.

    Parameters
    ----------
    store : str or path
        The line store.

    Returns
    -------
    int
        The days, counted from the newest run.

    Examples
    --------
    >>> from railsift import line
    >>> line.horizon_days("north.line")
    90
    """
    with open_store(store) as line:
        return Limits.load(line).horizon_days
