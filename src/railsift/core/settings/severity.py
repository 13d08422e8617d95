"""The operator's limits for each level of severity."""

from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from railsift.core.recording import Quantity
from railsift.core.settings.options import Options

Severity = Literal["minor", "alert", "intervention", "immediate"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
"""From the least urgent to the most."""


class Levels(Options):
    """The value of one quantity from which each level applies."""

    alert: float = Field(gt=0)
    intervention: float = Field(gt=0)
    immediate: float = Field(gt=0)

    @model_validator(mode="after")
    def _rise(self) -> Self:
        if not self.alert <= self.intervention <= self.immediate:
            raise ValueError("alert, intervention and immediate must not fall in that order")
        return self

    def reached(self, value: float) -> int:
        """The place of this value in `SEVERITIES`."""
        return sum(value >= limit for limit in (self.alert, self.intervention, self.immediate))


class SeverityLimits(Options):
    """Limits on physical quantities. The defaults are reasoned, and comply with no standard."""

    depth_mm: Levels = Levels(alert=1.0, intervention=2.0, immediate=3.0)
    """Of a defect at a point, under a straightedge of 1 m."""
    corrugation_mm: Levels = Levels(alert=0.05, intervention=0.2, immediate=0.8)
    """Peak to peak."""
    force_kn: Levels = Levels(alert=180, intervention=240, immediate=300)
    """Static plus dynamic."""
    load_ratio: Levels = Levels(alert=1.6, intervention=2.2, immediate=3.0)
    unloading: Levels = Levels(alert=0.6, intervention=0.8, immediate=1.0)
    acceleration_mps2: Levels = Levels(alert=100, intervention=250, immediate=500)
    y_over_q: Levels = Levels(alert=0.8, intervention=1.0, immediate=1.2)
    """Lateral over vertical force, over 2 m. By Nadal's formula, (tan a - mu) / (1 + mu tan a), a
    flange at a = 70 degrees can climb from 0.8 on very dry rail (mu = 0.6), and from 1.2 at the
    usual mu = 0.36. Friction alone takes the inner wheel to about 0.6 in a tight curve."""
    nominal_load_kn: float = Field(80.0, ge=0.01, le=2000)
    """Stands in for the static load on corrugation, and where the signal does not carry it. Setting
    it also states a load that no ordinary wheel has, which would otherwise be refused."""
    line_speed_kmh: float | None = Field(None, ge=10, le=600)
    """An impact measured below this speed is graded as if in proportion, up to twice its size."""

    def absolute(self, quantity: Quantity) -> float:
        """Past this, in kN or m/s2, all is an event."""
        return (self.force_kn if quantity == "force" else self.acceleration_mps2).immediate
