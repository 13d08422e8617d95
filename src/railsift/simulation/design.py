"""The design of an experiment: which defects it holds, and where they go."""

import numpy as np

from railsift.core.arrays import Floats, Ints
from railsift.core.errors import RailsiftError


def draw_factorial(levels: tuple[int, ...], count: int, rng: np.random.Generator) -> Ints:
    """Draw `count` shuffled rows of a full factorial design, as the number of each factor's level.

    Every combination comes as often as the next. A last, partial round still holds the levels of
    the first factor evenly.
    """
    others = int(np.prod(levels[1:]))
    rounds = rng.permuted(np.tile(np.arange(others), (levels[0], 1)), axis=1)
    cells = np.resize((rounds + others * np.arange(levels[0])[:, None]).T, count)
    return np.column_stack(np.unravel_index(rng.permutation(cells), levels))


def scatter_places(
    spans_m: Floats, count: int, spacing_m: float, rng: np.random.Generator
) -> Floats:
    """Draw rising places, at least `spacing_m` apart, within the (start, end) rows of `spans_m`.

    The sampling is stratified: the spans are laid end to end, and each equal share gets one place.
    """
    spans_m = spans_m[spans_m[:, 1] > spans_m[:, 0]]
    ends_m = np.cumsum(spans_m[:, 1] - spans_m[:, 0])
    room_m = ends_m[-1] if len(ends_m) else 0.0
    if count * spacing_m > room_m:
        raise RailsiftError(
            f"The run's {room_m:.0f} m of usable track hold {int(room_m / spacing_m)} defects "
            f"{spacing_m:.3g} m apart, not {count}; "
            f"{'ask for fewer or ' * bool(room_m >= spacing_m)}use a longer run."
        )
    share_m = room_m / max(count, 1)
    jitter_m = (share_m - spacing_m) * rng.uniform(-0.5, 0.5, count)
    along_m = (np.arange(count) + 0.5) * share_m + jitter_m
    span = np.searchsorted(ends_m, along_m)
    return np.asarray(spans_m[span, 1] - (ends_m[span] - along_m))
