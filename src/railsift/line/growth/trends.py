"""Each site's size today, its trend, and the date at which it will reach its next limit."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats, Ints, Mask
from railsift.core.settings.severity import SEVERITIES
from railsift.dsp.intervals import Z95
from railsift.line.growth.forecast import forecast_months
from railsift.line.growth.history import History
from railsift.line.growth.judging import Judgement, judge_growth
from railsift.line.growth.records import BACKGROUND, DEPTH, PROMINENT
from railsift.line.growth.steps import choose_speed_powers, find_steps
from railsift.line.growth.timeline import MONTH_DAYS, is_dated
from railsift.line.store.strips import CONTRAST

TRENDS = ("growing", "new", "not covered", "unclear", "stable", "repaired")
"""From the most urgent to the least."""
LIMIT_DATES = ["limit_date", "limit_date_earliest", "limit_date_latest"]

_NEW_FOR_RUNS, _NEW_FOR_DAYS = 3, 7
"""A site that appeared is new for so many runs or, where trains are frequent, so many days."""
_FEWEST_TO_FORECAST = 3
"""Two runs cannot show how far a reading strays, and a forecast puts a site on the work list."""
_MOST_SLOPE_ERROR = 1.0
"""A rate that is less certain than a factor of e says nothing, so it is not shown."""
_QUIET_ERROR, _QUIET_ERROR_MM = 0.1, 0.025
"""The standard error of a depth that no event came with, as is usual for those of events."""
_BOUND_ERROR = 0.15
"""The further error of a reading whose event gave only a lower bound. In simulation such readings
strayed by about this much, to either side."""


@dataclass(frozen=True)
class Context:
    """What a trend needs to know of each site, besides its readings."""

    first: pd.DataFrame
    """Its first event, with that run's `place` in the timeline and `unit`; NaN if it has none."""
    last: pd.DataFrame
    """Its last event likewise, and whether change detection has since found it `gone`."""
    kinds: "pd.Series[str]"
    restarted_at: Ints
    """The place in the timeline from which its trend starts afresh after work, or 0."""
    ground_at: Ints
    """The place of the first run after the last grinding that was only recognised, or 0."""
    next_level: Ints
    """The place in `SEVERITIES` of its next limit."""
    limit_mm: Floats
    """That limit; NaN if it has none."""


def assess_trends(history: History, runs: pd.DataFrame, context: Context) -> pd.DataFrame:
    """A row for each site, with the columns of `line.sites` that tell its size and its future."""
    first, last, columns = context.first, context.last, history.columns
    first_place, last_place = (events["place"].to_numpy(float) for events in (first, last))
    powers, now = choose_speed_powers(context.kinds), float(runs["time"].iloc[-1])
    stepped_up, stepped_down = find_steps(history, first, last, powers)
    # A fast train with a dull sensor can lose a defect's contrast, and still measure its depth.
    prominence = history.logs[DEPTH, :, -1] - history.logs[BACKGROUND, :, -1]
    stepped_down &= ~((history.families == "point") & (prominence > np.log(PROMINENT)))
    # A faint site's contrast is that of healthy rail, so only change detection can tell its steps.
    repaired = np.where(last["faint"] == 1, last["gone"], stepped_down)
    appeared = (first["change"] == "appeared") | (stepped_up & first["change"].isna())

    used = columns["first"].to_numpy() >= context.restarted_at[:, None]
    # A step from healthy rail, or back to it, is not growth.
    used &= ~(appeared.to_numpy()[:, None] & (columns["first"].to_numpy() < first_place[:, None]))
    used &= ~(repaired[:, None] & (columns["last"].to_numpy() > last_place[:, None]))
    judged = judge_growth(history, used, context.ground_at, powers, now)

    covered = np.where(np.isnan(history.logs[CONTRAST]), 0, history.counts[CONTRAST])
    raised_now = last_place == len(runs) - 1
    covered[raised_now, -1] = 1
    runs_since = (covered * (columns["last"].to_numpy() >= first_place[:, None])).sum(axis=1)
    age_days = MONTH_DAYS * (now - runs["time"].reindex(first_place).to_numpy())
    lately = is_dated(runs) & (age_days <= _NEW_FOR_DAYS) & ~judged.growing
    only_once = (covered.sum(axis=1) == 1) & raised_now & (first_place == last_place)
    # A faint change that the next run does not show again was most likely a false alarm.
    appeared &= ~((first["faint"] == 1) & (first_place == last_place) & (runs_since > 1))
    trends = {
        "not covered": covered[:, -1] == 0,
        "repaired": repaired,
        "new": (appeared & ((runs_since <= _NEW_FOR_RUNS) | lately))
        | (only_once & (first["change"] != "unchanged")),
        "growing": judged.growing,
        # A faint site's growth would not show in its contrast, so it cannot be ruled out.
        "stable": judged.stable & (last["faint"] != 1),
    }
    table = _describe_size(history, last)
    table["contrast"] = np.exp(_take_newest(history.logs[CONTRAST])[0]).round(1)
    table["trend"] = np.select(list(trends.values()), list(trends), "unclear")
    forecast = _forecast(judged, judged.growing & ~repaired, table, runs, context)
    return pd.concat([table, _describe_growth(judged, runs), forecast], axis=1)


def _take_newest(logs: Floats) -> tuple[Floats, Ints]:
    """Each site's newest value that is known, and its column."""
    column = logs.shape[1] - 1 - np.isnan(logs[:, ::-1]).argmin(axis=1)
    return logs[np.arange(len(logs)), column].astype(float), column


def _describe_size(history: History, last: pd.DataFrame) -> pd.DataFrame:
    """The newest depth of each site: its event's if that run raised one, and else its reading."""
    log_depth, column = _take_newest(history.logs[DEPTH])
    reading = np.exp(log_depth)
    is_later = history.columns["first"].to_numpy()[column] > last["place"].fillna(-1)
    by_event = last["depth_mm"].notna() & ~(is_later & ~np.isnan(reading))
    at_least = last["depth_at_least"] == 1
    error = estimate_error_mm(reading, history.columns["scale_error"].to_numpy()[column])
    return pd.DataFrame(
        {
            "depth_mm": last["depth_mm"].where(by_event, reading).round(3),
            "depth_error_mm": last["depth_error_mm"].where(by_event, error).mask(at_least).round(3),
            "depth_at_least": at_least,
            "dip_mrad": last["dip_mrad"].where(by_event),
            "wavelength_m": last["wavelength_m"],
        }
    )


def estimate_error_mm(depth_mm: Floats, scale_error: Floats) -> Floats:
    """The 95% error of a depth that was read where the run raised no event."""
    floor_mm = np.minimum(_QUIET_ERROR_MM, depth_mm / 4)
    return np.asarray(Z95 * np.hypot(depth_mm * np.hypot(_QUIET_ERROR, scale_error), floor_mm))


def _describe_growth(judged: Judgement, runs: pd.DataFrame) -> pd.DataFrame:
    """For a slope b with error e, growth is 100 (exp(b) - 1), and its error 100 exp(b) e."""
    shown = (judged.slope_error < _MOST_SLOPE_ERROR) | judged.growing
    slope = np.where(shown, np.minimum(judged.slope, 10), np.nan)  # It must not overflow.
    depth_mm = np.exp(np.where(judged.by_depth & shown, judged.depth.log_size, np.nan))
    return pd.DataFrame(
        {
            "growth_pct": (100 * np.expm1(slope)).round(1),
            "growth_error_pct": (100 * np.exp(slope) * judged.slope_error).round(1),
            "growth_mm": (depth_mm * judged.slope).round(3),
            "growth_per": np.where(shown, "month" if is_dated(runs) else "run", ""),
            "growth_of": np.where(shown, np.where(judged.by_depth, "depth", "contrast"), ""),
        }
    )


def _forecast(
    judged: Judgement, growing: Mask, sizes: pd.DataFrame, runs: pd.DataFrame, context: Context
) -> pd.DataFrame:
    """The dates of `LIMIT_DATES`, and the days from the newest run to the first of them."""
    deepens = judged.depth.slope > judged.depth.slope_se
    deepens &= judged.depth.count >= _FEWEST_TO_FORECAST
    rows = np.flatnonzero(growing & deepens & (context.limit_mm > 0) & is_dated(runs))
    # The fit is of the readings, which have an error even where the event's depth is only a bound.
    share = np.fmax(
        (sizes["depth_error_mm"] / sizes["depth_mm"] / Z95).to_numpy(),
        np.hypot(_QUIET_ERROR, np.nan_to_num(runs["scale_error"].iloc[-1])),
    )
    share = np.hypot(share, _BOUND_ERROR * sizes["depth_at_least"].to_numpy(float))
    days = np.full((len(LIMIT_DATES), len(sizes)), np.nan)
    days[:, rows] = MONTH_DAYS * forecast_months(
        judged.depth, rows, context.limit_mm[rows], share[rows]
    )
    days[:, np.isnan(days[0])] = np.nan
    dates = np.full(days.shape, "", object)
    since_1970 = days[~np.isnan(days)] + MONTH_DAYS * runs["time"].iloc[-1]
    dates[~np.isnan(days)] = since_1970.astype(int).astype("datetime64[D]").astype(str)
    has_date = ~np.isnan(days[0])
    next_limit = np.array(SEVERITIES).take(context.next_level, mode="clip")
    return pd.DataFrame(dict(zip(LIMIT_DATES, dates, strict=True))).assign(
        next_limit=np.where(has_date, next_limit, ""),
        limit_mm=np.where(has_date, context.limit_mm, np.nan),
        days_left=days[0].round(),
    )
