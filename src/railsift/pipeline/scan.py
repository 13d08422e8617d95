"""The pure step: one tile in, and one record from each stage out. It knows no threshold."""

from dataclasses import dataclass

from railsift.core.arrays import Floats
from railsift.core.distance_signal import Flag
from railsift.diagnosis import coverage, details, shape, sizes, traces
from railsift.diagnosis.impacts import candidates
from railsift.diagnosis.impacts import stage as impacts
from railsift.diagnosis.kinds import stage as kinds
from railsift.diagnosis.lateral import stage as lateral
from railsift.diagnosis.loads import stage as loads
from railsift.diagnosis.roughness import stage as roughness
from railsift.diagnosis.sections import stage as sections
from railsift.diagnosis.stage import ScanSetup, align_tile
from railsift.diagnosis.wheels import stage as wheels
from railsift.pipeline.outlines import outline_core
from railsift.preprocess.tiles import Tile


@dataclass(frozen=True)
class TileScan:
    """What the stages saw in one core: the grid samples `start` to `stop` along the track."""

    start: int
    stop: int
    ends_segment: bool
    """Whether a halt or the end of the run comes next."""
    overview: Floats
    coverage: coverage.CoverageScan
    impacts: impacts.ImpactScan
    kinds: kinds.KindScan
    lateral: lateral.LateralScan
    loads: loads.LoadScan
    roughness: roughness.RoughnessScan
    sections: sections.SectionScan
    shape: tuple[shape.ShapeScan, ...]
    """For each rail."""
    wheels: wheels.WheelScan
    traces: traces.TraceScan
    """Empty unless the scanner is `traced`."""
    sizes: tuple[sizes.SizeScan, ...]
    """For each rail; also empty unless the scanner is `traced`."""
    details: details.DetailScan | None
    """None unless the scanner is `traced`."""


@dataclass(frozen=True)
class Scanner(ScanSetup):
    """Scores a tile with the detector, and then runs every stage on it."""

    traced: bool = False
    """Whether to keep what a line needs to compare runs."""

    @property
    def halo(self) -> tuple[int, int]:
        """The samples that a tile needs behind and ahead of its core."""
        stages = [impacts, kinds, lateral, loads, roughness, sections, shape, wheels]
        stages += [details, traces] * self.traced
        behind_m, ahead_m = map(max, self.detector.reach_m, *(stage.REACH_M for stage in stages))
        # A candidate at the edge of the core is compared with its neighbours beyond that edge.
        margin_m = candidates.search_reach_m(self.settings) + 2 * self.step_m
        train = max(self.arrangement.behind)
        return self.samples(behind_m + margin_m) + train, self.samples(ahead_m + margin_m) + train

    def scan(self, tile: Tile) -> TileScan:
        aligned = align_tile(tile, self.detector.score(tile.signal), self)
        shapes = shape.recover_rails(aligned)
        bands = [shape.measure_rail_bands(aligned, rail) for rail in shapes]
        impact_scan = impacts.scan_impacts(aligned, shapes)
        return TileScan(
            start=tile.start,
            stop=tile.stop,
            ends_segment=bool(tile.signal.flags[0, tile.core.stop] == Flag.EDGE),
            overview=outline_core(tile),
            coverage=coverage.scan_coverage(aligned),
            impacts=impact_scan,
            kinds=kinds.scan_kinds(shapes, impact_scan.candidates),
            lateral=lateral.scan_lateral(aligned),
            loads=loads.scan_loads(aligned),
            roughness=roughness.scan_roughness(aligned, bands),
            sections=sections.scan_sections(aligned),
            shape=tuple(
                shape.scan_shape(aligned, rail, own, found["index"])
                for rail, own, found in zip(shapes, bands, impact_scan.candidates, strict=True)
            ),
            wheels=wheels.scan_wheels(aligned),
            traces=traces.scan_traces(aligned) if self.traced else (),
            sizes=tuple(sizes.scan_sizes(aligned, rail) for rail in shapes if self.traced),
            details=details.scan_details(aligned) if self.traced else None,
        )
