"""Live mode tells what a whole file would, early, whatever befalls the feed."""

import json
import math
from dataclasses import replace
from threading import Event

import numpy as np
import pandas as pd
import pytest
from on_board import DETECTORS, JOINTS_M, assert_same_rows, day, model_of, of_type, whole
from runs import from_samples, joints, rows_between, samples_of, simulated, travel_m

import railsift
from railsift.diagnosis.wheels.findings import WheelEvidence
from railsift.io.feeds import follow
from railsift.live import Log, replay, watch

FRAME = [("sync", ">u2"), ("time", ">f8"), ("speed", ">f8"), ("wheels", ">f4", 4)]
SETUP = """
[frames]
byte_order = "big"
sync = "A55A"
header_bytes = 5
[frames.fields]
time_s = "float64"
"speed [m/s]" = "float64"
"""


def followed(path, model=None, **keywords):
    return list(watch(follow(path, idle_s=0.2, **keywords), model or model_of()))


def told_before_more_arrives(run, rows, model, wanted):
    """The messages up to the first wanted one, from a source that stalls after so many rows."""
    resumed, packet = Event(), samples_of(run)

    def packets():
        yield from (packet[start : min(start + 250, rows)] for start in range(0, rows, 250))
        resumed.wait()

    told = []
    try:
        for message in watch(replace(run, packets=packets), model, heartbeat_s=0.05):
            told.append(message)
            if wanted(message):
                return told
            assert message.get("status") != "stalled"
    finally:
        resumed.set()


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("day") / "day.csv"
    railsift.write(day(), path)
    return path.read_bytes().splitlines(keepends=True)


@pytest.mark.parametrize(
    ("detector", "size"), [*((d, 1499) for d in DETECTORS), ("matched", 40_000)]
)
def test_live_tells_what_the_whole_file_does(detector, size):
    messages = list(watch(from_samples(day(), samples_of(day()), size), model_of(detector)))
    result = whole(detector)
    assert railsift.evaluate(result.events, joints(*JOINTS_M)).true_positives == len(JOINTS_M)
    assert_same_rows(messages, "event", result.events)
    assert_same_rows(messages, "not_assessed", result.not_assessed)
    wheels = [(m["channel"], m["kind"]) for m in of_type(messages, "wheel")]
    assert wheels == [(found.channel, found.kind) for found in result.summary.wheel_findings]
    assert messages[-1]["km_assessed"] == pytest.approx(result.summary.km_assessed, abs=0.01)
    json.dumps(messages, allow_nan=False)


@pytest.mark.parametrize("place_m", [826.0, 838.0])
def test_at_300_kmh_a_defect_is_told_within_two_seconds_of_samples(place_m):
    run = simulated(joints(place_m, depth_mm=3), km=1.2, speed={"min_kmh": 300, "max_kmh": 300})
    rows = np.searchsorted(travel_m(run), place_m) + round(1.9 * run.rate_hz)

    def is_it(message):
        return message["type"] == "event" and abs(message["position_m"] - place_m) < 1

    assert is_it(told_before_more_arrives(run, rows, model_of(), is_it)[-1])


def test_the_track_before_a_halt_is_told_without_waiting_for_the_restart():
    rough = {"kind": "corrugation", "depth_mm": 0.15, "length_m": 100, "wavelength_m": 0.3}
    defects = pd.DataFrame([{"position_m": 700.0, "rail": "left", **rough}])
    speed = {"min_kmh": 50, "max_kmh": 50, "halts_m": [790], "acceleration_mps2": 4, "halt_s": 2}
    run = simulated(pd.concat([defects, joints(690, depth_mm=3)]), km=0.8, speed=speed)
    halt = int(np.argmax(samples_of(run).speed_mps < 3))
    kinds = []

    def is_the_stretch(message):
        kinds.extend([message["kind"]] if message["type"] == "event" else [])
        return "corrugation" in kinds

    model = railsift.train(run)
    told = told_before_more_arrives(run, halt + round(run.rate_hz), model, is_the_stretch)
    assert told[-1]["position_m"] + told[-1]["extent_m"] > 750
    assert len(kinds) == 2


def test_a_dead_sensor_is_told_as_it_dies_and_a_stalled_source_is_not_silent():
    packet, resumed = samples_of(day())[: rows_between(day(), 0, 700).stop], Event()
    packet.values[2, rows_between(day(), 500, 700)] = 70

    def packets():
        yield packet
        resumed.wait()

    told = []
    for message in watch(replace(day(), packets=packets), model_of(), heartbeat_s=0.1):
        told.append(message)
        if message.get("status") == "stalled":
            break
    resumed.set()
    name = day().channels[2].name
    (fault,) = (m for m in of_type(told, "sensor") if m["channel"] == name)
    assert (fault["kind"], fault["position_m"]) == ("frozen", pytest.approx(500, abs=6))
    assert told[-1]["blind"] == {name: "frozen"}
    assert told[-1]["scanned_to_m"] < told[-1]["position_m"] < 700


@pytest.mark.parametrize(("speed_kmh", "outside"), [(150, False), (300, True)])
def test_a_heartbeat_says_what_the_speed_puts_out_of_sight(speed_kmh, outside):
    trained, run = (
        simulated(km=0.8, speed={"min_kmh": kmh, "max_kmh": kmh}) for kmh in (150, speed_kmh)
    )
    model = railsift.train(trained, bandwidth_hz=225)
    beat = told_before_more_arrives(run, 20_000, model, lambda message: "blind" in message)[-1]
    assert beat["shortest_seen_m"] == pytest.approx(speed_kmh / 3.6 / 225, abs=0.005)
    assert beat["outside_model_speeds"] is outside


def test_a_failing_source_still_has_its_last_track_told():
    def packets():
        yield samples_of(day())[rows_between(day(), 0, JOINTS_M[0] + 30)]
        raise OSError("the cable came off")

    told = []
    with pytest.raises(OSError, match="cable"):
        for message in watch(replace(day(), packets=packets), model_of()):
            told.append(message)
    assert any(abs(m["position_m"] - JOINTS_M[0]) < 1 for m in of_type(told, "event"))
    assert told[-1]["error"] == "the cable came off"


def test_wheel_offsets_are_asked_for_and_replay_measures_them():
    run = replace(day(), channels=tuple(replace(c, behind_m=None) for c in day().channels))
    with pytest.raises(railsift.RailsiftError, match="behind_m"):
        list(watch(run, model_of()))
    measured = [channel.behind_m for channel in replay(run, pace=math.inf).channels]
    assert measured == pytest.approx([channel.behind_m for channel in day().channels], abs=0.05)


def test_replay_keeps_every_sample():
    replayed = samples_of(replay(day(), pace=2000))
    np.testing.assert_array_equal(replayed.values, samples_of(day()).values)


def test_garbled_lines_cost_only_their_own_metres(lines, tmp_path):
    lines, rest = list(lines), lines[9000].partition(b",")[2]
    spoilt = {
        5000: b'\xff\x00"\xfe junk,1\n',
        9000: b"9e9," + rest,
        9500: b"0.1," + rest,
        9501: lines[9501][9:],
        12_000: lines[12_000][:20] + lines[12_001],
    }
    for row, line in spoilt.items():
        lines[row] = line
    (tmp_path / "day.csv").write_bytes(b"".join(lines))
    messages = followed(tmp_path / "day.csv")
    found = sorted(m["position_m"] for m in of_type(messages, "event"))
    assert found == pytest.approx(sorted(whole().events["position_m"]), abs=0.1)
    gaps = of_type(messages, "not_assessed")
    for place_m in travel_m(day())[[5000, 12_000]]:  # The others lost only their time.
        assert any(g["start_m"] < place_m < g["end_m"] < g["start_m"] + 10 for g in gaps)


@pytest.mark.parametrize(("step_s", "skipped_km"), [(-3600, 0), (300, 13.3)])
def test_a_clock_set_back_or_a_long_outage_does_not_end_it(step_s, skipped_km, tmp_path):
    run = simulated(joints(900, depth_mm=3), km=1.2, speed={"min_kmh": 160, "max_kmh": 160})
    packet = samples_of(run)
    packet.time_s[30_000:] += step_s
    railsift.write(from_samples(run, packet), tmp_path / "run.csv")
    messages = followed(tmp_path / "run.csv")
    (event,) = of_type(messages, "event")
    assert event["position_m"] / 1000 == pytest.approx(0.9 + skipped_km, abs=0.05)
    assert len(of_type(messages, "not_assessed")) == 3


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_feed_reads_the_dialects_that_a_file_does(encoding, lines, tmp_path):
    text = b"".join(lines[1:3000]).decode().replace(",", ";").replace(".", ",")
    path = tmp_path / "day.csv"
    path.write_text(f"Tour 7\r\n{lines[0].decode().replace(',', ';')}{text}", encoding=encoding)
    recording, _ = follow(path, idle_s=0.1).open()
    assert recording.channels == day().channels
    np.testing.assert_array_equal(samples_of(recording).values, samples_of(day()).values[:, :2999])


def test_a_long_standstill_before_the_first_move_is_not_kept(monkeypatch, tmp_path):
    monkeypatch.setattr("railsift.io.feeds.opening._MAX_KEPT_BYTES", 2**19)
    monkeypatch.setattr("railsift.io.feeds.inflow._READ_BYTES", 2**16)
    monkeypatch.setattr("railsift.io.feeds.inflow._MAX_BUFFER_BYTES", 2**16)
    distance = np.append(np.zeros(100_000), np.arange(10_000) / 100)
    pd.DataFrame({"distance_m": distance, "Q_kN": 70.25}).to_csv(tmp_path / "a.csv", index=False)
    read_m = samples_of(follow(tmp_path / "a.csv", idle_s=0.5).open()[0]).distance_m
    assert len(read_m) < 70_000
    np.testing.assert_array_equal(read_m[-10_000:], distance[-10_000:])


def test_binary_frames_give_the_same_events_and_find_their_step_again(tmp_path):
    packet, setup, path = samples_of(day()), tmp_path / "train.toml", tmp_path / "day.bin"
    frames = np.zeros(len(packet) + 1, FRAME)
    frames["sync"], frames["wheels"][:-1] = 0xA55A, packet.values.T
    frames["time"][:-1], frames["speed"][:-1] = packet.time_s, packet.speed_mps
    setup.write_text(
        SETUP
        + "".join(f'{c.name} = "float32"\n' for c in day().channels)
        + "".join(f"[channels.{c.name}]\nbehind_m = {c.behind_m}\n" for c in day().channels)
    )
    data = b"HEAD\n" + frames.tobytes()[:-10]
    path.write_bytes(data)
    assert_same_rows(followed(path, setup=setup), "event", whole().events)

    slip = 5 + 6000 * frames.itemsize + 11
    path.write_bytes(data[:slip] + data[slip + 7 :])
    expected = packet.values.copy()
    expected[:, 6000] = np.nan
    for recording in (
        railsift.read(path, setup=setup),
        follow(path, setup=setup, idle_s=0.2).open()[0],
    ):
        np.testing.assert_array_equal(samples_of(recording).values, expected)

    setup.write_text(setup.read_text().replace('time_s = "float64"', 'time_s = "float32"'))
    with pytest.raises(railsift.RailsiftError, match="sync word A55A every 30 bytes"):
        followed(path, setup=setup)


@pytest.mark.parametrize(
    "table",
    ["", 'fields = {a = "float"}', 'fields = {a = "int8"}\nsync = "xyz"', "fields = {a = []}"],
)
def test_a_bad_frame_description_is_refused(table, tmp_path):
    (tmp_path / "train.toml").write_text(f"[frames]\n{table}")
    with pytest.raises(railsift.RailsiftError, match=r"frames\.\w+ cannot be"):
        follow(setup=tmp_path / "train.toml")


def test_a_file_that_is_cut_while_followed_ends_the_watch(lines, tmp_path):
    path = tmp_path / "day.csv"
    path.write_bytes(b"".join(lines[:20_000]))
    with pytest.raises(railsift.RailsiftError, match="cut or replaced"):
        for message in watch(follow(path), model_of()):
            if message["type"] == "start":
                path.write_bytes(b"")


def test_a_log_knows_only_its_own_feed_and_tells_a_stretch_that_has_grown(tmp_path):
    point = {"type": "event", "kind": "squat", "rail": "left", "position_m": 99.9, "extent_m": 1}
    stretch = point | {"kind": "corrugation", "extent_m": 40}
    first = Log(tmp_path / "log", radius_m=3)
    for message in ({"type": "start", "input": "day", "feed": "monday"}, point, stretch):
        first.add(message)
    asked = [point | {"position_m": 100.1}, stretch, point | {"rail": "right"}]
    asked.append(stretch | {"extent_m": 90})
    for feed, new in (("monday", [False, False, True, True]), ("tuesday", [True] * 4)):
        log = Log(tmp_path / "log", radius_m=3)
        assert log.is_new({"type": "start", "feed": feed})
        assert list(map(log.is_new, asked)) == new


def test_wheel_evidence_stops_growing_and_keeps_the_first_flat():
    total = part = WheelEvidence(np.full(3000, 2.9), 3000, np.ones((3000, 2)), np.zeros(4), 3000)
    sizes = []
    for _ in range(3):
        total += replace(part, flats=2 * part.flats)
        sizes.append(total.flats.size + total.circumferences_m.size)
    assert len(set(sizes)) == 1
    assert (total.flats[0, 0], total.turning) == (1, 12_000)


def test_a_log_that_began_while_the_feed_was_awaited_opens_again(tmp_path):
    Log(tmp_path / "log", radius_m=3).add({"type": "heartbeat", "status": "waiting"})
    assert Log(tmp_path / "log", radius_m=3).is_new({"type": "start", "feed": "today"})
