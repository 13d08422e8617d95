"""Give a table of stretches the line's own kilometres."""

import pandas as pd

from railsift.line.location.chainage import Chainage, format_address
from railsift.line.store import Store

STRETCH_COLUMNS = ["rail", "span", "from_km", "to_km", "start_m", "end_m"]


def add_kilometres(store: Store, stretches: pd.DataFrame) -> pd.DataFrame:
    """Add the rest of `STRETCH_COLUMNS` to `rail`, `start_m` and `end_m`, and orient the rails."""
    chainage = Chainage.load(store)
    ends_km = chainage.km_at(stretches[["start_m", "end_m"]].to_numpy(float).T).round(4)
    low, high = ends_km.min(axis=0), ends_km.max(axis=0)
    pairs = list(zip(low.tolist(), high.tolist(), strict=True))
    spans = {pair: " to ".join(map(format_address, pair)) for pair in set(pairs)}
    oriented = chainage.orient_rails(stretches.assign(position_m=stretches["start_m"]))
    return stretches.assign(
        rail=oriented["rail"], from_km=low, to_km=high, span=[spans[pair] for pair in pairs]
    )
