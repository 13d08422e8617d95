import numpy as np
import pytest

from railsift.line.worklist.trends import Histories, classify_trends

NAN = np.nan


def judged(contrast, speed=None, peak=None, kind="weld"):
    contrast = np.atleast_2d(np.array(contrast, float))
    rows = np.broadcast_arrays(5 * contrast if peak is None else peak, contrast, speed or 50.0)
    time = np.arange(contrast.shape[1], dtype=float)
    return classify_trends(Histories(np.array(rows), contrast > 4, time, [kind] * len(contrast)))


@pytest.mark.parametrize(
    ("contrast", "trend"),
    [
        ([9], "new"),
        ([NAN, NAN, 9], "new"),
        ([2.4, 2.1, 9, 9.3], "new"),
        ([2.4, 9, 9.3, 8.8, 9.1], "stable"),
        ([3.1, 3.8, 5, 7], "growing"),
        ([10, 12, NAN, 17], "growing"),
        ([10, 10.4, 9.7, 10.2], "stable"),
        ([3.6, 4.2, 3.8, 3.3], "stable"),
        ([10, 10, 2.3], "repaired"),
        ([10, 2.5, 2.3, 2.0], "repaired"),
        ([10, 10, NAN], "not covered"),
        ([10, 2.3, NAN], "not covered"),
    ],
)
def test_the_trend_of_a_series(contrast, trend):
    assert judged(contrast)["trend"][0] == trend


def test_a_change_that_speed_explains_is_not_growth():
    contrast = [10, 11.2, 12.7, 14.5]
    assert judged(contrast, kind="squat")["trend"][0] == "growing"
    assert judged(contrast, speed=[80, 68, 56, 45], kind="squat")["trend"][0] == "stable"


def test_a_defect_drowned_by_rough_rail_is_not_repaired():
    assert judged([10, 10, 2.5], peak=[30, 30, 60])["trend"][0] == "stable"


def test_the_error_of_the_growth_covers_the_truth():
    size = 10 * 1.1 ** np.arange(6)
    table = judged(size + np.random.default_rng(0).normal(0, 0.7, (500, 6)))
    assert 0.9 < ((table["growth_pct"] - 10).abs() < table["growth_error_pct"]).mean() < 0.995
