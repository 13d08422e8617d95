"""A place of high Y/Q is a site of its own, which no later run can prove sound."""

from datetime import date

from lines import add_run, run
from runs import with_lateral

from railsift import line


def test_a_site_of_lateral_force_stays_until_a_verdict_closes_it(tmp_path):
    store = tmp_path / "main.line"

    def lateral_site():
        (site,) = line.sites(store).query("kind == 'lateral force'").itertuples()
        return site

    add_run(store, with_lateral(run(0), [(900, 10, 1.1)]), date=date(2026, 1, 1))
    add_run(store, with_lateral(run(1)), date=date(2026, 2, 1))
    add_run(store, run(3), date=date(2026, 3, 1))
    site = lateral_site()
    assert (site.rail, site.severity, site.reason) == ("left", "intervention", "detected")
    assert abs(site.position_m - 895) < 1.5
    assert site.trend != "repaired"
    line.record_verdict(store, site.site, "repaired")
    assert lateral_site().reason == line.Reason.VERDICT
