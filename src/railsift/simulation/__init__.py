"""Recordings with known defects: simulated from rail geometry, or injected into any run."""

from railsift.simulation.injection.injector import Injection, Injector, inject
from railsift.simulation.run import simulate
from railsift.simulation.scenario import Scenario
from railsift.simulation.track.defects import place_defects, seen_from
from railsift.simulation.truth import (
    list_furniture,
    measure_true_depths,
    measure_true_profile,
    measure_true_roughness,
)
from railsift.simulation.variety import varied

__all__ = [
    "Injection",
    "Injector",
    "Scenario",
    "inject",
    "list_furniture",
    "measure_true_depths",
    "measure_true_profile",
    "measure_true_roughness",
    "place_defects",
    "seen_from",
    "simulate",
    "varied",
]
