"""Settings of the paper's method: its windows and its three learners."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from railsift.core.settings.options import Options

ScalingName = Literal["robust", "standard", "none"]


class WindowSettings(Options):
    """How the profile is cut into windows and described. Wavenumbers are in cycles/m."""

    length_m: float = Field(1.25, ge=0.1, le=20)
    overlap: float = Field(0.9, ge=0, le=0.99)
    detrend: bool = False
    """Whether the space features lose the static load, and all else below `low_per_m`."""
    low_per_m: float = Field(0.1, ge=0.01, le=10)
    high_per_m: float = Field(15.625, ge=0.5, le=1000)
    band_edges_per_m: tuple[float, ...] = Field((), max_length=33)
    """With edges, each band's share of the energy takes the place of the total energy."""
    keep: tuple[str, ...] = Field((), max_length=100)
    """The only features that the learner sees. With none named, it sees the whole set."""
    drop: tuple[str, ...] = Field((), max_length=100)
    """Features that the learner does not see."""

    @field_validator("band_edges_per_m", "keep", "drop", mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        if value is None or isinstance(value, str):
            return (value or "").replace(",", " ").replace("+", " ").split()
        return value

    @model_validator(mode="after")
    def _check_wavenumbers(self) -> Self:
        edges = self.band_edges_per_m
        if self.low_per_m >= self.high_per_m:
            raise ValueError("low_per_m must be below high_per_m")
        if edges and (len(edges) < 2 or edges[0] < 0 or any(a >= b for a, b in pairwise(edges))):
            raise ValueError("band_edges_per_m needs two or more rising edges, none negative")
        return self


class SvmSettings(Options):
    """One-class SVM."""

    nu: float = Field(1e-5, gt=0, le=0.5)
    """The largest share of training windows left outside; raised to one window on short runs."""
    gamma: float = Field(0.01, ge=1e-6, le=100)
    scaling: ScalingName = "robust"


class ForestSettings(Options):
    """Isolation forest."""

    trees: int = Field(200, ge=1, le=10_000)
    samples: int = Field(16_384, ge=2, le=65_536)
    """Training windows that each tree sees. A tree cannot rank what is rarer than one in so many,
    so at scikit-learn's 256 defects score no higher than rare healthy windows."""
    range_weight: float = Field(2.0, ge=0, le=100)
    """The weight of the term for windows outside the training range; 0 gives the plain forest.
    Of 1, 2 and 4 on eight simulated vehicles, 2 had most of the gain and few more false alarms."""
    scaling: ScalingName = "standard"


class LofSettings(Options):
    """Local outlier factor."""

    neighbours: int = Field(200, ge=1, le=2000)
    """Counted among all the training windows, before thinning."""
    thinning: int = Field(10, ge=1, le=1000)
    """Keep one training window in this many, and as few of the neighbours. 1 is exact LOF."""
    scaling: ScalingName = "standard"
