"""What a result can say of the wheels on which it found nothing."""

from railsift.pipeline.result import Result

_LEAST_CHECKED_M = 300.0
"""A flat or polygonal wear must last for about 200 m to be told, once the turn has been learnt."""
_WHOLE_SHARE = 0.9
"""Halts and the ends of a run cost every wheel a little track, which needs no mention."""


def describe_sound_wheels(result: Result) -> list[str]:
    """Sentences on the wheels without a finding. One with too little signal is not called sound."""
    summary, gaps = result.summary, result.not_assessed
    lost_m = (gaps["end_m"] - gaps["start_m"]).abs().groupby(gaps["channel"]).sum()
    faulty = {finding.channel for finding in summary.wheel_findings}
    run_m, sound, sentences = 1000 * summary.km, [], []
    for name in (channel["name"] for channel in summary.channels if channel["name"] not in faulty):
        assessed_m = max(run_m - lost_m.get(name, 0.0), 0.0)
        if assessed_m < _LEAST_CHECKED_M:
            sentences.append(
                f"{name} could not be checked for a flat or polygonal wear: only "
                f"{assessed_m:,.0f} m of its signal was assessed."
            )
        elif assessed_m < _WHOLE_SHARE * run_m:
            sentences.append(
                f"{name} was checked on only {assessed_m:,.0f} of {run_m:,.0f} m, and showed no "
                "flat or polygonal wear there."
            )
        else:
            sound.append(name)
    if sound:
        sentences.append(f"No flat or polygonal wear was found on {', '.join(sound)}.")
    return sentences
