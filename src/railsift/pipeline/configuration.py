"""From the arguments of a public function to the settings or the model that it works with."""

from collections.abc import Iterable

from railsift.core.detector_table import DETECTORS
from railsift.core.errors import RailsiftError
from railsift.core.settings import Settings
from railsift.detectors import make_detector


def readers_by_setting() -> dict[str, list[str]]:
    """For each setting that only some of the built-in detectors read, the names of those."""
    readers: dict[str, list[str]] = {}
    for detector in DETECTORS:
        for name in make_detector(Settings(detector=detector)).setting_names:
            readers.setdefault(name, []).append(detector)
    return readers


def check_effect(chosen: Iterable[Settings], names: Iterable[str]) -> None:
    """Refuse any of the named settings that none of the chosen detectors reads."""
    in_use = {settings.detector: make_detector(settings).setting_names for settings in chosen}
    readers_of = readers_by_setting()
    for name in names:
        group = name.partition(".")[0]
        readers = readers_of.get(group)
        if readers and not any(group in groups for groups in in_use.values()):
            raise RailsiftError(
                f"{name} has no effect on {' or '.join(sorted(in_use))}; leave it out, or "
                f"choose {' or '.join(sorted(readers))} as the detector."
            )
