"""A model, and its file: a zip of one JSON document and plain arrays. Loading runs no code."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from railsift.core.arguments import checked
from railsift.core.arrays import Floats, Mask
from railsift.core.display import Card, shown_as_card
from railsift.core.errors import RailsiftError
from railsift.core.outputs import OutputKind, staged
from railsift.core.recording import Quantity, Recording
from railsift.core.remedies import command
from railsift.core.settings import Settings
from railsift.core.settings.options import Options
from railsift.core.settings.user_supplied import UserSupplied
from railsift.core.settings.vehicle import Vehicle
from railsift.core.wording import counted
from railsift.detectors import Detector, make_detector
from railsift.pipeline.calibration import Calibration
from railsift.pipeline.calibration.tail import Tail
from railsift.pipeline.provenance import Origin

FORMAT_VERSION = 2
_FORMATS_READ = (1, 2)
MAX_UNPACKED_MB = 512
_SPEED_MARGIN = 1.25
"""A speed is far outside those of training if it lies beyond them by this factor."""
_AT_DETECTION = (
    "false_alarms_per_100km",
    "min_speed_kmh",
    "tile_m",
    "section_m",
    "bandwidth_hz",
    "severity",
    "vehicle",
)
"""The settings that neither the fit nor the calibration depends on."""


def _is_model(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive, archive.open("model.json") as header:
        return b'"railsift model"' in header.read(100)


MODEL_KIND = OutputKind("a railsift model", _is_model)


class _Stamp(Options, extra="ignore"):
    format: Literal["railsift model"] = "railsift model"
    format_version: int


class _Header(_Stamp, extra="forbid"):
    railsift_version: str
    settings: Settings
    quantity: Quantity
    trained_on: tuple[Origin, ...]
    tails: dict[int, Tail]
    huge_peak: float = Field(gt=0)
    speeds_kmh: tuple[float, float] | None
    channels: tuple[str, ...] = Field((), exclude=True)
    """Format 1 kept a baseline spectrum for each of these, which nothing needs any more."""


@shown_as_card
@dataclass(frozen=True)
class Model:
    """A fitted detector, with what it learnt of healthy track. `train` makes one.

    Attributes
    ----------
    settings : Settings
        Those that it was trained with.
    quantity : str
        "force" or "acceleration". It serves only runs of the same.
    detector : Detector
        The fitted detector, which scores a signal.
    calibration : Calibration
        The tail of the score on healthy track, which gives a threshold for any false-alarm rate.
    trained_on : tuple of Origin
        The name and hashes of each training run.
    railsift_version : str
        The version that trained it.

    Examples
    --------
    >>> import railsift
    >>> model = railsift.train(railsift.simulate(railsift.Scenario(km=0.5)))
    >>> model.changed({"false_alarms_per_100km": 1}).threshold(1) > model.threshold(1)
    True
    """

    settings: Settings
    quantity: Quantity
    detector: Detector
    calibration: Calibration
    trained_on: tuple[Origin, ...]
    railsift_version: str
    _chosen_vehicle: Vehicle = field(default_factory=Vehicle)
    """What has been said of the vehicle since training."""

    def changed(self, changes: Mapping[str, Any]) -> "Model":
        """The same model with other values for the settings that training does not fix."""
        settings = self.settings.changed(changes)
        for name in Settings.model_fields:
            if name not in _AT_DETECTION and getattr(settings, name) != getattr(
                self.settings, name
            ):
                raise RailsiftError(
                    f"The model fixes the setting {name}; train a new one to change it."
                )
        chosen = self.settings.model_copy(update={"vehicle": self._chosen_vehicle}).changed(changes)
        return replace(self, settings=settings, _chosen_vehicle=chosen.vehicle)

    def for_run(self, recording: Recording) -> "Model":
        """The model for this run, whose setup file knows its vehicle better than training did."""
        self.check_suits(recording)
        vehicle = {**recording.vehicle, **self._chosen_vehicle.given}
        return replace(self, settings=self.settings.changed({"vehicle": vehicle}))

    def check_suits(self, recording: Recording) -> None:
        if self.quantity != recording.quantity:
            raise RailsiftError(
                f"The model was trained on {self.quantity}, but {recording.name} holds "
                f"{recording.quantity}; train one on {recording.quantity}."
            )

    def threshold(self, wheels: int) -> float:
        """The score that makes an event where so many wheels assessed the rail."""
        return self.calibration.threshold(wheels, self.settings.false_alarms_per_100km)

    @property
    def extrapolation(self) -> str | None:
        """A warning if the track fitted on was too short to hold one false alarm."""
        tail, rate = self.calibration.tails[1], self.settings.false_alarms_per_100km
        km = tail.km
        if tail.default_share >= 0.5:
            source = self.detector.default_law.source
            return (
                f"The threshold is {'the' if tail.default_share == 1 else 'mostly the'} one that "
                f"{source} gives for healthy track, since there was too little rail to fit it on; "
                "a model trained on a longer run keeps closer to the false-alarm rate."
            )
        if km * rate >= 100:
            return None
        return (
            f"The threshold is extrapolated: it was fitted on {km:.3g} km of rail, where "
            f"{rate:g} false alarms per 100 km would be less than one."
        )

    def is_far_outside(self, speed_kmh: Floats) -> Mask:
        """Which speeds are so unlike those it was trained on that it may miss defects."""
        low, high = self.calibration.speeds_kmh or (0, np.inf)
        return np.asarray((speed_kmh < low / _SPEED_MARGIN) | (speed_kmh > high * _SPEED_MARGIN))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the file that `load_model` reads. A model with your own code in it is refused."""
        for name, value in self.settings:
            if isinstance(value, UserSupplied):
                raise RailsiftError(
                    f"A model with your own {name} ({value}) cannot be saved, since a model file "
                    "holds no code; train it again where it is needed, or use a built-in one."
                )
        calibration = self.calibration
        header = _Header(
            format_version=FORMAT_VERSION,
            railsift_version=self.railsift_version,
            settings=self.settings,
            quantity=self.quantity,
            trained_on=self.trained_on,
            tails=calibration.tails,
            huge_peak=calibration.huge_peak,
            speeds_kmh=calibration.speeds_kmh,
        )
        arrays = {f"detector/{name}": array for name, array in self.detector.arrays().items()}
        with (
            staged(MODEL_KIND.at(Path(path))) as (draft,),
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.writestr("model.json", header.model_dump_json(indent=2))
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.lib.format.write_array(member, array, allow_pickle=False)

    def _card(self) -> Card:
        names, speeds = [origin.name for origin in self.trained_on], self.calibration.speeds_kmh
        extrapolated = " (extrapolated)" if self.extrapolation else ""
        facts = {
            "Trained on": f"{counted(len(names), 'run')}: {', '.join(names)}",
            "Speeds": f"{speeds[0]:.0f} to {speeds[1]:.0f} km/h" if speeds else "unknown",
            "False alarms per 100 km of rail": f"{self.settings.false_alarms_per_100km:g}",
            "Threshold for one wheel": f"{self.threshold(1):.4g}{extrapolated}",
        }
        has_features = self.detector.reads("features")
        features = f" with {self.settings.features} features" * has_features
        return Card(f"Model of {self.quantity}: {self.settings.detector}{features}", facts)


@checked
def load_model(path: str | PathLike[str]) -> Model:
    """Read a model file. It holds only JSON and numeric arrays, so loading runs no code.

    Parameters
    ----------
    path : str or path
        A file from `Model.save` or `railsift train`, of this version or an earlier one.

    Returns
    -------
    Model
        For `detect`, `watch` and `line.add_run`.

    Examples
    --------
    >>> import railsift, tempfile
    >>> model = railsift.train(railsift.simulate(railsift.Scenario(km=0.5)))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/train.model")
    ...     railsift.load_model(f"{folder}/train.model").threshold(1) == model.threshold(1)
    True
    """
    try:
        with zipfile.ZipFile(path) as archive:
            return _unpack(archive, path)
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise RailsiftError(f"Cannot open the model {path}: {error.strerror}.") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        MemoryError,
        OSError,
        RuntimeError,
        ValueError,
    ) as error:
        raise RailsiftError(
            f"{path} is damaged or is not a railsift model; make it again with {command('train')}."
        ) from error


def _unpack(archive: zipfile.ZipFile, path: str | PathLike[str]) -> Model:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_MB * 2**20:
        raise RailsiftError(f"{path} unpacks to more than a model's limit of {MAX_UNPACKED_MB} MB.")
    document = archive.read("model.json")
    if (version := _Stamp.model_validate_json(document).format_version) not in _FORMATS_READ:
        raise RailsiftError(
            f"{path} has model format {version}, and this railsift reads up to {FORMAT_VERSION}; "
            "upgrade railsift."
        )
    try:
        header = _Header.model_validate_json(document)
    except RailsiftError as error:  # A bad setting here is damage, and not the user's choice.
        raise ValueError(error) from error
    arrays: dict[str, NDArray[Any]] = {}
    for name in set(archive.namelist()) - {"model.json"}:
        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
            member.read()  # The checksum is tested at the member's end.
        arrays[name.removeprefix("detector/").removesuffix(".npy")] = array

    settings = header.settings
    arrays.pop("usual_levels_db", None)
    if 1 not in header.tails:
        raise ValueError("the calibration is incomplete")
    if version == 1 and make_detector(settings).reads("iforest"):
        # Format 1 kept no training range, and its thresholds are for scores without one.
        settings = settings.changed({"iforest.range_weight": 0})
    detector = make_detector(settings).load(arrays)
    calibration = Calibration(header.tails, header.huge_peak, header.speeds_kmh)
    return Model(
        settings, header.quantity, detector, calibration, header.trained_on, header.railsift_version
    )
