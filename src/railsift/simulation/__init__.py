"""Recordings with known defects: simulated from rail geometry, or injected into any run.

`scenario` holds the settings, `track` builds the rail, and `vehicle` rolls a wheel over it. `run`
joins them into a recording, and `truth` measures what the wheel rolled over. `injection` is the
other way to a known defect: it adds waveforms to a recording that already exists.
"""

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
