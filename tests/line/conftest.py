import pytest
from lines import measure_once


@pytest.fixture
def store(tmp_path, monkeypatch):
    """The path for a new store, to which each cached recording is added without another scan."""
    monkeypatch.setattr("railsift.line.journeys.adding.measure", measure_once)
    return tmp_path / "short.line"
