import re
import struct

import numpy as np
import pytest
from asammdf import MDF, Signal

from railsift import io

TIME_S = 100 + np.arange(300_000) / 5000
FORCE_KN = (80 + np.sin(np.arange(300_000))).astype(np.float32)
SLOW_S = 100.05 + np.arange(600) / 10


def force(rows=2000, **changes):
    fields = {"samples": FORCE_KN[:rows], "timestamps": TIME_S[:rows], "name": "Q", "unit": "kN"}
    return Signal(**fields | changes)


def speed(time_s=SLOW_S):
    return Signal(time_s - 50, time_s, name="v", unit="m/s")


@pytest.fixture
def saved(tmp_path):
    def save(*signals, version="4.10", **options):
        with MDF(version=version) as mdf:
            for signal in signals:
                mdf.append([signal])
            return mdf.save(tmp_path / "run", overwrite=True, **options)

    return save


@pytest.mark.parametrize(
    ("version", "compression"), [("3.30", 0), ("4.10", 0), ("4.10", 2), ("4.20", 0)]
)
def test_a_slow_speed_is_interpolated_over_many_packets(version, compression, saved, whole):
    path = saved(force(300_000), speed(), version=version, compression=compression)
    found = whole(path)
    np.testing.assert_array_equal(found.values[0], FORCE_KN)
    np.testing.assert_array_equal(found.time_s, TIME_S)
    np.testing.assert_allclose(found.speed_mps, TIME_S.clip(SLOW_S[0], SLOW_S[-1]) - 50)
    assert len(list(found.packets())) == 3


def test_speed_is_not_invented_in_a_hole_or_past_its_end(saved, whole):
    found = whole(saved(force(300_000), speed(np.delete(SLOW_S, np.s_[250:300])[:-100])))
    unknown = ((SLOW_S[249] < TIME_S) & (SLOW_S[300] > TIME_S)) | (SLOW_S[499] + 0.3 < TIME_S)
    assert np.count_nonzero(np.isnan(found.speed_mps) != unknown) <= 3


def test_a_slow_distance_carries_on_to_the_ends(saved, whole):
    found = whole(saved(force(300_000), Signal(SLOW_S * 50, SLOW_S, name="distance", unit="m")))
    np.testing.assert_allclose(found.distance_m, TIME_S * 50)


def test_invalid_samples_are_a_gap_that_moves_nothing(saved, whole):
    invalid = np.arange(300_000) // 1000 == 131
    found = whole(saved(force(300_000, invalidation_bits=invalid), speed()))
    np.testing.assert_array_equal(found.values[0], np.where(invalid, np.nan, FORCE_KN))


@pytest.mark.parametrize("conversion", [{"a": 10.0, "b": 0.0}, {"formula": "(X1 + 0) * 1e1"}])
def test_counts_are_scaled_and_the_unit_may_be_on_the_conversion(conversion, saved, whole):
    counts = np.full(2000, 8012, np.int16)
    signal = force(samples=counts, unit="", conversion=conversion | {"unit": "N"})
    np.testing.assert_allclose(whole(saved(signal, speed())).values, 80.12)


def test_a_count_that_stands_for_text_is_missing(saved, whole):
    table = {"val_0": 255, "text_0": "not available", "default_addr": {"a": 0.5, "b": 0.0}}
    signal = force(4, samples=np.array([160, 255, 161, 162], np.uint8), conversion=table)
    np.testing.assert_array_equal(whole(saved(signal, speed())).values, [[80, np.nan, 80.5, 81]])


def test_a_formula_that_is_not_arithmetic_is_not_run(saved, refusal):
    assert "does not run" in refusal(saved(force(conversion={"formula": "len(X)"}), speed()))


def test_conflicting_units_are_named(saved, refusal, whole):
    path = saved(force(conversion={"a": 2.0, "b": 0.0, "unit": "N"}), speed())
    assert "both in kN and in N" in refusal(path)
    np.testing.assert_allclose(whole(path, signal="Q:kN").values[0], 2 * FORCE_KN[:2000])


def test_one_name_in_two_groups(saved, refusal, whole):
    path = saved(force(), force(samples=FORCE_KN[:2000] + 1), speed())
    assert "group0/Q, group1/Q" in refusal(path, signal="Q")
    assert "no channel 'P'" in refusal(path, signal="P")
    found = whole(path, signal=["group1/Q", "group0/Q"])
    np.testing.assert_array_equal(found.values, [FORCE_KN[:2000] + 1, FORCE_KN[:2000]])


def test_a_master_that_is_distance(saved, whole):
    found = whole(saved(force(timestamps=np.arange(2000) / 40, master_metadata=("s", 3))))
    assert found.time_s is None
    np.testing.assert_array_equal(found.distance_m, np.arange(2000) / 40)


def test_an_unfinalised_file_is_read_with_a_note_and_left_alone(saved, whole):
    path = saved(force(), speed())
    content = bytearray(path.read_bytes())
    content[:8], content[60] = b"UnFinMF ", 1
    path.write_bytes(content)
    found = whole(path)
    assert "not finalised" in found.notes[0]
    np.testing.assert_array_equal(found.values[0], FORCE_KN[:2000])
    assert path.read_bytes() == content


def put(content, address, *numbers):
    struct.pack_into(f"<{len(numbers)}Q", content, address, *numbers)


def append_block(content, name, links, body, length=None):
    content += bytes(-len(content) % 8)
    address, length = len(content), length or 24 + 8 * len(links) + len(body)
    content += struct.pack(f"<4s4xQQ{len(links)}Q", name, length, len(links), *links) + body
    return address


@pytest.mark.parametrize("last_block", ["listed", "not yet listed", "unsorted"])
def test_an_unfinalised_chain_of_data_lists_is_read(last_block, saved, whole):
    path = saved(force(timestamps=np.arange(2000) / 40, master_metadata=("s", 3)))
    content = bytearray(path.read_bytes())
    records = np.rec.fromarrays([np.arange(3000) / 40, FORCE_KN[:3000]])
    data_group, channel_group = content.index(b"##DG"), content.index(b"##CG")
    put(content, channel_group + 72, 1, 0)  # The record's ID, and a count that was never written.
    if last_block == "unsorted":
        content[data_group + 56] = 1
        records = np.rec.fromarrays([np.ones(3000, "u1"), records.f0, records.f1])
    link = data_group + 40
    for place, part in enumerate(np.split(records, 3)):
        is_last = place == 2
        offsets = [place * part.nbytes] * (1 + 2 * is_last)
        body = struct.pack(f"<4xI{len(offsets)}Q", len(offsets), *offsets)
        listed = append_block(content, b"##DL", [0] * (1 + len(offsets)), body)
        block = append_block(content, b"##DT", [], part.tobytes(), 24 if is_last else None)
        put(content, listed + 32, 0 if is_last and last_block == "not yet listed" else block)
        put(content, link, listed)
        link = listed + 24
    content[:8], content[60] = b"UnFinMF ", 0x15
    path.write_bytes(content[:-5])  # The power failed in mid-record.
    np.testing.assert_array_equal(whole(path).values[0], FORCE_KN[:2999])


def channel_body(content, place):
    """The address of the fields of a channel block, which start with its type."""
    address = [match.start() for match in re.finditer(b"##CN", content)][place]
    return address + 24 + 8 * struct.unpack_from("<Q", content, address + 16)[0]


def test_a_virtual_master_counts_on_over_many_packets(saved, whole):
    path = saved(force(300_000), speed())
    content = bytearray(path.read_bytes())
    body = channel_body(content, 0)
    content[body], content[body + 2], content[body + 8] = 3, 0, 0  # Virtual, unsigned, of no bits.
    linear = struct.pack("<BBHHH4d", 1, 0, 0, 0, 2, 0, 0, 100, 1 / 5000)
    put(content, content.index(b"##CN") + 56, append_block(content, b"##CC", [0] * 4, linear))
    path.write_bytes(content)
    np.testing.assert_allclose(whole(path).time_s, TIME_S)


def test_a_channel_flagged_all_invalid_has_no_values(saved, whole):
    path = saved(force(name="QL"), force(name="QR"), speed())
    content = bytearray(path.read_bytes())
    content[channel_body(content, 1) + 12] |= 1
    path.write_bytes(content)
    np.testing.assert_array_equal(whole(path).values, [np.full(2000, np.nan), FORCE_KN[:2000]])


def test_a_cut_file_is_refused_in_words_and_quietly(saved, refusal, capfd):
    path = saved(force(), speed())
    path.write_bytes(path.read_bytes()[:9000])
    assert "cut short" in refusal(path)
    assert capfd.readouterr() == ("", "")


def test_a_ring_of_links_is_refused(saved, refusal):
    path = saved(force(), speed())
    content = bytearray(path.read_bytes())
    group = content.index(b"##DG")
    content[group + 24 : group + 32] = group.to_bytes(8, "little")
    path.write_bytes(content)
    assert "damaged" in refusal(path)


def test_info_gives_each_group_its_rate(saved):
    rates = {c.name: c.rate_hz for c in io.info(saved(force(), speed())).channels}
    assert (rates["Q"], rates["v"]) == (5000, 10)
