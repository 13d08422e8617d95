"""Why an event was raised and why it has its severity, in words, for the report and the app."""

import math

from railsift.core.events import Event
from railsift.core.settings.severity import SeverityLimits

_GRADED_BY = {
    "depth_mm": "depth",
    "corrugation_mm": "depth",
    "force_kn": "force",
    "load_ratio": "load ratio",
    "acceleration_mps2": "acceleration",
}


def explain_event(event: Event, limits: SeverityLimits) -> str:
    """Two sentences: the rule that raised the event, and the limit that graded it."""
    return f"{_explain_rule(event)} {_explain_severity(event, limits)}"


def format_score(event: Event) -> str:
    """The score with its unit, which depends on the rule that raised the event."""
    if event.raised_by == "lateral":
        return f"Y/Q {event.score:.2f}"
    if event.raised_by == "load":
        return f"{event.score:.0%} of load"
    if event.raised_by in ("roughness", "cluster"):
        return f"{event.score:.0f} dB"
    return _format_figure(event.score)


def format_depth(event: Event) -> str:
    """The depth in mm with its 95% error, or as a lower bound; empty where it is not known."""
    return format_millimetres(event.depth_mm, event.depth_at_least, event.depth_error_mm)


def format_millimetres(depth_mm: float, at_least: bool, error_mm: float = math.nan) -> str:
    if math.isnan(depth_mm):
        return ""
    decimals = 2 if depth_mm >= 0.1 else 3
    if at_least:
        # Rounding up would claim more than is known.
        return f"≥ {math.floor(depth_mm * 10**decimals) / 10**decimals:.{decimals}f}"
    error = "" if math.isnan(error_mm) else f" ± {error_mm:.{decimals}f}"
    return f"{depth_mm:.{decimals}f}{error}"


def name_grading(event: Event) -> str:
    """The quantity that gave the severity, in a word or two; empty if no limit was reached."""
    if event.severity == "minor":
        return ""
    return _GRADED_BY.get(event.severity_from, event.severity_from.replace("_", " "))


def _explain_rule(event: Event) -> str:
    score, threshold, unit = format_score(event), _format_figure(event.threshold), _unit(event)
    match event.raised_by:
        case "score":
            return f"Raised because its score of {score} passes the threshold of {threshold}."
        case "limit":
            return (
                f"Its score of {score} is under the threshold, but it passes the absolute limit "
                f"of {threshold} {unit}."
            )
        case "depth":
            return (
                f"Its score of {score} is under the threshold, but its depth reaches the limit of "
                f"{event.threshold:g} mm."
            )
        case "size":
            return (
                f"Its score of {score} is under the threshold, but its peak passes "
                f"{threshold} {unit}, far beyond healthy track."
            )
        case "roughness" if math.isnan(event.threshold):
            return (
                f"Raised because waves of {1000 * event.wavelength_m:,.0f} mm stand far above the "
                "wavelengths beside them in the sensor's signal."
            )
        case "roughness":
            return (
                f"Raised because waves of {1000 * event.wavelength_m:,.0f} mm stand out from the "
                f"wavelengths beside them, and lie at {event.score:+.0f} dB against the ISO 3095 "
                f"curve, where about {event.threshold:+.0f} dB is enough."
            )
        case "cluster":
            return "Raised because impacts lie too close together here to be listed one by one."
        case "series":
            return (
                f"Raised because impacts came about every {event.wavelength_m:.1f} m, in a "
                "pattern that a wheel flat would not make."
            )
        case "lateral":
            return (
                f"Raised because the lateral force was {_format_figure(event.peak)} kN over 2 m, "
                "so large a share of the wheel's load that its flange could climb the rail."
            )
        case "load":
            return (
                f"Raised because the wheel's load {'fell' if event.kind == 'unloading' else 'rose'}"
                f" far from its static load over {_format_figure(event.length_m)} m."
            )


def _explain_severity(event: Event, limits: SeverityLimits) -> str:
    if event.severity == "minor":
        return "It reaches no severity limit, so it is off the work list."
    if event.severity_from == "clipping":
        return "The sensor clipped, so its true size is unknown."
    name, value, unit = {
        "depth_mm": ("depth", event.depth_mm, " mm"),
        "corrugation_mm": ("depth", event.depth_mm, " mm"),
        "force_kn": ("total force", event.force_kn, " kN"),
        "load_ratio": ("ratio to the static load", event.load_ratio, ""),
        "y_over_q": ("Y/Q", event.y_over_q, ""),
        "unloading": ("unloading", event.unloading, ""),
        "acceleration_mps2": ("acceleration", event.peak, f" {_unit(event)}"),
    }[event.severity_from]
    limit = getattr(getattr(limits, event.severity_from), event.severity)
    measured = f"{_format_figure(value)}{unit}"
    if unit == " mm" and event.depth_at_least:
        measured = f"at least {measured}" + " and probably more" * (value < limit)
    elif unit != " mm" and event.peak_at_least:
        measured = f"at least {measured}"
    if unit != " mm" and value < limit and limits.line_speed_kmh:
        measured += f" before scaling to {limits.line_speed_kmh:g} km/h"
    return f"Its {name}, {measured}, reaches the {event.severity} limit of {limit:g}{unit}."


def _unit(event: Event) -> str:
    return event.unit.replace("s2", "s²")


def _format_figure(value: float) -> str:
    """Three significant digits, or all of the whole part."""
    magnitude = math.floor(math.log10(abs(value))) if value and math.isfinite(value) else 2
    return f"{value:,.{min(max(2 - magnitude, 0), 6)}f}"
