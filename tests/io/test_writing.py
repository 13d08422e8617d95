from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from railsift import io


@pytest.mark.parametrize("first_s", [0.0, 3600.0])
def test_mdf_keeps_when_a_run_began(tmp_path, first_s):
    time_s = first_s + np.arange(500) / 1000
    run = io.read({"time_s": time_s, "speed_kmh": np.full(500, 80.0), "Q_kN": np.full(500, 75.0)})
    started = datetime(2024, 3, 5, 22, 15)
    io.write(replace(run, started=started), tmp_path / "run.mf4")
    assert io.read(tmp_path / "run.mf4").started == started
