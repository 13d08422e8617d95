"""Text in an encoding that cannot be told from its bytes."""

import pytest

from railsift import io
from railsift.io.feeds import follow

NAMES = {"time": "时间", "speed": "速度", "signal": "垂向力"}


@pytest.fixture
def text(run):
    rows = zip(run["time_s"], run["speed_kmh"], run["Q1L_kN"], strict=True)
    return "时间 (s),速度 (km/h),垂向力 (kN)\n" + "".join(f"{t},{v},{q}\n" for t, v, q in rows)


@pytest.mark.parametrize("encoding", ["gbk", "UTF-16-LE", "utf_8_sig"])
def test_the_encoding_is_a_keyword_and_a_key_of_the_setup_file(encoding, text, tmp_path, whole):
    path, setup = tmp_path / "run.csv", tmp_path / "train.toml"
    path.write_bytes(text.encode(encoding))
    setup.write_text(io.setup_text(io.info(path, encoding=encoding, **NAMES)), "utf-8")
    found, feed = whole(path, setup=setup), follow(path, idle_s=0.05, setup=setup).open()[0]
    assert found.channels[0].name == feed.channels[0].name == "垂向力"
    assert found.values.shape[1] == sum(map(len, feed.packets())) == 400


def test_text_in_another_encoding_is_told_the_option(text, tmp_path, refusal):
    (tmp_path / "run.csv").write_bytes(text.encode("gbk"))
    assert "encoding" in refusal(tmp_path / "run.csv")
    assert "encoding" in refusal(tmp_path / "run.csv", **NAMES)


@pytest.mark.parametrize("encoding", ["chinese simplified", "hex"])
def test_an_unknown_encoding_is_refused(encoding, run, refusal):
    assert "not a text encoding" in refusal(run, encoding=encoding)
