"""Each kernel of the default detector gives what its slow, literal twin gives."""

import numpy as np
import pytest
from naive import dsp, matched, periodic
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from railsift.core.distance_signal import Flag
from railsift.detectors.matched.bank import STRIDE, pulse_score, template_ratios
from railsift.detectors.matched.flats import discount_flat
from railsift.detectors.matched.size import size_score
from railsift.detectors.matched.whitening import whiten
from railsift.dsp import peaks
from railsift.dsp.frames import frame_power, frame_share
from railsift.dsp.resample import RESPONSE, resample
from railsift.preprocess.periodic.averaging import Turns, subtract_periodic
from railsift.preprocess.periodic.periods import periods_m

BLOCK_M = 25.6
on_both_grids = pytest.mark.parametrize("step_m", [0.025, 0.00625])


def track(step_m, blocks=10):
    """Noise that swells, with an impact, a burst of ringing and a gap; and where it is usable."""
    x_m = np.arange(round(blocks * BLOCK_M / step_m)) * step_m
    signal = np.random.default_rng(0).standard_normal(len(x_m)) * (1.5 + np.sin(x_m / 15))
    signal += 25 * np.exp(-(((x_m - 90) / 0.05) ** 2))
    signal += 5 * np.sin(2 * np.pi * 3 * x_m) * np.exp(-(((x_m - 120) / 2) ** 2))
    usable = (x_m < 161) | (x_m > 178)
    return np.float32(signal * usable), usable


@pytest.mark.parametrize("length", [64, 256])
def test_frame_spectra_and_shares(length):
    signal, usable = track(0.025)
    assert_allclose(frame_power(signal, length), dsp.frame_power(signal, length), 1e-3, 1e-6)
    shares = dsp.cut_frames(usable, length).mean(axis=1)
    assert_allclose(frame_share(np.float32(usable), length), shares, atol=1e-6)


@pytest.mark.parametrize("spacing", [0.2, 0.9, 1.3, 6.0])
def test_resampling(spacing):
    rng, count, widest = np.random.default_rng(0), round(500 / spacing), 20.0
    steps = spacing * rng.uniform(0.8, 1.2, count)
    steps[count // 2] = 40
    positions, values = np.cumsum(steps), np.float32(80 + rng.standard_normal((2, count)))
    flags = np.zeros((2, count), np.uint8)
    flags[0, count // 4], flags[1, 3 * count // 4] = Flag.CLIPPED, Flag.FROZEN
    grid = np.empty((2, 600), "f4"), np.empty((2, 600), "u1"), *np.empty((2, 600), "f4")
    first = int(positions[0]) + 1
    filled = resample((positions, values, flags, np.ones(count)), grid, first, widest, RESPONSE)
    assert first + filled == pytest.approx(positions[-1] - 6 * max(spacing, 1), abs=2 + spacing)
    for channel in range(2):
        row = positions, values[channel], flags[channel]
        twin = np.array([dsp.resample(*row, first + n, widest) for n in range(filled)])
        assert_allclose(grid[0][channel, :filled], twin[:, 0], atol=0.01)
        assert list(grid[1][channel, :filled]) == list(twin[:, 1])


@pytest.mark.parametrize("radius", [1, 4, 30])
def test_the_measurements_around_a_peak(radius):
    rng = np.random.default_rng(radius)
    values, valid, places = rng.random(200, np.float32), rng.random(200) > 0.2, np.arange(200)
    score = np.where(valid, values, np.float32(np.nan))
    highest = [dsp.highest_near(score, place, radius) for place in places]
    assert_allclose(peaks.highest_near(score, places, radius), highest)
    widths = [dsp.width(score, place, radius) for place in places[valid]]
    assert list(peaks.widths(score, places[valid], radius)) == widths
    excursions = [dsp.excursion(score, place, radius, 3 * radius) for place in places]
    assert_allclose(peaks.excursions(values, valid, places, radius, 3 * radius).T, excursions, 1e-5)
    assert peaks.bridged_spans(~valid, radius).tolist() == dsp.bridged_spans(~valid, radius)


@on_both_grids
@pytest.mark.parametrize("spacing_m", [0.004, 0.06])
def test_whitening(step_m, spacing_m):
    drive, usable = track(step_m)
    weight = np.float32(usable)
    signal = np.float32(lfilter([1], [1, -1.7, 0.9], drive)) * weight
    arguments = signal, weight, np.full_like(weight, spacing_m), step_m
    assert_allclose(whiten(*arguments), matched.whiten(*arguments), atol=2e-3)


@on_both_grids
def test_the_filter_bank_and_its_cfar_normalisation(step_m):
    """The twin has no blocks, so this also bounds the error at the blocks' edges."""
    white, usable = track(step_m)
    inner = slice(round(BLOCK_M / step_m / STRIDE), -round(BLOCK_M / step_m / STRIDE))
    ratios = template_ratios(white, usable, step_m)[:, inner]
    twin = matched.template_ratios(white, usable, step_m)[:, inner]
    assert_allclose(np.sqrt(ratios), np.sqrt(twin), atol=0.01)


@on_both_grids
def test_the_ringing_penalty(step_m):
    white, usable = track(step_m)
    ratios, score = template_ratios(white, usable, step_m), pulse_score(white, usable, step_m)
    places_m = [*np.linspace(26, 230, 150), *np.linspace(89, 91, 41), *np.linspace(116, 124, 41)]
    places = [round(place_m / step_m / STRIDE) for place_m in places_m]
    twin = [matched.pulse_score(ratios, step_m, at) for at in places]
    assert_allclose(score[places], twin, rtol=1e-4)
    assert (score < ratios.max(axis=0) / 2)[places].any()


@on_both_grids
def test_the_size_branch(step_m):
    signal, usable = track(step_m)
    assert_allclose(
        size_score(signal, usable, step_m), matched.size_score(signal, usable, step_m), 1e-4
    )


@pytest.mark.parametrize("circumference_m", [1.6, 2.913, 4.2])
def test_the_discount_beside_a_flat(circumference_m):
    step_m, block, rng = 0.025, 1024, np.random.default_rng(0)
    period = circumference_m / step_m
    score = np.float32(rng.exponential(1.5, 8 * block))
    impacts = np.arange(20, len(score), period).astype(int)
    score[impacts] += rng.uniform(10, 40, len(impacts))
    score[4000:5900] = np.nan
    by_block = np.full(8, circumference_m)
    discounted = discount_flat(score, Turns(by_block, by_block, by_block, by_block), step_m)
    # Scores up to 3 are ordinary, and the kernel may skip them.
    places = 2 * block + np.flatnonzero(score[2 * block :] > 3)
    twin = [matched.discount_flat(score, at, period, slack=4) for at in places]
    assert_allclose(discounted[places], twin, rtol=1e-5)


def rolling(step_m, wheel_m, sleeper_m):
    """`track`, with a wheel whose pattern grows and sleepers; and its weights."""
    signal, usable = track(step_m, blocks=12)
    x_m = np.arange(len(signal)) * step_m
    wheel = sum(np.cos(2 * np.pi * order * x_m / wheel_m + order**2) for order in range(2, 20))
    sleepers = sum(2 * np.sin(2 * np.pi * order * x_m / sleeper_m) for order in (1, 2))
    signal = 0.5 * signal + (0.5 + x_m / 100) * wheel + sleepers
    return np.float32(signal * usable), np.float32(usable)


@pytest.mark.parametrize(("wheel_m", "sleeper_m"), [(2.731, 0.62), (1.83, 0.55), (1e9, 1e9)])
def test_the_search_for_the_periods(wheel_m, sleeper_m):
    signal, weight = rolling(0.025, wheel_m, sleeper_m)
    power, share = frame_power(signal, 2048), frame_share(weight, 2048)
    blocks = [0, 6, 10]
    twin = [periodic.periods_m(power, share, block) for block in blocks]
    assert_allclose(np.array(periods_m(power, share)).T[blocks], twin, rtol=1e-5)


@on_both_grids
def test_synchronous_averaging(step_m):
    signal, weight = rolling(step_m, 2.731, 0.62)
    block, fade = round(BLOCK_M / step_m), round(1.6 / step_m)
    twin = signal.astype(float)
    for period_m in periods_m(frame_power(signal, 2 * block), frame_share(weight, 2 * block)):
        assert np.isfinite(period_m).all()
        twin -= weight * periodic.synchronous_average(twin, weight, period_m / step_m, block, fade)
    # The kernel rounds each fractional delay to 1/128 of a sample, and the signal peaks near 30.
    assert_allclose(subtract_periodic(signal, weight, step_m)[0], twin, atol=0.15)
