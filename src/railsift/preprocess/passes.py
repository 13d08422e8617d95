"""One pass over a recording: its packets become a signal over distance, cut into tiles."""

from collections.abc import Iterable, Iterator

from railsift.core.distance_signal import DistanceSignal
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.preprocess.checks.cross_checks import CrossChecks
from railsift.preprocess.position.odometry import locate
from railsift.preprocess.resampler import to_grid
from railsift.preprocess.sensors.inspector import Inspector
from railsift.preprocess.tiles import Tile, tiles

_MOST_CORE_SAMPLES, _MOST_CORE_VALUES = 400_000, 1_600_000
"""Limits on a core's length and on its length times its channels. They bound a scan's memory."""


def resample_run(
    recording: Recording,
    settings: Settings,
    inspector: Inspector | None = None,
    *,
    checks: CrossChecks | None = None,
    live: bool = False,
) -> Iterator[DistanceSignal]:
    """Place the samples, check the sensors, and yield the run in blocks on its distance grid.

    Pass an `inspector` or `checks` to read their findings afterwards.
    """
    log = checks.motion if checks else None
    located = locate(recording, min_speed_kmh=settings.min_speed_kmh, live=live, log=log)
    checked = (inspector or Inspector(recording, settings)).check(located)
    blocks = to_grid(checked, settings.step_m(recording.quantity))
    return checks.observe(blocks) if checks else blocks


def longest_core(recording: Recording, settings: Settings, halo: tuple[int, int]) -> int:
    """The most grid samples that one tile may report on."""
    core = round(settings.tile_m / settings.step_m(recording.quantity))
    # Many channels or a fine grid shorten the core, but not to where halos are most of the work.
    most = min(_MOST_CORE_SAMPLES, _MOST_CORE_VALUES // len(recording.channels))
    return min(core, max(most, 4 * sum(halo)))


def tile_run(
    recording: Recording,
    settings: Settings,
    halo: tuple[int, int],
    blocks: Iterable[DistanceSignal] | None = None,
) -> Iterator[Tile]:
    """Cut the run into tiles with this halo. It is resampled here unless `blocks` are given."""
    core = longest_core(recording, settings, halo)
    return tiles(
        blocks or resample_run(recording, settings), core=core, behind=halo[0], ahead=halo[1]
    )
