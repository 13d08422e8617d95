"""Why a site is on the work list, or off it."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a site is on the work list or off it: the texts of the column `reason` in `sites`.

    Attributes
    ----------
    DETECTED, WORSE_BEFORE
        On the list: graded by its last event, or by an earlier and worse one.
    UNANSWERED
        On the list: its closing verdict does not answer every run that raised it.
    ONE_SOUND_RUN
        On the list: one run has shown sound rail, and proof takes two.
    SLOWER, DOUBTFUL, UNRECOGNISED, UNORDERED, CONFIRMED
        On the list: a run found no defect, but for this reason it is no proof.
    FORECAST
        On the list: it was forecast to reach its next limit within the horizon.
    CHANGED
        On the list: its state was accepted, and has since changed.
    MINOR, ACCEPTED, VERDICT, SOUND
        Off the list: below `alert`, accepted as it is, closed by a verdict, or shown sound by two
        runs.

    Examples
    --------
    >>> from railsift import line
    >>> line.Reason("below alert") is line.Reason.MINOR
    True
    """

    DETECTED = "detected"
    WORSE_BEFORE = "graded by an earlier and worse run"
    UNANSWERED = "raised by a run that its verdict does not answer"
    ONE_SOUND_RUN = "one run shows sound rail; it takes two"
    SLOWER = "looks sound, but the run may have been too slow or its sensor too dull"
    DOUBTFUL = "looks sound, but the run has doubts"
    UNRECOGNISED = "looks sound, but the rail was not recognised"
    UNORDERED = "looks sound, but the run is not surely later"
    CONFIRMED = "looks sound, but a crew has confirmed it since"
    FORECAST = "forecast to reach its next limit within the horizon"
    CHANGED = "changed since it was accepted"
    MINOR = "below alert"
    ACCEPTED = "accepted as it is"
    VERDICT = "closed by its verdict"
    SOUND = "two runs show sound rail"


CLOSED = (Reason.VERDICT, Reason.SOUND)
OFF_THE_LIST = (*CLOSED, Reason.MINOR, Reason.ACCEPTED)
