"""Sensor findings: what was repaired, and what was lost."""

from collections.abc import Sequence

import numpy as np

from railsift.core.distance_signal import Flag
from railsift.core.findings import Finding
from railsift.core.recording import Channel
from railsift.core.wording import counted
from railsift.diagnosis.coverage import Gap
from railsift.preprocess.sensors.inspector import Inspector

SENSOR_FAULTS = (Flag.MISSING, Flag.FROZEN, Flag.NOISE_ONLY, Flag.IMPLAUSIBLE_LEVEL)


def sensor_findings(
    inspector: Inspector,
    channels: Sequence[Channel],
    gaps: list[list[Gap]],
    simultaneous_m: list[float],
    step_m: float,
) -> list[Finding]:
    """All that a whole run shows of its sensors. `gaps` has a list for each channel."""
    findings = []
    for channel, own in zip(channels, gaps, strict=True):
        for cause in SENSOR_FAULTS:
            if length_m := sum(gap.stop - gap.start for gap in own if gap.cause == cause) * step_m:
                text = f"{channel.name}: {length_m:,.0f} m not assessed ({cause.reason})."
                findings.append(Finding(cause.reason, text, channel.name, {"length_m": length_m}))
    findings += counted_findings(inspector, channels)
    if jumps := [gap for gap in gaps[0] if gap.cause == Flag.TIME_JUMP]:
        text = f"{counted(len(jumps), 'jump')} in time; the track in each is not assessed."
        findings.append(Finding("time jump", text, None, {"count": len(jumps)}))
    if simultaneous_m:
        findings.append(simultaneous_finding(simultaneous_m))
    return findings


def counted_findings(inspector: Inspector, channels: Sequence[Channel]) -> list[Finding]:
    """What the inspector has counted so far, after its doubts."""
    findings = inspector.doubts()
    for index, name in enumerate(channel.name for channel in channels):
        if count := int(inspector.spikes[index]):
            text = f"{name}: {counted(count, 'one-sample spike')} repaired."
            findings.append(Finding("spikes", text, name, {"count": count}))
        if count := int(inspector.clipped[index]):
            text = f"{name}: {counted(count, 'sample')} clipped; peaks there are lower bounds."
            findings.append(Finding("clipping", text, name, {"count": count}))
    return findings


def simultaneous_finding(simultaneous_m: Sequence[float]) -> Finding:
    places = ", ".join(f"{place:,.0f}" for place in sorted(set(np.round(simultaneous_m)))[:10])
    text = (
        "Disturbances that hit several axles at one instant, and not at one place, were not "
        f"counted as track defects (near {places} m)."
    )
    return Finding("simultaneous", text, None, {"count": len(simultaneous_m)})
