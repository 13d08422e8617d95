"""The settings of a simulated run. Masses and stiffnesses are per wheel and per rail.

A default whose source is not named is a plausible value, and was not measured.
"""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from railsift.core.arrays import Floats
from railsift.core.recording import Channel, Quantity
from railsift.core.settings.options import Options, PublicOptions

Side = Literal["left", "right"]
Mount = Literal["wheelset", "bogie", "floor"]
Bandwidth = Annotated[float, Field(ge=20, le=20_000)]
Stiffening = Annotated[float, Field(ge=0.5, le=8)]
Depth = Annotated[float, Field(ge=0, le=6)]


def _parse_list(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [value] if isinstance(value, int | float) else value


# This lets a list be typed on a command line, as `0,2.5`.
LISTED = BeforeValidator(_parse_list)


class Vehicle(Options):
    """The measuring vehicle. Its masses and primary suspension are the ICE 3's in TTB-2D.

    The Hertz constant, C in F = C d^1.5, is railFE's.
    """

    axles_behind_m: Annotated[tuple[Annotated[float, Field(ge=0, le=500)], ...], LISTED] = Field(
        (0.0,), min_length=1, max_length=16
    )
    rails: Annotated[tuple[Side, ...], LISTED] = Field(("left",), min_length=1)
    static_load_kn: float = Field(76.0, ge=20, le=200)
    unsprung_kg: float = Field(900.0, ge=200, le=3000)
    bogie_kg: float = Field(875.0, ge=200, le=5000)
    primary_mn_per_m: float = Field(1.2, ge=0.1, le=10)
    primary_kns_per_m: float = Field(10.0, ge=1, le=100)
    secondary_kns_per_m: float = Field(10.0, ge=1, le=100)
    wheel_radius_m: float = Field(0.46, ge=0.15, le=0.7)
    hertz_n_per_m1_5: float = Field(1e11, ge=3e10, le=1.5e11)

    @model_validator(mode="after")
    def _has_distinct_wheels(self) -> Self:
        if any(len(set(listed)) < len(listed) for listed in (self.rails, self.axles_behind_m)):
            raise ValueError("an axle or a rail is listed twice")
        return self


class Wheels(Options):
    """The shape of the treads. Each wheel draws its own."""

    out_of_round_um: float = Field(20.0, ge=0, le=500)
    polygon_order: int = Field(18, ge=1, le=60)
    polygon_um: float = Field(0.0, ge=0, le=500)
    flat_on: Annotated[tuple[str, ...], LISTED] = ()
    flat_length_mm: float = Field(40.0, ge=10, le=120)


class Track(Options):
    """The plain track. Its support is Zhai's soft ballasted track, as TTB-2D tabulates it.

    The rail is UIC60, from the rail table of rolland.
    """

    seed: int | None = Field(None, ge=0, lt=2**32)
    """Fixes the roughness, curves and furniture. By default it is the run's seed."""
    rail_kg_per_m: float = Field(60.2, ge=30, le=80)
    bending_mn_m2: float = Field(6.378, ge=2, le=10)
    sleeper_pitch_m: float = Field(0.6, ge=0.4, le=0.9)
    pad_mn_per_m: float = Field(65.0, ge=15, le=1500)
    pad_kns_per_m: float = Field(75.0, ge=5, le=300)
    sleeper_kg: float = Field(125.5, ge=30, le=400)
    ballast_mn_per_m: float = Field(137.75, ge=15, le=1000)
    ballast_kns_per_m: float = Field(58.8, ge=10, le=500)
    ballast_kg: float = Field(531.4, ge=50, le=2000)
    subgrade_mn_per_m: float = Field(77.5, ge=15, le=1e5)
    subgrade_kns_per_m: float = Field(31.15, ge=10, le=1e4)
    sleeper_ripple: float = Field(0.01, ge=0, le=0.1)
    """The share by which the compliance falls over a sleeper and rises between two."""
    irregularity_m_rad: float = Field(4.032e-7, ge=0, le=5e-6)
    """Av of the German spectrum of long waves: 4.032e-7 is its low level, and 1.08e-6 its high."""
    roughness: Literal["average", "iso3095", "none"] = "average"
    roughness_db: float = Field(0.0, ge=-30, le=20)
    wander_db: float = Field(2.0, ge=0, le=6)
    """The standard deviation of the roughness's level along the track."""
    unrepeated_share: float = Field(0.0, ge=0, le=1)
    """The share of the roughness's power that each run draws anew, as its wheels take their own
    path across the rail head. The track's longer geometry always repeats."""
    times_ground: int = Field(0, ge=0, le=1000)
    """Each grinding draws the waves under 1 m anew, and leaves the longer ones."""


# This is railFE's track: stiff pads, and the ballast as one spring on rigid ground.
STIFF_TRACK = {
    "pad_mn_per_m": 200.0,
    "pad_kns_per_m": 28.0,
    "sleeper_kg": 140.0,
    "ballast_mn_per_m": 40.0,
    "ballast_kns_per_m": 47.0,
    "subgrade_mn_per_m": 1e5,
    "subgrade_kns_per_m": 1e4,
}


class Furniture(Options):
    """What the line is built with. There is none by default.

    A rate is the mean of a Poisson count. Each item's length or depth is from half to one and a
    half times its setting. A stiffening multiplies every spring under the rail. The default sizes
    are plausible ones, and come from no standard or survey.
    """

    bridges_per_km: float = Field(0.0, ge=0, le=5)
    bridge_length_m: float = Field(60.0, ge=5, le=400)
    bridge_stiffening: Stiffening = 4.0
    level_crossings_per_km: float = Field(0.0, ge=0, le=5)
    level_crossing_stiffening: Stiffening = 2.0
    turnouts_per_km: float = Field(0.0, ge=0, le=5)
    turnout_stiffening: Stiffening = 1.5
    crossing_nose_mm: Depth = 1.5
    transition_m: float = Field(6.0, ge=0.5, le=50)
    """The length, beyond each end of a structure, over which the support changes."""
    hanging_sleepers_per_km: float = Field(0.0, ge=0, le=10)
    """Groups of one to four sleepers."""
    void_mm: Depth = 1.0
    insulated_joints_per_km: float = Field(0.0, ge=0, le=10)
    insulated_joint_mm: Depth = 0.5
    jointed_share: float = Field(0.0, ge=0, le=1)
    """The chance that a kilometre is jointed, and not welded."""
    joint_every_m: float = Field(18.0, ge=5, le=120)
    joint_mm: Depth = 1.0
    weld_every_m: float | None = Field(None, ge=5, le=1000)
    weld_mm: Depth = 0.15

    @property
    def is_empty(self) -> bool:
        return not (
            self.bridges_per_km
            or self.level_crossings_per_km
            or self.turnouts_per_km
            or self.hanging_sleepers_per_km
            or self.insulated_joints_per_km
            or self.jointed_share
            or self.weld_every_m
        )


class LowPass(Options):
    """A Butterworth filter, 3 dB down at the bandwidth, with its own phase or with none."""

    order: int = Field(4, ge=1, le=10)
    causal: bool = True


class Sensor(LowPass):
    """What is measured, where, and how well. Every wheel has the same kind of sensor."""

    quantity: Quantity = "force"
    mount: Mount = "wheelset"
    """An accelerometer on the wheelset sits on its axle box."""
    bandwidth_hz: Bandwidth = 225.0
    rate_hz: float = Field(5000.0, ge=200, le=50_000)
    noise_rms: float = Field(0.3, ge=0, le=100)
    """In kN or m/s2."""
    odometer_error: float = Field(0.0, ge=-0.1, le=0.1)
    """The share by which the recorded speed, and so the distance, is too high."""

    @model_validator(mode="after")
    def _has_force_at_the_wheel(self) -> Self:
        if self.quantity == "force" and self.mount != "wheelset":
            raise ValueError(f"a sensor on the {self.mount} needs sensor.quantity=acceleration")
        return self


class Ringing(Options):
    """The wheelset's own modes. Sizes are before the sensor's band, and at the top speed."""

    modes_hz: Annotated[tuple[Annotated[float, Field(ge=80, le=5000)], ...], LISTED] = Field(
        (240.0, 410.0), max_length=8
    )
    damping: float = Field(0.03, ge=0.01, le=0.3)
    coupling: float = Field(0.0, ge=0, le=1)
    """How strongly the contact force rings each mode, beside the rigid wheel's response."""
    steady_kn: float = Field(0.5, ge=0, le=100)
    wander_db: float = Field(0.0, ge=0, le=10)
    """The spread of the steady part's level, which swells and fades within tenths of a second."""
    bursts_per_km: float = Field(0.5, ge=0, le=100)
    burst_kn: float = Field(4.0, ge=0, le=200)
    sharp_share: float = Field(0.5, ge=0, le=1)
    """The share of bursts that start at once, as an impact does. The others swell."""


class Speed(Options):
    """The range from which the train draws a new target speed, and where it halts."""

    min_kmh: float = Field(200.0, ge=5, le=400)
    max_kmh: float = Field(300.0, ge=5, le=400)
    acceleration_mps2: float = Field(0.5, ge=0.05, le=5)
    change_every_m: float = Field(4000.0, ge=100, le=1e6)
    halts_m: Annotated[tuple[Annotated[float, Field(ge=0)], ...], LISTED] = Field(
        (), max_length=1000
    )
    halt_s: float = Field(15.0, gt=0, le=3600)

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_kmh > self.max_kmh:
            raise ValueError("min_kmh is above max_kmh")
        return self


class Curves(Options):
    """One curve lies somewhere in every `every_m` of the line."""

    every_m: float = Field(5000.0, ge=500, le=1e6)
    load_transfer: float = Field(0.15, ge=0, le=0.5)
    """The share of the static load that the sharpest curve moves outward at the top speed."""


class Scenario(PublicOptions):
    """The settings of a simulated run. They are frozen, and `changed` gives an altered copy.

    Attributes
    ----------
    km : float, default 10
        The length of the run.
    seed : int, default 0
        Fixes every random draw. Runs over one line share `track.seed` instead.
    start_m : float, default 0
        Where on the line the leading axle is at the first sample.
    reverse : bool, default False
        Whether the train runs towards falling positions on the line.
    vehicle : Vehicle
        The measuring axles and rails, the masses and the suspension.
    wheels : Wheels
        Out-of-roundness, polygonal wear and flats.
    track : Track
        The plain track's support and roughness.
    furniture : Furniture
        Bridges, level crossings, turnouts, hanging sleepers, joints and welds. None by default.
    sensor : Sensor
        The quantity, mount, band, sample rate and noise.
    ringing : Ringing
        The wheelset's own modes.
    speed : Speed
        The range of speeds, and the halts.
    curves : Curves
        The load that curves move from one wheel to the other.

    Examples
    --------
    >>> from railsift import Scenario
    >>> scenario = Scenario(km=2).changed({"vehicle.rails": "left,right", "sensor.rate_hz": 2000})
    >>> [channel.name for channel in scenario.channels]
    ['Q1L_kN', 'Q1R_kN']
    """

    km: float = Field(10.0, ge=0.01, le=10_000)
    seed: int = Field(0, ge=0, lt=2**32)
    start_m: float = Field(0.0, ge=-1e7, le=1e7)
    reverse: bool = False
    vehicle: Vehicle = Vehicle()
    wheels: Wheels = Wheels()
    track: Track = Track()
    furniture: Furniture = Furniture()
    sensor: Sensor = Sensor()
    ringing: Ringing = Ringing()
    speed: Speed = Speed()
    curves: Curves = Curves()

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        names = [channel.name for channel in self.channels]
        if strangers := set(self.wheels.flat_on) - set(names):
            raise ValueError(f"wheels.flat_on names {min(strangers)}, not {' or '.join(names)}")
        if any(halt_m > self.km * 1000 for halt_m in self.speed.halts_m):
            raise ValueError("speed.halts_m has a halt beyond the end of the run")
        return self

    def quiet(self) -> Self:
        """Return the same run with no background, so that only defects and wheel flats show."""
        return self.changed(
            {
                "track": {"irregularity_m_rad": 0, "roughness": "none", "sleeper_ripple": 0},
                "furniture": Furniture().model_dump(),
                "wheels": {"out_of_round_um": 0, "polygon_um": 0},
                "ringing": {"steady_kn": 0, "bursts_per_km": 0},
                "sensor.noise_rms": 0,
                "curves.load_transfer": 0,
            }
        )

    def at_speed(self, kmh: float) -> Self:
        """Return the same run at one steady speed."""
        return self.changed({"speed": {"min_kmh": kmh, "max_kmh": kmh}})

    def convert_to_run_m(self, line_m: Floats) -> Floats:
        """Turn positions along the line into the distance that this run records."""
        return self.direction * (line_m - self.start_m) * (1 + self.sensor.odometer_error)

    def convert_to_line_m(self, run_m: Floats) -> Floats:
        """Turn the distance that this run records into positions along the line."""
        return self.start_m + self.direction * run_m / (1 + self.sensor.odometer_error)

    @property
    def channels(self) -> tuple[Channel, ...]:
        """The recording's channels, by axle and then by rail."""
        pattern = "Q{}{}_kN" if self.sensor.quantity == "force" else "A{}{}"
        return tuple(
            Channel(pattern.format(axle, rail[0].upper()), rail, behind_m)
            for axle, behind_m in enumerate(self.vehicle.axles_behind_m, 1)
            for rail in self.vehicle.rails
        )

    @property
    def track_seed(self) -> int:
        """The seed of all that belongs to the line."""
        return self.seed if self.track.seed is None else self.track.seed

    @property
    def direction(self) -> int:
        """1 towards rising positions on the line, and -1 towards falling ones."""
        return -1 if self.reverse else 1
