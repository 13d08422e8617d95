"""One pass over a recording: its packets become a profile, and that becomes tiles."""

from collections.abc import Iterable, Iterator

from railsift.core.profile import Profile
from railsift.core.recording import Recording
from railsift.core.settings import Settings
from railsift.dsp.odometry import MAX_JUMP_KM, locate
from railsift.pipeline.quality import Inspector
from railsift.pipeline.resampler import to_grid
from railsift.pipeline.tiles import Tile, tiles

_MOST_CORE_SAMPLES, _MOST_CORE_VALUES = 400_000, 1_600_000


def profile_of(
    recording: Recording,
    settings: Settings,
    inspector: Inspector | None = None,
    max_jump_km: float = MAX_JUMP_KM,
) -> Iterator[Profile]:
    located = locate(recording, min_speed_kmh=settings.min_speed_kmh, max_jump_km=max_jump_km)
    checked = (inspector or Inspector(recording, settings)).check(located)
    return to_grid(checked, settings.step_m(recording.quantity))


def longest_core(recording: Recording, settings: Settings, halo: tuple[int, int]) -> int:
    core = round(settings.tile_m / settings.step_m(recording.quantity))
    # Many channels or a fine grid shorten the core, but not to where halos are most of the work.
    most = min(_MOST_CORE_SAMPLES, _MOST_CORE_VALUES // len(recording.channels))
    return min(core, max(most, 4 * sum(halo)))


def tiles_of(
    recording: Recording,
    settings: Settings,
    halo: tuple[int, int],
    blocks: Iterable[Profile] | None = None,
) -> Iterator[Tile]:
    """`blocks` stand in for the plain `profile_of` the recording."""
    core = longest_core(recording, settings, halo)
    return tiles(
        blocks or profile_of(recording, settings), core=core, behind=halo[0], ahead=halo[1]
    )
