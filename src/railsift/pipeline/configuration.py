"""From the arguments of a public function to the settings or the model that it works with."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from railsift.core.detector_table import DETECTORS
from railsift.core.errors import RailsiftError
from railsift.core.settings import Settings
from railsift.detectors import make_detector
from railsift.pipeline.model import Model


def configure(
    model: Model | Settings | None, settings: Settings | None, changes: Mapping[str, Any]
) -> Model | Settings:
    """The model, or the settings to train one by, with `settings` and then `changes` applied."""
    if isinstance(model, Model):
        return configure_model(model, settings, changes)
    if model is not None and (settings is not None or not isinstance(model, Settings)):
        raise RailsiftError(
            f"The model cannot be a {type(model).__name__}; give one from `railsift.train` or "
            "`railsift.load_model`, or choose a detector with `detector=`."
        )
    return configure_settings(model or settings, changes)


def configure_model(model: Model, settings: Settings | None, changes: Mapping[str, Any]) -> Model:
    """Only the values that `settings` was given count, so its defaults do not undo the model's."""
    given = change_settings(settings, {})
    chosen = {name: getattr(given, name) for name in given.model_fields_set}
    return model.changed(chosen).changed(changes)


def configure_settings(settings: Settings | None, changes: Mapping[str, Any]) -> Settings:
    """The settings for one detector, once it is clear that each of them has an effect."""
    settings = change_settings(settings, changes)
    check_effect([settings])
    return settings


def change_settings(settings: Settings | None, changes: Mapping[str, Any]) -> Settings:
    if not isinstance(settings, Settings | None):
        raise RailsiftError(
            f"The settings cannot be a {type(settings).__name__}; give a `railsift.Settings`, or "
            "keywords such as `detector=`."
        )
    return (settings or Settings()).changed(changes)


def settings_of(model: Model | None, changes: Mapping[str, Any]) -> Settings:
    """What detection would use: the model's settings or the defaults, with `changes` applied."""
    return model.changed(changes).settings if model else configure_settings(None, changes)


def check_effect(chosen: Sequence[Settings], paths: Iterable[str] = ()) -> None:
    """Refuse a setting that none of the chosen detectors reads.

    It checks `paths`, and every value that is not the default. A default is always accepted, since
    a form or a file may hold them all.
    """
    in_use = sorted({str(settings.detector) for settings in chosen})
    changed = [path for settings in chosen for path in settings.differences(Settings())]
    for path in dict.fromkeys([*paths, *changed]):
        if any(has_effect(settings, path) for settings in chosen):
            continue
        readers = sorted(_find_readers(path))
        if any(path.partition(".")[0] in make_detector(s).setting_names for s in chosen):
            feature_sets = " or ".join(sorted({str(settings.features) for settings in chosen}))
            raise RailsiftError(
                f"{path} has no effect on the {feature_sets} features; leave it out, or choose "
                "the mixed ones."
            )
        raise RailsiftError(
            f"{path} has no effect on {' or '.join(in_use)}; leave it out, or choose "
            f"{' or '.join(readers)} as the detector."
        )


def has_effect(settings: Settings, path: str) -> bool:
    """Whether the chosen detector reads the setting. One that no detector claims is read by all."""
    return make_detector(settings).reads(path) or not _find_readers(path)


def drop_unread(settings: Settings) -> Settings:
    """The same settings, with the default in place of each value that the detector ignores."""
    changes = settings.differences(Settings())
    return Settings(**{path: changes[path] for path in changes if has_effect(settings, path)})


def _find_readers(path: str) -> list[str]:
    """The built-in detectors that claim a setting as theirs."""
    return [name for name in DETECTORS if make_detector(Settings(detector=name)).reads(path)]
