"""What the signals show of a run's scale, wheels and direction, set against what was assumed."""

from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from railsift.core.arrays import Floats, Mask
from railsift.core.distance_signal import DistanceSignal, Flag
from railsift.core.findings import Finding
from railsift.core.recording import Recording
from railsift.dsp.phase_correlation import equalise_slopes, phase_spectra
from railsift.preprocess.arrangement import Arrangement
from railsift.preprocess.checks import speed_unit as scale_check
from railsift.preprocess.checks.axles import AxleCheck
from railsift.preprocess.checks.drift import DriftCheck
from railsift.preprocess.checks.reversal import check_reversal
from railsift.preprocess.position.motion_log import MotionLog

_STEP_M = 0.025
"""A finer grid is averaged down to this one, which holds all that the checks look at."""
_FRAME_M = 2 * scale_check.FRAME_M
_AXLE_FRAMES, _SCALE_FRAMES = 5, 36
"""The checks end after 1 km for the axles, and after 36 overlapping spectra (2.5 km) for scale."""
_DRIFT_EVERY = 2
"""After that, only one frame in so many is looked at, for a scale that drifts."""
_MIRRORED_M = 2 * _FRAME_M
"""The track on each side of a halt that is compared, to see whether the train reversed."""


class CrossChecks:
    """Looks at the first kilometres of a run and of each start from a halt, which costs little."""

    def __init__(self, recording: Recording, arrangement: Arrangement, grid_m: float) -> None:
        self.motion = MotionLog(recording.direction)
        self._reader = [Finding("recording", text, doubt=True) for text in recording.doubts]
        self._direction, self._grid_m = recording.direction, grid_m
        self._frame, self._mirrored = round(_FRAME_M / grid_m), round(_MIRRORED_M / grid_m)
        self._axles = AxleCheck(arrangement, grid_m, _STEP_M)
        self._wheels = len(arrangement.channels)
        self._recent: deque[DistanceSignal] = deque()
        self._found: dict[str, Finding] = {}
        self._frame_start: int | None = None
        self._axle_frames = 0
        self._halt_m: float | None = None
        self._halts: list[int] = []
        self._unmirrored: list[int] = []
        self._last_halt = -np.inf
        self._spectra: list[list[tuple[Floats, float]]] = [[] for _ in arrangement.channels]
        self._scale_judged = False
        self._drift, self._frames = DriftCheck(), 0

    def findings(self) -> list[Finding]:
        return [*self._reader, *self._found.values(), *self.motion.findings()]

    def observe(self, blocks: Iterable[DistanceSignal]) -> Iterator[DistanceSignal]:
        """Pass the blocks on, looking at them on the way."""
        for block in blocks:
            self._take(block)
            yield block
        if self._recent:
            for halt in self._unmirrored:
                self._check_mirror(halt)
            self._check_axles()
            self._check_scale()

    def _take(self, block: DistanceSignal) -> None:
        self._recent.append(block)
        for halt in (block.start + np.flatnonzero(block.flags[0] == Flag.HALT.value)).tolist():
            if halt > self._last_halt + self._frame // 8:
                self._halts.append(halt)
                self._unmirrored.append(halt)
            self._last_halt = halt
        while self._unmirrored and self._unmirrored[0] + self._mirrored <= block.stop:
            self._check_mirror(self._unmirrored.pop(0))
        start = block.start if self._frame_start is None else self._frame_start
        while start + self._frame <= block.stop:
            if self._halts and self._halts[0] < start + self._frame:
                self._check_axles()
                halt = self._halts.pop(0)
                self._axle_frames, self._halt_m = 0, self._position_m(halt)
                start = max(start, halt + self._frame // 8)
                continue
            self._add_frame(start)
            start += self._frame
        self._frame_start = start
        while self._recent[0].stop < block.stop - 2 * self._mirrored:
            self._recent.popleft()

    def _add_frame(self, start: int) -> None:
        for_axles = self._wheels > 1 and self._axle_frames < _AXLE_FRAMES
        self._frames += 1
        if self._scale_judged and not for_axles and self._frames % _DRIFT_EVERY:
            return
        wheels = self._wheels if for_axles or not self._scale_judged else 1
        values, valid, speeds_mps = self._window(start, start + self._frame, wheels)
        if for_axles and (whole := np.asarray(valid.all(axis=1))).sum() > 1:
            self._axles.add(phase_spectra(equalise_slopes(values, valid, _STEP_M), _STEP_M), whole)
            self._axle_frames += 1
            if self._axle_frames == _AXLE_FRAMES:
                self._check_axles()
        log_power, sound = _log_spectra(values, valid)
        for frame in np.flatnonzero(sound[0, ::2]) * 2:
            place_m = self._position_m(start + int(frame) * self._frame // 4)
            stuck = bool(np.ptp(speeds_mps) == 0)
            self._note(self._drift.add(log_power[0, frame], place_m, speed_is_stuck=stuck))
        if not self._scale_judged:
            for wheel, frame in np.argwhere(sound):
                self._spectra[wheel].append((log_power[wheel, frame], float(speeds_mps.mean())))
            if max(map(len, self._spectra)) >= _SCALE_FRAMES:
                self._check_scale()

    def _window(self, start: int, stop: int, wheels: int) -> tuple[Floats, Mask, Floats]:
        """The first `wheels` on a 25 mm grid, which of their values are valid, and the speeds."""
        values = np.zeros((wheels, stop - start))
        valid, speeds_mps = np.zeros(values.shape, bool), []
        for block in self._recent:
            if (low := max(block.start, start)) < (high := min(block.stop, stop)):
                part, columns = block.between(low, high), slice(low - start, high - start)
                values[:, columns], valid[:, columns] = part.values[:wheels], part.valid[:wheels]
                speeds_mps.append(part.speed_mps)
        factor = round(_STEP_M / self._grid_m)
        phases = [np.s_[:, first::factor] for first in range(factor)]
        means = np.mean([values[phase] for phase in phases], axis=0)
        return means, np.all([valid[phase] for phase in phases], axis=0), np.concatenate(speeds_mps)

    def _check_scale(self) -> None:
        if not self._scale_judged and len(frames := max(self._spectra, key=len)) > 1:
            log_power, speeds_mps = zip(*frames, strict=True)
            self._note(scale_check.check_scale(np.array(log_power), np.array(speeds_mps)))
        self._scale_judged, self._spectra = True, []

    def _check_axles(self) -> None:
        self._note(self._axles.conclude(self._halt_m))

    def _check_mirror(self, halt: int) -> None:
        values, valid, _ = self._window(halt - self._mirrored, halt + self._mirrored, self._wheels)
        self._note(check_reversal(values, valid, _STEP_M, self._position_m(halt)))

    def _position_m(self, index: int) -> float:
        return round(self._direction * index * self._grid_m, 1)

    def _note(self, finding: Finding | None) -> None:
        if finding and all(finding.kind != found.kind for found in self.findings()):
            self._found[finding.kind] = finding


def _log_spectra(values: Floats, valid: Mask) -> tuple[Floats, Mask]:
    """For each wheel, the spectra of three frames that overlap by half, and which are unmasked."""
    half = values.shape[1] // 2
    frames, sound = (sliding_window_view(a, half, 1)[:, :: half // 2] for a in (values, valid))
    frames = (frames - frames.mean(axis=2, keepdims=True)) * np.hanning(half)
    return np.log(np.abs(np.fft.rfft(frames)) ** 2 + 1e-30), sound.min(axis=2)
