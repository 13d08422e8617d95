"""Large objects are shown in a few lines, with their doubts first and their text as text."""

from dataclasses import replace

import pandas as pd
import pytest
from runs import four_squats

import railsift
from railsift.core.findings import Finding
from railsift.core.recording import Channel

MARKUP = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def result():
    return railsift.detect(four_squats())


@pytest.fixture(scope="module")
def huge(result):
    """A recording, a result and a model with very many and very long names."""
    name = MARKUP * 500
    recording = replace(
        four_squats(),
        name=name,
        channels=(Channel(name),) * 200,
        notes=(name,) * 99,
        doubts=(name,) * 99,
        packets=lambda: pytest.fail("Showing a recording must not read it."),
    )
    origin = replace(result.summary.input, name=name)
    summary = replace(
        result.summary,
        input=origin,
        sensor_findings=[Finding("gain", name, doubt=True)] * 99,
        not_assessed_m={f"{name}{n}": 5.0 for n in range(99)},
    )
    events = pd.concat([result.events.assign(kind=name)] * 2000, ignore_index=True)
    model = replace(result.model, trained_on=(origin,) * 999)
    return recording, replace(result, events=events, summary=summary), summary, model


def test_a_repr_is_short_whatever_the_size(huge):
    assert all(100 < len(repr(shown)) < 2500 for shown in huge)


def test_names_stay_text_in_a_notebook(huge):
    for page in (shown._repr_html_() for shown in huge):
        assert "<script" not in page
        assert "&lt;script&gt;" in page
        assert len(page) < 50_000


@pytest.mark.parametrize("show", [repr, lambda shown: shown._repr_html_()], ids=["text", "html"])
def test_doubts_come_first_then_coverage_then_defects(result, show):
    assert "may be wrong" not in show(result)
    doubt = Finding("gain", "The gain is too low.", doubt=True)
    summary = replace(result.summary, sensor_findings=[doubt], share_assessed=0.99996)
    text = show(replace(result, summary=summary))
    assert text.index(doubt.text) < text.index("99.9% of") < text.index("position_m")


def test_the_most_severe_defect_is_shown_though_its_peak_is_the_smallest(result):
    events = pd.concat([result.events.assign(severity="minor")] * 9, ignore_index=True)
    events.loc[len(events) - 1, "severity"] = "immediate"
    assert "immediate" in repr(replace(result, events=events))
