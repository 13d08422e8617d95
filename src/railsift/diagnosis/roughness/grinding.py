"""The grinding plan: stretches of corrugation, joined into the passes of a grinding train."""

import pandas as pd

from railsift.core.settings.severity import SEVERITIES

JOINED_WITHIN_M = 50.0
"""A grinding train is about this long, so it does not lift its stones for a shorter gap."""

COLUMNS: dict[str, type] = {
    "start_m": float,
    "end_m": float,
    "rail": str,
    "wavelength_m": float,
    "depth_mm": float,
    "depth_at_least": bool,
    "severity": str,
    "stretches": int,
}


def plan_grinding(events: pd.DataFrame) -> pd.DataFrame:
    """A row for each pass, by position, from a table with the columns of events.csv.

    A pass must take out its deepest waves, so it has their wavelength and depth, and the highest
    severity of its stretches. Where the sensor gives no millimetres, it has the longest stretch's
    wavelength and no depth.
    """
    passes = []
    stretches = events[events["kind"] == "corrugation"].sort_values("position_m", kind="stable")
    # Channels on unknown rails may lie on different ones, so they are not joined.
    rails = stretches["rail"].mask(stretches["rail"] == "unknown", stretches.get("channels"))
    for _, own in stretches.groupby(rails.fillna("unknown")) if len(stretches) else ():
        ends_m = own["position_m"] + own["extent_m"]
        opens = own["position_m"] > ends_m.cummax().shift() + JOINED_WITHIN_M
        for _, joined in own.assign(end_m=ends_m).groupby(opens.cumsum()):
            deepest = joined.sort_values(["depth_mm", "extent_m"], na_position="first").iloc[-1]
            passes.append(
                (
                    joined["position_m"].min(),
                    round(joined["end_m"].max(), 3),
                    *deepest[["rail", "wavelength_m", "depth_mm"]],
                    joined["depth_at_least"].any(),
                    max(joined["severity"], key=SEVERITIES.index),
                    len(joined),
                )
            )
    return pd.DataFrame(sorted(passes, key=lambda row: row[:3]), columns=list(COLUMNS)).astype(
        COLUMNS
    )
