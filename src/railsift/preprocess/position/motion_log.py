"""What was mended or doubted while a run's samples were placed, told as findings."""

import math
from dataclasses import dataclass, field

from railsift.core.findings import Finding
from railsift.core.remedies import command, option

_PLACES_TOLD = 5
SURE_M = 10.0
"""A crew that is sent to within this distance of a defect still finds it."""

_TOLD_BY_START = ("distance and speed differ", "fixes and speed differ", "speed not constant")

# By kind: the text, and whether its distance is one by which later positions may be wrong.
_KINDS = {
    "distance restarts": (
        "The distance channel starts again from zero near {places}. Positions carry on as if it "
        "had not, so they end {metres} beyond its values.",
        False,
    ),
    "distance falls behind": (
        "The distance channel stalls or steps back near {places}, while the train runs on. "
        "Positions follow the train, so they end {metres} beyond the channel's values.",
        True,
    ),
    "distance turns": (
        "The distance channel starts to count the other way near {places}, at full speed. "
        "Positions count on as before, so from there they are not the channel's values.",
        True,
    ),
    "distance skips": (
        "The distance channel skips {metres} near {places}. That track is listed as not assessed; "
        "if only the channel jumped, later positions are that much too far.",
        True,
    ),
    "distance and speed differ": (
        "From {places}, the distance channel parts from speed and time by {metres} or more. "
        "Positions follow the distance; check its unit, or try {no_distance}.",
        True,
    ),
    "placed by speed": (
        "The distance channel fails from {places}, so {metres} were placed by the speed.",
        False,
    ),
    "clock skips": (
        "Time skips near {places}, for {metres} of travel. That track is listed as not assessed; "
        "if only the clock jumped, later positions are that much too far, so use {rate}.",
        True,
    ),
    "no position": (
        "Speed or distance is missing or impossible from {places}, for about {metres}. That track "
        "is listed as not assessed.",
        False,
    ),
    "position uncertain": (
        "The length of the track without a position, from {places}, is an estimate. Later "
        "positions may be off by about {metres}.",
        True,
    ),
    "gap crossed": (
        "There is neither a fix nor a speed from {places}. That track is assessed at an estimated "
        "speed, so positions from there on may be off by about {metres}.",
        True,
    ),
    "fixes and speed differ": (
        "From {places}, the satellite fixes and the speed part by {metres} or more, so positions "
        "are wrong. Check the speed's unit, and that the files are of one journey.",
        True,
    ),
    "speed not constant": (
        "The vibration shows that the train is far from the one speed that was given, near "
        "{places}. Positions from there on may be wrong; place the run by a measured speed.",
        True,
    ),
    "speed steps": (
        "The speed steps near {places}, faster than a train can. Positions around there may be "
        "off by {metres} or more; check the speed channel.",
        True,
    ),
    "moving at a halt": (
        "The speed shows a halt near {places}, but the wheels vibrate as they do at speed. If the "
        "train ran on, about {metres} are missing there and later positions are too short.",
        True,
    ),
    "reversal": (
        "The train reverses near {places}. Positions count on as the distance travelled, so a "
        "defect that was passed twice has two positions; {one_journey}.",
        True,
    ),
}


def advise_on_journeys() -> str:
    """The remedy for a run in which the train reverses."""
    return f"take one of the journeys that {command('info')} lists with {option('journey', 'N')}"


@dataclass
class MotionLog:
    """For each kind of entry, the first places at which it was made and its sum of metres."""

    direction: int = 1
    estimate: Finding | None = None
    """What the positions rest on, if they had to be estimated."""
    turns_m: list[float] = field(default_factory=list)
    """The travel at every reversal."""
    _places_m: dict[str, list[float]] = field(default_factory=dict)
    _metres: dict[str, float] = field(default_factory=dict)

    def add(self, kind: str, travel_m: float, metres: float) -> None:
        """`metres` is infinite where all that follows is affected."""
        self.turns_m += [float(travel_m)] * (kind == "reversal")
        places_m = self._places_m.setdefault(kind, [])
        place_m = self.direction * float(travel_m) + 0.0  # The sum turns -0.0 into 0.0.
        if kind in _TOLD_BY_START and places_m:
            place_m = places_m[0]
        if len(places_m) <= _PLACES_TOLD and all(abs(place_m - m) > SURE_M for m in places_m):
            places_m.append(place_m)
        before_m = self._metres.get(kind, 0.0)
        # The error of one gap does not add to that of the next.
        total_m = max(before_m, metres) if kind == "gap crossed" else before_m + metres
        self._metres[kind] = float(total_m)

    def findings(self) -> list[Finding]:
        findings = [self.estimate] if self.estimate else []
        for kind, places_m in self._places_m.items():
            (text, shifts), metres = _KINDS[kind], abs(self._metres[kind])
            places = ", ".join(f"{place_m:,.0f} m" for place_m in places_m[:_PLACES_TOLD])
            places += " and elsewhere" * (len(places_m) > _PLACES_TOLD)
            if metres > (SURE_M if kind == "position uncertain" else 1):
                text = text.format(
                    places=places,
                    metres=f"{metres:,.0f} m",
                    one_journey=advise_on_journeys(),
                    rate=option("rate_hz", "HZ"),
                    no_distance=option("distance", "none"),
                )
                figures = {
                    "first_at_m": round(places_m[0], 1),
                }
                figures |= {"length_m": round(metres, 1)} if math.isfinite(metres) else {}
                findings.append(Finding(kind, text, None, {**figures}, shifts and metres > SURE_M))
        return findings
