"""Features from a function of the user's own."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.core.settings.user_supplied import UserSupplied
from railsift.detectors.user.calls import calling

_TRIAL_WINDOWS = 37
"""A count that no function's number of features is likely to equal, so a transpose is noticed."""


def find_names(function: UserSupplied, length: int) -> tuple[str, ...]:
    """The names of its features, learnt by trying it on windows of noise."""
    noise = np.random.default_rng(0).normal(80, 1, (_TRIAL_WINDOWS, length))
    return _call(function, noise)[0]


def compute_features(function: UserSupplied, signal: Floats, *, length: int, hop: int) -> Floats:
    """A row for each feature and a column for each window; NaN for a window with a NaN in it."""
    feature_count = len(find_names(function, length))
    if len(signal) < length:
        return np.empty((feature_count, 0), np.float32)
    windows = sliding_window_view(signal, length)[::hop]
    usable = ~np.isnan(windows).any(axis=1)
    columns = np.full((feature_count, len(windows)), np.nan, np.float32)
    if usable.any():
        names, rows = _call(function, windows[usable].astype(np.float64))
        if len(names) != feature_count or not np.isfinite(rows).all():
            raise RailsiftError(
                f"{function} gave a feature that is missing, NaN or infinite; make it return the "
                "same finite features for every window, even a flat one."
            )
        columns[:, usable] = rows.T
    return columns


def _call(function: UserSupplied, windows: Floats) -> tuple[tuple[str, ...], Floats]:
    with calling(function, "describe an array shaped (windows, samples)"):
        table = function.source(windows)
        if isinstance(table, dict):
            names, table = tuple(table), np.column_stack(list(table.values()))
        else:
            names = tuple(getattr(table, "columns", ()))
        rows = np.asarray(table, np.float32)
    if rows.ndim not in (1, 2) or len(rows) != len(windows) or rows.size == 0:
        raise RailsiftError(
            f"{function} gave the shape {rows.shape} for windows shaped {windows.shape}; make it "
            "return a row for each window, as np.column_stack([w.std(axis=1), w.max(axis=1)]) does."
        )
    rows = rows.reshape(len(windows), -1)
    return tuple(map(str, names)) or tuple(f"x{n}" for n in range(rows.shape[1])), rows
