"""One pass over a recording: its packets become a profile, and that becomes tiles."""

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


def resample_run(
    recording: Recording,
    settings: Settings,
    inspector: Inspector | None = None,
    *,
    checks: CrossChecks | None = None,
    live: bool = False,
) -> Iterator[DistanceSignal]:
    log = checks.motion if checks else None
    located = locate(recording, min_speed_kmh=settings.min_speed_kmh, live=live, log=log)
    checked = (inspector or Inspector(recording, settings)).check(located)
    blocks = to_grid(checked, settings.step_m(recording.quantity))
    return checks.observe(blocks) if checks else blocks


def longest_core(recording: Recording, settings: Settings, halo: tuple[int, int]) -> int:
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
    """`blocks` stand in for the plain `resample_run` the recording."""
    core = longest_core(recording, settings, halo)
    return tiles(
        blocks or resample_run(recording, settings), core=core, behind=halo[0], ahead=halo[1]
    )
