"""Notice a channel that only repeats another, as when a logger maps one input to two names."""

from collections.abc import Sequence

import numpy as np

from railsift.core.arrays import Ints
from railsift.core.findings import Finding
from railsift.core.recording import Channel
from railsift.preprocess.sensors.sections import SECTION_M, Records

_DOUBTED_AFTER_M = 10.0


def mark_copies(sections: Records) -> Ints:
    """Mark each section that an earlier channel has too as a replay, so that it is not assessed.

    Two sensors never agree in their noise, so equal sums mean equal samples. The result counts the
    copied sections, by the channel of the copy and then that of the original.
    """
    is_copy = np.tri(len(sections), k=-1, dtype=bool)[..., None] & (sections["second"] > 0)
    for total in ("mean", "squares", "second"):
        is_copy &= sections[total][:, None] == sections[total]
    sections["repeats"] |= is_copy.any(axis=1)
    return np.asarray(np.count_nonzero(is_copy, axis=2))


def doubt_copies(channels: Sequence[Channel], copied: Ints) -> list[Finding]:
    """The samples do not tell which of two names is the sensor's own, so that is a doubt."""
    findings = []
    for channel, counts in zip(channels, copied, strict=True):
        if (length_m := counts.max() * SECTION_M) >= _DOUBTED_AFTER_M:
            original = channels[counts.argmax()].name
            text = (
                f"{channel.name} holds the same samples as {original} over {length_m:,.0f} m, so "
                f"it is not assessed there. Check that {original} is the sensor that was recorded."
            )
            findings.append(Finding("copy", text, channel.name, {"length_m": length_m}, doubt=True))
    return findings
