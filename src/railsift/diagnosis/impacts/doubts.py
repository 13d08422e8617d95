"""Places where the signals cannot show whether the track or the vehicle was the cause."""

from typing import Literal

from railsift.core.findings import Finding

Cause = Literal[
    "ringing", "one wheel alone", "large disturbance", "wave at one speed", "lasting ringing"
]

_MOST_PLACES = 10
_TEXTS: dict[Cause, str] = {
    "ringing": (
        "At {places}, one wheel rang at a single pitch and no second wheel confirms an impact. "
        "That is listed as a defect, but may be the wheelset's own ringing; a second run tells."
    ),
    "one wheel alone": (
        "At {places}, one wheel felt a clear impact and the others on its rail felt none. That is "
        "listed as a defect, but may come from that wheel or its sensor; a second run tells."
    ),
    "wave at one speed": (
        "The corrugation from {places} was passed at one speed, at which a resonance of the track "
        "or the wheelset, or mains hum, could draw the same wave. It is listed; a run at another "
        "speed tells whether it is in the rail."
    ),
    "lasting ringing": (
        "From {places}, the signal holds one pitch for long. That is taken for a resonance or for "
        "the wheelset's ringing and is not listed, but corrugation under 0.07 mm could look the "
        "same; a run at another speed tells."
    ),
    "large disturbance": (
        "At {places}, an impact large enough for the work list hit several axles at once, so "
        "it is not listed as a defect. Check the wiring and each channel's behind_m, and if they "
        "are right, the track there."
    ),
}


class EventDoubts:
    """Gathers places by cause, so that each cause is told in one finding."""

    def __init__(self) -> None:
        self._places_m: dict[Cause, list[float]] = {}
        self.simultaneous_m: list[float] = []
        """Where a disturbance hit several axles at one instant, and so was not in the track."""

    def note(self, cause: Cause, position_m: float) -> None:
        self._places_m.setdefault(cause, []).append(position_m)

    def take(self) -> list[Finding]:
        gathered, self._places_m = self._places_m, {}
        return [_finding(cause, gathered[cause]) for cause in sorted(gathered)]


def _finding(cause: Cause, places_m: list[float]) -> Finding:
    whole_m = sorted({round(place_m) for place_m in places_m})
    places = "; ".join(f"{place_m:,}" for place_m in whole_m[:_MOST_PLACES]) + " m"
    if len(whole_m) > _MOST_PLACES:
        places += f" and {len(whole_m) - _MOST_PLACES} more places"
    figures: dict[str, float | None] = {"count": len(whole_m), "first_m": round(min(places_m), 3)}
    # The other causes question an event that is listed, which leaves the rest of the run sound.
    hides_a_defect = cause == "large disturbance"
    return Finding(cause, _TEXTS[cause].format(places=places), None, figures, hides_a_defect)
