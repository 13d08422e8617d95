"""A recording goes to pandas and comes back."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from runs import FOUR_WHEELS, from_samples, joints, samples_of, simulated, travel_m

import railsift
from railsift.core.recording import Channel, Packet


@pytest.mark.parametrize("quantity", ["force", "acceleration"])
def test_a_table_gives_the_same_events(quantity):
    run = simulated(joints(300), km=0.6, **FOUR_WHEELS, **{"sensor.quantity": quantity})
    again = railsift.read(run.to_pandas())
    assert (again.channels, again.quantity) == (run.channels, quantity)
    events = railsift.detect(run).events
    assert len(events) > 0
    pd.testing.assert_frame_equal(railsift.detect(again).events, events)


def test_a_table_keeps_what_the_names_do_not_say():
    run = simulated(km=0.3)
    packet = Packet(np.tile(samples_of(run).values, (2, 1)), distance_m=9000 - travel_m(run))
    packet.values[0, 100:200] = np.nan
    facts = {
        "channels": (Channel("left_N", "right", 0.0), Channel("7", "left", 2.5)),
        "started": datetime(2026, 3, 2, 23, 15),
        "doubts": ("The rate is a guess.",),
        "direction": -1,
    }
    again = railsift.read(from_samples(run, packet, **facts).to_pandas())
    assert {name: getattr(again, name) for name in facts} == facts
    np.testing.assert_array_equal(samples_of(again).values, packet.values)


def test_a_recording_without_samples_is_refused():
    with pytest.raises(railsift.RailsiftError, match="no samples"):
        replace(simulated(km=0.3), packets=lambda: iter(())).to_pandas()
