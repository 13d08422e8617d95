"""Fit the kind network to examples, and calibrate its confidence.

A real wheel's response is never fitted as well as a simulated one. So every pass over the examples
distorts them anew, as an error in that response would, and the network learns what survives.
"""

from collections.abc import Sequence

import numpy as np

from railsift.core.arrays import Complexes, Floats, Ints
from railsift.core.outputs import OutputKind, staged
from railsift.diagnosis.kinds import KINDS, SIGNATURE, KindClassifier, features
from railsift.diagnosis.kinds.network import WEIGHTS_FILE, apply_hidden_layers
from railsift.pipeline.kind_training.examples import Examples, draw_log_uniform

_HIDDEN_UNITS = (128, 48, SIGNATURE)
_PASSES = 40
_HELD_OUT = 9
"""One scenario in so many is kept from the network, to calibrate its confidence."""
_PADDED_SAMPLES = 192
_OCTAVES_PER_M = np.arange(-2, 6)


def fit_layers(scenarios: Sequence[Examples], *, passes: int = _PASSES) -> list[Floats]:
    """The network's layers, each with a row for every input and a last row of biases."""
    from sklearn.neural_network import MLPClassifier

    rng = np.random.default_rng(0)
    held_out = _join(scenarios[::_HELD_OUT])
    learnt = _join([own for n, own in enumerate(scenarios) if n % _HELD_OUT])
    network = MLPClassifier(_HIDDEN_UNITS, alpha=0.01, batch_size=256, random_state=0)
    for rate in np.geomspace(4e-3, 1e-4, passes):
        rows = _describe_distorted(learnt, rng)
        network.partial_fit(rows, learnt.kinds, classes=range(len(KINDS)))
        network._optimizer.learning_rate_init = rate  # The network has no public schedule.
    pairs = zip(network.coefs_, network.intercepts_, strict=True)
    *hidden, last = (np.vstack(pair) for pair in pairs)
    rows = _describe_distorted(held_out, rng)
    last /= _fit_temperature(last, apply_hidden_layers(rows, hidden), held_out.kinds)
    # Nothing is known of how common each kind is, so the examples' own shares are taken out.
    last[-1] -= np.log(np.bincount(learnt.kinds) / len(learnt.kinds))
    return [layer.astype(np.float16) for layer in (*hidden, last)]


def save_layers(layers: list[Floats]) -> None:
    weights = OutputKind("the network's weights", lambda path: path == WEIGHTS_FILE)
    with staged(weights.at(WEIGHTS_FILE)) as (draft,):
        np.savez(draft, *layers, allow_pickle=False)


def _join(scenarios: Sequence[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*scenarios, strict=True)))


def _fit_temperature(last: Floats, signatures: Floats, kinds: Ints) -> float:
    """Temperature scaling: the divisor of the logits that makes the true kinds likeliest."""

    def measure_loss(temperature: float) -> float:
        chances = KindClassifier(last / temperature).predict_proba(signatures)
        return float(-np.log(chances[np.arange(len(kinds)), kinds] + 1e-12).mean())

    return float(min(np.geomspace(0.5, 4, 43), key=measure_loss))


def _describe_distorted(examples: Examples, rng: np.random.Generator) -> Floats:
    """The features, with rougher rail and a wrong response for four examples in five."""
    curvatures = examples.curvatures.astype(np.float32)
    chosen = rng.random(len(curvatures)) < 0.8
    rougher = examples.backgrounds[chosen] * rng.normal(0, 0.5, (chosen.sum(), 1))
    spectra = np.fft.rfft((curvatures[chosen] + rougher).astype(np.float32), _PADDED_SAMPLES)
    spectra *= _draw_response_errors(examples.speed_mps[chosen], rng)
    curvatures[chosen] = np.fft.irfft(spectra)[:, : features.SAMPLES]
    return features.describe_shapes(curvatures, examples.speed_mps, examples.is_upright)


def _draw_response_errors(speed_mps: Floats, rng: np.random.Generator) -> Complexes:
    """For each example and wavenumber, the product of four errors.

    They are a wrong scale; a smooth error in gain and phase; some of a low-pass filter that the
    fit missed; and a mode of the wheelset, which the fit never models.
    """
    per_m, each = np.fft.rfftfreq(_PADDED_SAMPLES, features.STEP_M), (len(speed_mps), 1)
    octaves, knots = np.log2(per_m + 1e-3), (len(speed_mps), len(_OCTAVES_PER_M))
    spread = np.array([np.interp(octaves, _OCTAVES_PER_M, unit) for unit in np.eye(knots[1])])
    gain_db = rng.normal(0, 1.5, knots) + rng.normal(0, 0.7, each) * (_OCTAVES_PER_M - 1)
    smooth = (gain_db / 8.686 + 1j * rng.normal(0, 0.15, knots)) @ spread
    scale = np.log(draw_log_uniform(rng, 0.35, 2, each))

    def draw_resonance(hertz: tuple[float, float], damping: tuple[float, float]) -> Complexes:
        ratio = per_m * speed_mps[:, None] / draw_log_uniform(rng, *hertz, each)
        return np.asarray(1 - ratio**2 + 2j * draw_log_uniform(rng, *damping, each) * ratio)

    poles = draw_resonance((150, 700), (0.3, 0.9))
    pairs = rng.uniform(-0.5, 1.5, each) * (rng.random(each) < 0.5)
    fall = np.abs(pairs) * rng.uniform(-0.2, 0.6, each) * np.log(np.abs(poles))
    missed = -fall - 1j * pairs * np.angle(poles)
    mode = draw_resonance((120, 500), (0.04, 0.2))
    coupling = draw_log_uniform(rng, 0.02, 0.3, each) * (rng.random(each) < 0.5)
    errors = np.exp((scale + smooth + missed).astype(np.complex64))
    return np.asarray(errors * (1 + coupling * (mode.real - 1) / mode))
