import pytest

from railsift.core.recording import join_packets


@pytest.fixture
def whole():
    """A recording as one packet."""
    return lambda recording: join_packets(list(recording.packets()))
