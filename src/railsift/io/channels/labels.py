"""What a column's label says: its name, its unit, what it measures and on which rail."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

from railsift.core.recording import Channel, Rail
from railsift.core.units import parse_unit
from railsift.io.source import Axis, Column


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_AXIS_WORDS: dict[Axis, frozenset[str]] = {
    "speed": _words("speed velocity vel spd velocita vitesse geschwindigkeit velocidad snelheid"),
    "time": _words("time timestamp timestamps datetime tempo temps zeit tiempo tijd elapsed"),
    "distance": _words(
        "distance dist position pos chainage odometer odo mileage milepost kilometrage pk kp "
        "distanza posizione progressiva spazio weg strecke distanz distancia afstand"
    ),
}
_AXIS_LETTERS: dict[str, Axis] = {"v": "speed", "t": "time", "x": "distance", "s": "distance"}
_SIGNAL_WORDS = _words(
    "q ql qr f fz fzl fzr z az force forza kraft fuerza load carico radkraft radlast wheel ruota "
    "rad roue vertical vert verticale vertikal acc accel acceleration accelerazione "
    "beschleunigung axlebox aba boccola"
)
_LATERAL_WORDS = _words(
    "y yl yr fy fyl fyr lat lateral laterale quer querkraft seitenkraft fuhrungskraft transverse "
    "transversal transversale trasversale guiding guidage"
)
_OTHER_WORDS = _LATERAL_WORDS | _words(
    "x xl xr fx ax ay accx accy lon "
    "long longitudinal longitudinale langs horizontal traction tractive brake braking coupler "
    "pantograph body carbody bogie cassa carrello wind altitude height gauge"
)
_RAIL_WORDS: dict[Rail, frozenset[str]] = {
    "left": _words(
        "l ql yl fyl fzl lh left sx sin sinistra sinistro links li gauche izquierda izq"
    ),
    "right": _words(
        "r qr yr fyr fzr rh right dx des destra destro rechts re droite droit derecha der"
    ),
}

_TAG = re.compile(
    r"\s*\{rail=(left|right|unknown)(?: behind_m=(\d+(?:[.,]\d+)?))?(?: lateral=(.+))?\}", re.I
)
_BRACKETS = re.compile(r"(.+?)[\s_]*(?:\[([^\[\]]*)\]|\(([^()]*)\))", re.DOTALL)


@dataclass(frozen=True)
class Label:
    """A column's label, taken apart."""

    name: str
    """Without a unit in brackets or a tag."""
    units: tuple[str, ...]
    """Every unit stated for the column. The end of its name counts only where nothing else does."""
    stem: str
    """The name without a unit at its end."""
    words: frozenset[str]
    tagged: Channel | None
    """The wheel's place on the train, if railsift wrote it into the label or the comment."""

    @property
    def axis(self) -> Axis | None:
        """The axis that the name suggests."""
        named = (axis for axis, words in _AXIS_WORDS.items() if words & self.words)
        return next(named, _AXIS_LETTERS.get(self.stem.lower()))

    @property
    def is_time(self) -> bool:
        """Whether the name suggests a time, perhaps another channel's: `time_Q` or `t_Q`."""
        return bool(self.words & _AXIS_WORDS["time"]) or self.stem.startswith("t_")

    @property
    def is_wheel(self) -> bool:
        """Whether the name suggests a wheel's vertical force or acceleration."""
        return bool(self.words & _SIGNAL_WORDS or self.rail != "unknown") and not self.is_other

    @property
    def is_other(self) -> bool:
        """Whether the name suggests another direction or another part of the train."""
        return bool(self.words & _OTHER_WORDS)

    @property
    def is_lateral(self) -> bool:
        """Whether the name suggests a wheel's lateral force, and not its ratio to the vertical."""
        others = (_OTHER_WORDS - _LATERAL_WORDS) | {"q", "ql", "qr", "sum", "ratio"}
        return bool(self.words & _LATERAL_WORDS) and not self.words & others

    @property
    def place(self) -> tuple[str, ...]:
        """What the name says of where it is measured, so that Y1L and Q1L have the same.

        >>> parse_label("Fy front left 2 [kN]").place
        ('left', '2', 'front')
        """
        spent = _SIGNAL_WORDS | _LATERAL_WORDS | _RAIL_WORDS["left"] | _RAIL_WORDS["right"]
        rail = [] if self.rail == "unknown" else [self.rail]
        return (*rail, *re.findall(r"\d+", self.stem), *sorted(self.words - spent))

    @property
    def rail(self) -> Rail:
        rails = [rail for rail, words in _RAIL_WORDS.items() if words & self.words]
        return rails[0] if len(rails) == 1 else "unknown"


def label_of(column: Column) -> Label:
    return parse_label(column.label, column.units, column.comment)


@lru_cache(maxsize=4096)
def parse_label(text: str, units: tuple[str, ...] = (), comment: str = "") -> Label:
    """Take apart a label such as `Q1L_kN`, `Q [kN]` or `velocità km/h`."""
    tag_match = _TAG.search(text) or _TAG.search(comment)
    name = " ".join(_TAG.sub("", text).split())
    stated = [unit.strip() for unit in units if unit.strip(" -")]
    if match := _BRACKETS.fullmatch(name):
        inside = (match[2] or match[3] or "").strip()
        # Square brackets hold a unit even if it is unknown, but not an index or a rail.
        rail = any(fold_text(inside) in words for words in _RAIL_WORDS.values())
        if parse_unit(inside) or (match[2] and not inside.isdigit() and not rail):
            name = match[1]
            stated.append(inside)
    stem, ending = _split_ending(name)
    tagged = None
    if tag_match:
        behind_m = float(tag_match[2].replace(",", ".")) if tag_match[2] else None
        tagged = Channel(name, cast(Rail, tag_match[1].lower()), behind_m, tag_match[3])
    return Label(name, tuple(dict.fromkeys(stated or ending)), stem, _split_words(stem), tagged)


def parse_rail(text: str) -> Rail | None:
    """The rail that a person means by `text`, or None if it names none."""
    if text.strip().lower() in ("", "unknown"):
        return "unknown"
    rail = parse_label(text).rail
    return None if rail == "unknown" else rail


def tag(channel: Channel) -> str:
    """A channel's place on the train, as text that a label or a comment can carry."""
    behind = "" if channel.behind_m is None else f" behind_m={channel.behind_m + 0.0:.6f}"
    lateral = f" lateral={channel.lateral}" if channel.lateral else ""
    return f"{{rail={channel.rail}{behind.rstrip('0').rstrip('.')}{lateral}}}"


def fold_text(text: str) -> str:
    """`text` without case, accents and repeated spaces, for comparing names."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return " ".join("".join(c for c in letters if not unicodedata.combining(c)).split())


def _split_ending(name: str) -> tuple[str, list[str]]:
    """Split off the longest ending that is a unit: `speed_km_h` is in km/h, `km` in km."""
    starts = [0, *(match.end() for match in re.finditer(r"[\s_/,.-]+", name))]
    for start in starts[-4:]:
        ending = re.sub(r"_per_|_", "/", name[start:])
        # A number before a unit belongs to the name, as in "Q 1 kN".
        if ending[:1].isalpha() and parse_unit(ending):
            return re.sub(r"([\s_]in)?[\s_/,.-]*$", "", name[:start]), [ending]
    return name, []


def _split_words(stem: str) -> frozenset[str]:
    """The words of a name in lower case, split at separators, digits and camel case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", stem)
    return frozenset(re.findall(r"[a-z]+", fold_text(spaced)))
