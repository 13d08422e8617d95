"""Why the matched detector scored a place as it did: each template's power over its noise."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.detectors.matched.bank import template_shapes


def tabulate_templates(
    ratios: Floats, size_score: float, *, step_m: float, speed_mps: float
) -> pd.DataFrame:
    """A row for each template and one for the size score, strongest first."""
    per_m, slopes = template_shapes(step_m)
    families = np.where(slopes > 1, "dip", "cusp")
    names = [f"{1000 / k:.0f} mm {name}" for k, name in zip(per_m, families, strict=True)]
    per_m = np.append(per_m, np.nan)
    columns = {
        "part": [*names, "size, in any band"],
        "wavelength_m": 1 / per_m,
        "frequency_hz": per_m * speed_mps,
        "ratio": np.append(ratios, size_score),
    }
    return pd.DataFrame(columns).sort_values("ratio", ascending=False, ignore_index=True)
