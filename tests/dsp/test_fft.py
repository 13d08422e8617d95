"""The batched transforms against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from railsift.dsp import fft

every_length = pytest.mark.parametrize("length", [16, 20, 256, 400, 1280, 2048, 10_240])
every_count = pytest.mark.parametrize("count", [0, 1, 16, 37])


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@every_length
@every_count
def test_the_transforms_agree_with_numpy(length, count):
    rows, window, gains = noise(count, length), np.hanning(length), noise(length // 2)
    spectra = noise(count, length + 2).view(np.complex64)
    output = np.empty((count, length // 2), np.complex64)
    fft.filtered_ifft(spectra, gains, output)
    assert_allclose(fft.rfft(rows, window), np.fft.rfft(rows * window), atol=2e-6 * length**0.5)
    assert_allclose(fft.irfft(spectra), np.fft.irfft(spectra), atol=3e-6 / length**0.5)
    assert_allclose(output, np.fft.ifft(spectra[:, :-1] * gains), atol=5e-6 / length**0.5)


@pytest.mark.parametrize(("hop", "lead"), [(32, 0), (48, 8), (64, 64), (200, 0)])
def test_frames_count_the_signal_as_zero_beyond_its_ends(hop, lead):
    signal, window = noise(1000), np.hanning(64)
    padded = np.pad(signal, (lead, 64))
    frames = [padded[start : start + 64] * window for start in range(0, 1001 - hop, hop)]
    spectra = fft.frame_spectra(signal, window, hop, lead=lead)
    assert_allclose(spectra, np.fft.rfft(frames), atol=1e-5)


def test_a_row_does_not_depend_on_its_neighbours_even_if_they_are_missing():
    rows, window = noise(40, 320), np.ones(320)
    rows[20] = np.nan
    spectra = fft.rfft(rows, window)
    assert_array_equal(spectra[19:], fft.rfft(rows[19:], window))
    assert list(np.flatnonzero(np.isnan(spectra).any(axis=1))) == [20]


@pytest.mark.parametrize("length", [8, 33, 48])
def test_a_length_that_it_cannot_do_is_refused(length):
    with pytest.raises(ValueError, match=r"at least|factor"):
        fft.rfft(noise(2, length), np.ones(length))
