"""The rail's vertical shape, recovered from the recording itself with no calibration run.

`recover_wheel` fits the response of sensor, vehicle and track to one wheel's signal and divides by
it. The `measure_` functions then combine the wheels of a rail. All are pure: a result depends only
on the signal within `REACH_M` of its place.
"""

from railsift.diagnosis.shape.depth import Depth, Depths, find_deep_places, measure_depths
from railsift.diagnosis.shape.level import WAVEBANDS_M, Level, measure_level, section_level_mm
from railsift.diagnosis.shape.recovery import REACH_M, Sensing, WheelShape, recover_wheel
from railsift.diagnosis.shape.response.fitting import Fit
from railsift.diagnosis.shape.response.healthy_rail import iso_3095_limit_db
from railsift.diagnosis.shape.ringing import mask_ringing
from railsift.diagnosis.shape.roughness import (
    CELL_M,
    WAVELENGTHS_M,
    Roughness,
    measure_roughness,
    section_levels_db,
)
from railsift.diagnosis.shape.sight import Sight
from railsift.diagnosis.shape.stage import (
    ShapeScan,
    core_cells,
    join_cells,
    measure_rail_bands,
    recover_rails,
    scan_shape,
)
from railsift.diagnosis.shape.straightedge import CHORD_M, SHAPE_M, trace_shape

__all__ = [
    "CELL_M",
    "CHORD_M",
    "REACH_M",
    "SHAPE_M",
    "WAVEBANDS_M",
    "WAVELENGTHS_M",
    "Depth",
    "Depths",
    "Fit",
    "Level",
    "Roughness",
    "Sensing",
    "ShapeScan",
    "Sight",
    "WheelShape",
    "core_cells",
    "find_deep_places",
    "iso_3095_limit_db",
    "join_cells",
    "mask_ringing",
    "measure_depths",
    "measure_level",
    "measure_rail_bands",
    "measure_roughness",
    "recover_rails",
    "recover_wheel",
    "scan_shape",
    "section_level_mm",
    "section_levels_db",
    "trace_shape",
]
