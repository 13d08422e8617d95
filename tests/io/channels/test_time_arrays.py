import h5py
import numpy as np
import pytest
from scipy.io import savemat

FAST_S, SLOW_S = np.arange(5000) / 2500, np.arange(21) / 10
FORCE_KN, SPEED_MPS = 80 + np.sin(FAST_S), 40 + SLOW_S
CHANNELS = {"signal": "Q:kN", "speed": "v:m/s"}


@pytest.fixture(params=["MATLAB", "HDF5"])
def saved(request, tmp_path):
    def save(arrays):
        if request.param == "HDF5":
            with h5py.File(tmp_path / "run.h5", "w") as file:
                file.update(arrays)
            return tmp_path / "run.h5"
        structs = {}
        for name, values in arrays.items():
            folder, _, field = name.rpartition("/")
            (structs.setdefault(folder, {}) if folder else structs)[field] = values
        savemat(tmp_path / "run.mat", structs)
        return tmp_path / "run.mat"

    return save


@pytest.mark.parametrize(
    ("names", "slow_per_s"),
    [
        (("Q", "Data1_time_Q", "v", "Data1_time_Velocity"), 1),
        (("Q", "time_s", "v", "t_gps_s"), 1),
        (("Q", "t", "v", "tGps"), 1000),
        (("wheel/Q", "wheel/time", "gps/v", "gps/time"), 1),
        (("wheel/Q", "wheel/t", "gps/v", "gps/t"), 1),
    ],
)
def test_each_array_has_the_time_of_its_length(names, slow_per_s, saved, whole):
    arrays = dict(zip(names, (FORCE_KN, FAST_S, SPEED_MPS, SLOW_S * slow_per_s), strict=True))
    found = whole(saved(arrays), **CHANNELS)
    np.testing.assert_allclose(found.time_s, FAST_S)
    np.testing.assert_allclose(found.speed_mps, 40 + FAST_S)


@pytest.mark.parametrize(
    "names", [("Q", "time_Q", "v", "time_v"), ("wheel/Q", "wheel/time", "gps/v", "gps/time")]
)
@pytest.mark.parametrize("earlier_s", [0, 0.5])
def test_arrays_of_one_length_keep_their_own_times(names, earlier_s, saved, whole):
    own_s = FAST_S - earlier_s
    arrays = dict(zip(names, (FORCE_KN, FAST_S, 40 + own_s, own_s), strict=True))
    np.testing.assert_allclose(
        whole(saved(arrays), **CHANNELS).speed_mps[:3000], 40 + FAST_S[:3000]
    )


def test_a_time_that_may_not_be_in_seconds_needs_its_unit(saved, whole, refusal):
    path = saved({"Q": FORCE_KN, "time_Q": FAST_S * 1e3, "v": SPEED_MPS, "time_v": SLOW_S * 1e3})
    assert '`time="NAME:UNIT"`' in refusal(path, **CHANNELS)
    np.testing.assert_allclose(whole(path, time="time_Q:ms", **CHANNELS).speed_mps, 40 + FAST_S)


def test_a_temperature_is_no_time(saved, refusal):
    arrays = {"Q": FORCE_KN, "time_s": FAST_S, "v": SPEED_MPS, "T_axle": 20 + SLOW_S.round()}
    assert "cannot be aligned" in refusal(saved(arrays), **CHANNELS)


def test_matlab_4(tmp_path, run, whole, same, refusal):
    path = tmp_path / "run.mat"
    savemat(path, run | {"remark": "north"}, format="4")
    same(whole(path), run)
    path.write_bytes(path.read_bytes()[:5000])
    assert "cut short" in refusal(path)
