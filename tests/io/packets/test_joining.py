import numpy as np
import pytest


@pytest.fixture
def halves(run):
    return [{name: v[rows] for name, v in run.items()} for rows in (np.s_[:150], np.s_[150:])]


@pytest.fixture
def files(tmp_path, save):
    return lambda parts: [save(tmp_path / f"{i}.csv", part) for i, part in enumerate(parts)]


def test_time_that_continues(files, halves, run, whole, same):
    halves[1] = dict(reversed(halves[1].items()))
    paths = files(halves)
    found = whole(paths)
    same(found, run)
    assert found.paths == tuple(paths)


def test_time_that_starts_again(files, halves, run, whole, same):
    halves[1]["time_s"] = halves[1]["time_s"] - 0.15
    found = whole(files(halves))
    same(found, run)
    assert "joined as given" in found.notes[0]


def test_counted_samples(files, halves, run, whole, same):
    same(whole(files(halves), rate_hz=1000), run)


def test_files_out_of_order(files, halves, refusal):
    assert "starts earlier than" in refusal(files(halves[::-1]))


def test_files_out_of_order_by_distance(files, refusal, whole):
    parts = [{"km": km - np.arange(99) * 1e-5, "Q_kN": np.ones(99)} for km in (7.0, 6.999)]
    assert whole(files(parts)).direction == -1
    assert "no further on" in refusal(files(parts[::-1]))


def test_a_distance_may_start_again_where_time_runs_on(files, halves, whole):
    parts = [half | {"distance_m": 900 + 56 * half["time_s"]} for half in halves]
    parts[1]["distance_m"] -= 908
    assert len(whole(files(parts)).distance_m) == 400


def test_files_that_overlap(files, halves, run, refusal):
    assert "0.249 s before" in refusal(files([run, halves[1]]))


def test_files_that_differ(files, halves, refusal):
    assert "given twice" in refusal(files(halves)[:1] * 2)
    assert "500 Hz" in refusal(files([halves[0], halves[1] | {"time_s": halves[1]["time_s"] * 2}]))
    del halves[1]["Q1R_kN"]
    assert "the same channels" in refusal(files(halves))
