"""A recording: channels, and a lazy source of packets in railsift's own units."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from railsift.core.arrays import Floats, Mask
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError

if TYPE_CHECKING:
    import pandas as pd

Quantity = Literal["force", "acceleration"]
Rail = Literal["left", "right", "unknown"]
SpeedSource = Literal["channel", "slow channel", "constant"]

SIGNAL_UNITS: dict[Quantity, str] = {"force": "kN", "acceleration": "m/s2"}
COORDINATES = ("latitude", "longitude")
KMH_PER_MPS = 3.6
MAX_BEHIND_M = 1000.0
OTHER_RAIL = {"left": "right", "right": "left", "unknown": "unknown"}


@dataclass(frozen=True)
class Channel:
    """One measured wheel: its signal's name, and its place on the train."""

    name: str
    rail: Rail = "unknown"
    behind_m: float | None = None
    """Distance behind the leading axle. None leaves it to be measured from the signal."""
    lateral: str | None = None
    """The name of the channel that holds this wheel's lateral force, Y."""


@dataclass(frozen=True)
class Packet:
    """Consecutive samples of every channel. NaN marks a missing or invalid value in any field.

    It has time with speed or coordinates, or else distance with any of those. All packets of a
    recording have the same fields.
    """

    values: Floats
    """float32, shape (channels, samples), in kN or m/s2."""
    time_s: Floats | None = None
    """float64. Only differences matter."""
    speed_mps: Floats | None = None
    distance_m: Floats | None = None
    """float64, as recorded: it may start anywhere, and rise or fall."""
    lateral_kn: Floats | None = None
    """Each wheel's lateral force, like `values`. It is NaN for a wheel that has none."""
    coordinates: Floats | None = None
    """float64, shape (2, samples): latitude and longitude in degrees. Between a receiver's fixes
    they are NaN, or repeat the last fix."""

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def __getitem__(self, rows: slice | Mask) -> "Packet":
        return Packet(**{name: array[..., rows] for name, array in self._arrays().items()})

    def _arrays(self) -> dict[str, Floats]:
        """The fields that it has. The last axis of each counts the samples."""
        return {name: array for name, array in vars(self).items() if array is not None}


def join_packets(parts: Sequence[Packet]) -> Packet:
    """Concatenate consecutive packets of one recording."""
    arrays = [part._arrays() for part in parts]
    return Packet(
        **{name: np.concatenate([own[name] for own in arrays], axis=-1) for name in arrays[0]}
    )


@shown_as_card
@dataclass(frozen=True)
class Recording:
    """One run of a train: its wheels' signals, with time, speed or distance.

    `read`, `simulate` and `inject` make one. It holds no samples itself, so it may be larger than
    memory: they are read each time that `packets` is called.

    Attributes
    ----------
    name : str
        What results and messages call the run; usually its file's name.
    quantity : {"force", "acceleration"}
        What the wheels measure.
    unit : str
        Of the signals, whatever the file's was: `kN` or `m/s2`.
    channels : tuple of Channel
        Each wheel's `name`, `rail`, distance `behind_m` the leading axle, and the name of its
        `lateral` force, if it has one.
    packets : callable
        Returns an iterator over the samples, from the start. Each packet has `values` of shape
        (channels, samples), and `time_s`, `speed_mps` and `distance_m`, of which some may be None.
        With lateral forces it also has `lateral_kn`, which is shaped like `values`.
        With satellite fixes it has `coordinates`, of shape (2, samples).
    rate_hz : float or None
        The nominal sample rate; None if the recording has no time.
    samples : int or None
        The number of samples in each channel. It may be an estimate.
    direction : int
        -1 if the distance channel falls as the train advances, and otherwise 1.
    paths : tuple of Path
        The files behind it. They are hashed for provenance, and never overwritten.
    notes : tuple of str
        What the reader has to tell the user, such as that a file is cut short.
    doubts : tuple of str
        Why a result may be wrong, such as a rate that the file only approximates.
    started : datetime or None
        When the first sample was taken, by the file's own clock.
    speed_source : {"channel", "slow channel", "constant"}
        Where the packets' speed comes from. The last two are always steadied by the vibration.
    with_fixes : callable or None
        The packets of the files with their coordinates, if `packets` leaves those out because the
        run is well placed without them.
    journey : int or None
        Which journey of its files this is, if they hold several.
    vehicle : mapping
        The `name` and `unsprung_kg` that its setup file gives. The setting `vehicle` overrides it.

    Examples
    --------
    >>> import railsift
    >>> run = railsift.simulate(railsift.Scenario(km=0.5))
    >>> run.quantity, run.unit, len(run.channels)
    ('force', 'kN', 1)
    """

    name: str
    quantity: Quantity
    channels: tuple[Channel, ...]
    packets: Callable[[], Iterator[Packet]]
    rate_hz: float | None = None
    samples: int | None = None
    direction: int = 1
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    started: datetime | None = None
    speed_source: SpeedSource = "channel"
    journey: int | None = None
    with_fixes: Callable[[], Iterator[Packet]] | None = None
    vehicle: Mapping[str, str | float] = field(default_factory=dict, hash=False)

    @property
    def unit(self) -> str:
        return SIGNAL_UNITS[self.quantity]

    def to_pandas(self) -> "pd.DataFrame":
        """Load every sample into a table, which `read` takes back.

        Returns
        -------
        pandas.DataFrame
            Those of `time_s`, `speed_kmh` and `distance_m` that the run has, and a column for each
            wheel and each lateral force, whose label ends in its unit. NaN is a missing sample.
            The table's `attrs` keep each wheel's rail and offset, the start and the doubts.

        Examples
        --------
        >>> import railsift
        >>> run = railsift.simulate(railsift.Scenario(km=0.5))
        >>> table = run.to_pandas()
        >>> list(table.columns[:2])
        ['time_s', 'speed_kmh']
        >>> railsift.read(table[table["time_s"] < 5]).channels == run.channels
        True
        """
        import pandas as pd

        if not (packets := [packet for packet in self.packets() if len(packet)]):
            raise RailsiftError(f"{self.name} has no samples to put in a table.")
        whole = join_packets(packets)
        speed_kmh = None if whole.speed_mps is None else whole.speed_mps.astype(float) * KMH_PER_MPS
        axes = {"time_s": whole.time_s, "speed_kmh": speed_kmh, "distance_m": whole.distance_m}
        columns = {name: values for name, values in axes.items() if values is not None}
        if whole.coordinates is not None:
            columns |= dict(zip(COORDINATES, whole.coordinates, strict=True))
        # A unit in the label survives any edit of the table, which its `attrs` may not.
        ending = "_" + self.unit.replace("/", "")

        def label(name: str) -> str:
            return name if name.endswith(ending) else f"{name} [{self.unit}]"

        wheels = {label(wheel.name): wheel for wheel in self.channels}
        columns |= dict(zip(wheels, whole.values, strict=True))
        if whole.lateral_kn is not None:
            laterals = zip(self.channels, whole.lateral_kn, strict=True)
            columns |= {label(wheel.lateral): row for wheel, row in laterals if wheel.lateral}
        table = pd.DataFrame(columns, copy=False)
        table.attrs["railsift"] = {
            "channels": {label: asdict(wheel) for label, wheel in wheels.items()},
            "started": self.started and self.started.isoformat(),
            "doubts": list(self.doubts),
        }
        return table

    def _card(self) -> Card:
        """No sample is read, so that showing a recording is quick and uses up no live feed."""
        import pandas as pd

        facts = {
            "Quantity": f"{self.quantity} in {self.unit}",
            "Sample rate": self.rate_hz and f"{self.rate_hz:,g} Hz",
            "Samples": self.samples and f"about {self.samples:,}",
            "Started": self.started,
            "Notes": " ".join(self.notes),
        }
        known = {name: value for name, value in facts.items() if value}
        wheels = pd.DataFrame(map(asdict, self.channels))
        if wheels["lateral"].isna().all():
            del wheels["lateral"]
        return Card(f"Recording {self.name}", known, wheels, self.doubts)


def include_fixes(recording: Recording) -> Recording:
    """The run as its files have it, with any coordinates."""
    return replace(recording, packets=recording.with_fixes or recording.packets, with_fixes=None)
