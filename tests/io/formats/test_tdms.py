import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter

START = np.datetime64("2024-05-01T10:00:00")


def channel(name, values, unit, rate_hz, start=START, offset_s=0.0):
    timing = {"wf_increment": 1 / rate_hz, "wf_start_time": start, "wf_start_offset": offset_s}
    return ChannelObject("run", name, values, {"unit_string": unit, **timing})


def segment(rows=1000):
    return [
        channel("Speed", np.full(rows, 180.0), "km/h", 1000),
        channel("Q1L", np.full(rows, 80.0), "kN", 1000),
        channel("Q1R", np.full(rows, 75.0), "kN", 1000),
    ]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.tdms"


def test_a_stale_index_loses_nothing(path, whole):
    with TdmsWriter(str(path), index_file=True) as writer:
        writer.write_segment(segment())
    with TdmsWriter(str(path), mode="a") as writer:
        writer.write_segment(segment())
    assert path.with_suffix(".tdms_index").exists()
    assert whole(path).values.shape == (2, 2000)


def test_channels_are_aligned_on_start_time_and_offset(path, whole):
    earlier = START - np.timedelta64(4, "s")
    speed = channel("Speed", 50 + np.arange(200) / 10, "m/s", 10, earlier, offset_s=1.0)
    with TdmsWriter(path) as writer:
        writer.write_segment([speed, *segment()[1:]])
    np.testing.assert_allclose(whole(path).speed_mps, 53 + np.arange(1000) / 1000, atol=1e-5)


def test_a_cut_file_is_trimmed_with_a_note(path, whole, capfd):
    with TdmsWriter(path) as writer:
        writer.write_segment(segment())
        writer.write_segment(segment())
    path.write_bytes(path.read_bytes()[: -8 * 700])
    found = whole(path)
    np.testing.assert_array_equal(found.values, np.repeat([[80], [75]], 1300, axis=1))
    assert "cut short" in found.notes[0]
    assert capfd.readouterr() == ("", "")


def test_counts_are_scaled(path, whole):
    counts = channel("Q", np.full(1000, 8000, np.int16), "kN", 1000)
    counts.properties |= {
        "NI_Number_Of_Scales": 1,
        "NI_Scale[0]_Scale_Type": "Linear",
        "NI_Scale[0]_Linear_Slope": 0.01,
        "NI_Scale[0]_Linear_Y_Intercept": 1.0,
    }
    with TdmsWriter(path) as writer:
        writer.write_segment([segment()[0], counts])
    np.testing.assert_allclose(whole(path).values, 81)


@pytest.mark.parametrize("status", ["unscaled", "scaled"])
def test_counts_with_an_unknown_scale_are_refused(status, path, whole, refusal):
    force = channel("Q", np.full(1000, 80, np.int16), "kN", 1000)
    force.properties |= {"NI_Scaling_Status": status, "NI_Scale[0]_Scale_Type": "MapRanges"}
    with TdmsWriter(path) as writer:
        writer.write_segment([segment()[0], force])
    if status == "scaled":
        np.testing.assert_allclose(whole(path).values, 80)
    else:
        assert "Q holds raw values with a scale that railsift cannot apply" in refusal(path)


def test_many_segments_make_few_packets(path, whole):
    force = np.arange(300_000.0)
    with TdmsWriter(path) as writer:
        for part in np.split(force, 30):
            writer.write_segment([segment(10_000)[0], channel("Q", part, "kN", 1000)])
    found = whole(path)
    np.testing.assert_array_equal(found.values[0], force)
    assert len(list(found.packets())) == 3


def test_a_tiny_file_of_another_type_is_refused(path, refusal):
    path.write_text("hello")
    assert "is not TDMS" in refusal(path)
