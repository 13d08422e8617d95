"""Turn a measurement train's recordings into a short list of track defects."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from railsift.core.errors import RailsiftError as RailsiftError
    from railsift.core.recording import Recording as Recording
    from railsift.core.settings import Settings as Settings
    from railsift.io import info as info
    from railsift.io import read as read
    from railsift.io import write as write
    from railsift.pipeline.detection import detect as detect
    from railsift.pipeline.live import watch as watch
    from railsift.pipeline.model import Model as Model
    from railsift.pipeline.model import load_model as load_model
    from railsift.pipeline.result import Result as Result
    from railsift.pipeline.training import train as train
    from railsift.report import save as save
    from railsift.simulation import Injection as Injection
    from railsift.simulation import Scenario as Scenario
    from railsift.simulation import inject as inject
    from railsift.simulation import place_defects as place_defects
    from railsift.simulation import simulate as simulate
    from railsift.study.comparison import compare as compare
    from railsift.study.explanation import explain as explain
    from railsift.study.metrics import evaluate as evaluate
    from railsift.study.sensitivity import campaign as campaign
    from railsift.study.tuning import tune as tune

# Each name loads on first use, so that `railsift --help` does not wait for NumPy.
_HOMES = {
    "core.errors": ["RailsiftError"],
    "core.recording": ["Recording"],
    "core.settings": ["Settings"],
    "io": ["info", "read", "write"],
    "pipeline.detection": ["detect"],
    "pipeline.result": ["Result"],
    "pipeline.live": ["watch"],
    "pipeline.model": ["Model", "load_model"],
    "pipeline.training": ["train"],
    "report": ["save"],
    "simulation": ["Injection", "Scenario", "inject", "place_defects", "simulate"],
    "study.comparison": ["compare"],
    "study.explanation": ["explain"],
    "study.metrics": ["evaluate"],
    "study.sensitivity": ["campaign"],
    "study.tuning": ["tune"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"railsift.{home}"), name)
    raise AttributeError(f"module 'railsift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(name for names in _HOMES.values() for name in names)
