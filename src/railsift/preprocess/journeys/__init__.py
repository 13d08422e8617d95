"""A day's recording as the journeys between the train's reversals."""

from dataclasses import dataclass

STOPPED_MPS = 1.5
"""A train that reverses is under this speed for over a second, however briefly it stands."""


@dataclass(frozen=True)
class Journey:
    """A part of a recording in which the train keeps its direction.

    Attributes
    ----------
    number : int
        From 1, as `read` takes it for `journey`.
    start_s, duration_s : float or None
        Counted from the first sample. None if the recording has no time.
    length_m : float
        How far the train went.
    backwards : bool
        Whether the vehicle ran the other way round than its setup describes, so that its rails
        and axles change places.
    rows : range
        Its samples.
    speed_sign, direction : int
        -1 if the speed channel is negative in it, and if the distance channel falls.

    Examples
    --------
    >>> import numpy as np
    >>> import railsift
    >>> time_s = np.arange(0, 120, 0.001)
    >>> speed_kmh = 60 * np.sin(time_s * np.pi / 60)  # Out, and back at a negative speed.
    >>> day = {"time_s": time_s, "speed_kmh": speed_kmh, "Q1L_kN": 80 + 0 * time_s}
    >>> [(round(own.length_m, -2), own.backwards) for own in railsift.info(day).journeys]
    [(600.0, False), (600.0, True)]
    """

    number: int
    start_s: float | None
    duration_s: float | None
    length_m: float
    backwards: bool
    rows: range
    speed_sign: int = 1
    direction: int = 1
