"""The figures of every section, against naive formulas and against the simulated rail."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from runs import (
    FOUR_WHEELS,
    STEADY,
    from_samples,
    joints,
    rows_between,
    samples_of,
    simulated,
    travel_m,
)
from scipy import signal

import railsift
from railsift.diagnosis.sections.figures import FIGURES
from railsift.diagnosis.sections.percentiles import keep_largest, upper_percentile
from railsift.diagnosis.sections.wavebands import waveband_rms_um
from railsift.diagnosis.shape import WAVELENGTHS_M
from railsift.pipeline import sections
from railsift.simulation import measure_true_roughness

MEASURED = [column for column in FIGURES if column != "assessed_m"]
SLOW = STEADY.changed({"km": 0.8, "speed": {"min_kmh": 50, "max_kmh": 110, "change_every_m": 300}})


@cache
def slow_run():
    return simulated(joints(250, 520, depth_mm=2), SLOW)


@cache
def slow_result():
    return railsift.detect(slow_run(), vehicle={"unsprung_kg": 900})


@pytest.mark.parametrize("cells", [4, 20, 400])
def test_the_largest_values_of_the_cells_give_the_exact_percentile(cells):
    values = np.random.default_rng(cells).standard_t(3, (3 * cells, 2, 100)).astype(np.float32)
    values[0, :, 7] = values[cells : 2 * cells, 1] = values[2 * cells + cells // 2 :] = np.nan
    first = np.percentile(values[1:cells], 99.85, axis=(0, 2)).max()
    second = np.percentile(values[cells : 2 * cells, 0], 99.85)
    found = upper_percentile(keep_largest(values, cells), cells)
    np.testing.assert_allclose(found, [first, second, np.nan], rtol=1e-5)


def test_the_percentiles_of_q_are_those_of_a_filter_in_time_as_the_speed_changes():
    run, force_kn = slow_run(), samples_of(slow_run()).values[0]
    low_pass = signal.butter(4, 20, fs=run.rate_hz, output="sos")
    filtered_kn = signal.sosfilt(low_pass, force_kn - force_kn[0]) + force_kn[0]
    table = slow_result().sections[1:-1]
    assert np.ptp(table["speed_kmh"]) > 10
    assert np.ptp(table["q_high_kn"]) > 2
    for row in table.itertuples():
        even_kn = np.interp(np.arange(row.start_m, row.end_m, 0.05), travel_m(run), filtered_kn)
        expected = np.percentile(even_kn, [0.15, 99.85])
        assert (row.q_low_kn, row.q_high_kn) == pytest.approx(expected, rel=0.01)


def test_the_wavebands_share_out_the_third_octaves_and_need_all_of_theirs():
    levels_db = np.zeros((2, len(WAVELENGTHS_M)))
    levels_db[1, WAVELENGTHS_M == 0.125] = np.nan
    bands_m = [(0.01, 0.03), (0.03, 0.1), (0.1, 0.3), (0.3, 1)]
    rms_um = np.array([waveband_rms_um(levels_db, *band_m) for band_m in bands_m])
    assert rms_um[:, 0] ** 2 == pytest.approx([10 * np.log10(b / a) for a, b in bands_m])
    assert np.isnan(rms_um[:, 1]).tolist() == [False, False, True, False]


def test_the_levels_are_the_rails_own_and_blind_wavelengths_have_no_row():
    result, truth = slow_result(), measure_true_roughness(SLOW, joints(250, 520, depth_mm=2))
    assert list(result.roughness) == ["rail", "start_m", "end_m", "wavelength_m", "level_db"]
    both = result.roughness.merge(truth, on=["rail", "start_m", "end_m", "wavelength_m"])
    assert len(both) > 50
    assert ((both["level_db_x"] - both["level_db_y"]).abs() < 3).mean() > 0.85
    speeds = result.roughness.merge(result.sections)
    assert (speeds["speed_kmh"] / 3.6 / speeds["wavelength_m"]).max() < 1.5 * 225
    assert result.sections["rms_10_30mm_um"].isna().all()
    assert result.sections["resonance_hz"].median() == pytest.approx(38.5, rel=0.12)


def test_a_bending_wheelset_gives_no_level_but_loud_corrugation_still_does():
    sensor = {"quantity": "acceleration", "bandwidth_hz": 1500}
    scenario = STEADY.at_speed(90).changed({"km": 0.6, "sensor": sensor, "ringing.coupling": 0.3})
    waves = {"kind": "corrugation", "depth_mm": 0.1, "length_m": 100, "wavelength_m": 0.08}
    run = simulated(pd.DataFrame([{"position_m": 300, **waves}]), scenario)
    levels = railsift.detect(run).roughness
    fast = levels[90 / 3.6 / levels["wavelength_m"] > 260]
    assert set(fast["start_m"]) == {300}
    assert fast.loc[fast["level_db"].idxmax(), "wavelength_m"] == 0.08


def test_track_that_was_not_assessed_gives_no_number():
    packet = samples_of(slow_run())
    packet.values[:, rows_between(slow_run(), 330, 520)] = np.nan
    result = railsift.detect(from_samples(slow_run(), packet))
    table = result.sections.set_index("start_m")
    assert table.index.tolist() == list(range(0, 800, 100))
    assert table.loc[[300, 400], MEASURED].isna().all(axis=None)
    assert table.loc[[200, 500], ["q_high_kn", "resonance_hz"]].notna().all(axis=None)
    assert table.loc[[300, 400, 500], "assessed_m"].tolist() == pytest.approx([29, 0, 79], abs=2)
    assert table["assessed_m"].sum() == pytest.approx(1000 * result.summary.km_assessed, abs=1)
    assert not result.roughness["start_m"].isin([300, 400]).any()


def test_tiles_change_nothing_and_the_length_is_a_setting_that_a_model_leaves_free(monkeypatch):
    monkeypatch.setattr(sections, "_STRETCH_M", 300)
    run, model = simulated(km=0.9, **FOUR_WHEELS), slow_result().model
    whole, tiled = (railsift.detect(run, model, section_m=50, tile_m=m) for m in (5000, 233))
    assert whole.sections["rail"].tolist() == ["left"] * 18 + ["right"] * 18
    assert whole.sections[["q_low_kn", "resonance_hz"]].notna().mean().min() > 0.7
    assert len(whole.roughness) > 50
    pd.testing.assert_frame_equal(tiled.sections, whole.sections, check_exact=True)
    pd.testing.assert_frame_equal(tiled.roughness, whole.roughness, check_exact=True)
    with pytest.raises(railsift.RailsiftError, match="section_m cannot be 33"):
        railsift.Settings(section_m=33)


def test_falling_positions_and_unknown_rails_keep_their_sections_apart():
    force_kn = samples_of(slow_run()).values[0]
    other_kn = samples_of(simulated(None, SLOW, **{"track.seed": 5})).values[0]
    columns = {"distance_m": 2000 - travel_m(slow_run()), "Q_a": force_kn, "Q_b": other_kn}
    run = railsift.read(columns, signal=["Q_a:kN", "Q_b:kN"], rate_hz=5000)
    table = railsift.detect(run).sections
    assert table["rail"].tolist() == ["Q_a"] * 8 + ["Q_b"] * 8
    assert table["start_m"].tolist() == [*range(1200, 2000, 100)] * 2
    forward = slow_result().sections["q_high_kn"].to_numpy()
    assert table["q_high_kn"][:8].to_numpy() == pytest.approx(forward[::-1], abs=0.3)
