from datetime import datetime, timedelta

import numpy as np
import pytest

from railsift import io

HEADER = "time_s,speed_kmh,Q1L_kN,Q1R_kN\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.csv"


@pytest.fixture
def body(path, run, save):
    return save(path, run).read_text().removeprefix(HEADER)


def european(text):
    return text.replace(",", ";").replace(".", ",")


FORMS = {
    "semicolons and decimal commas": lambda b: european(HEADER + b),
    "tabs": lambda b: (HEADER + b).replace(",", "\t"),
    "tabs and decimal commas": lambda b: european(HEADER + b).replace(";", "\t"),
    "aligned with spaces": lambda b: "t [s]  v [km/h]  QL [kN]  QR [kN]\n" + b.replace(",", "   "),
    "padded": lambda b: (HEADER + b).replace(",", ", "),
    "quoted decimal commas": lambda b: (
        HEADER + "".join('"' + european(line).replace(";", '","') + '"\n' for line in b.split())
    ),
    "titles": lambda b: "Run 12, Milano; Roma\nYear,2024\n2024,5\n\n" + HEADER + b,
    "a long preamble": lambda b: "gain,2.5\n" * 900 + HEADER + b,
    "a units row": lambda b: "Time,Speed,Q1L,Q1R\ns,km/h,kN,kN\n" + b,
    "titles and bracketed units": lambda b: "a,b,c,d\nt,v,Q1L,Q1R\n[s],[km/h],[kN],[kN]\n\n" + b,
    "a declared separator": lambda b: "sep=;\n" + european(HEADER + b),
    "a commented header": lambda b: "# logger 3\n# " + HEADER + b,
    "empty rows": lambda b: HEADER + "\n" + b.replace("\n0.1,", "\n\n,,,\n0.1,") + ",,,\n\n",
    "a footer": lambda b: HEADER + b + "\nTotal,1,2,3\nEnd of data\n400\n",
    "comments and the header again": lambda b: (
        HEADER + b.replace("\n0.1,", f"\n# tunnel, north\n{HEADER}0.1,")
    ),
    "the header again in capitals": lambda b: (
        HEADER + b.replace("\n0.1,", f"\n{HEADER.upper()}0.1,")
    ),
    "other letter case": lambda b: HEADER.upper() + b,
    "only data rows end in a separator": lambda b: HEADER + b.replace("\n", ",\n"),
    "only the header ends in a separator": lambda b: HEADER.replace("\n", ",\n") + b,
    "an index and remarks": lambda b: (
        ("," + HEADER).replace("\n", ",remark\n")
        + "".join(f'{i},{line},"a, b"\n' for i, line in enumerate(b.split()))
    ),
    "a stray quote": lambda b: (
        HEADER.replace("\n", ",remark\n") + b.replace("\n", ",x\n").replace("x\n0.1,", '"x\n0.1,')
    ),
    "CRLF": lambda b: (HEADER + b).replace("\n", "\r\n"),
    "CR": lambda b: (HEADER + b).replace("\n", "\r"),
    "no last line end": lambda b: HEADER + b.rstrip(),
    "cut in mid-line": lambda b: HEADER + b + "0.4,204.0,7",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_run_saved_another_way_is_the_same_run(form, path, body, run, whole, same):
    path.write_bytes(FORMS[form](body).encode())
    same(whole(path), run)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, path, body, run, whole, same):
    path.write_text("tempo s;velocità km/h;Q sx [kN];Q dx [kN]\n" + european(body), encoding)
    same(whole(path), run)
    assert io.info(path).channels[1].name == "velocità km/h"


@pytest.mark.parametrize(
    "stamp",
    [
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%d/%m/%Y %H:%M:%S.%f",
        "%m/%d/%Y %I:%M:%S.%f %p",
        "%H:%M:%S,%f",
    ],
)
def test_time_stamps_run_on_through_midnight(stamp, path, body, run, whole, same):
    start = datetime(2024, 2, 1, 23, 59, 59, 800_000)
    lines = ["Timestamp;speed_kmh;Q1L_kN;Q1R_kN"]
    for time_s, *cells in (line.split(",") for line in body.split()):
        lines.append(";".join([(start + timedelta(seconds=float(time_s))).strftime(stamp), *cells]))
    path.write_text("\n".join(lines))
    same(whole(path), run)


@pytest.mark.parametrize("cell", ["", "NaN", "ERR", "#DIV/0!", "inf", "1e99"])
def test_a_bad_cell_is_one_missing_sample(cell, path, body, run, whole, same):
    lines = body.split()
    for row in (0, 200):
        lines[row] = f"{lines[row].rpartition(',')[0]},{cell}"
        run["Q1R_kN"][row] = np.nan
    path.write_text(HEADER + "\n".join(lines))
    same(whole(path), run)


def test_a_row_of_missing_values_keeps_its_place_when_samples_are_counted(path, whole):
    path.write_text("v_kmh,Q_kN\n" + "90,80\n" * 9 + "NaN,NaN\nERR,ERR\n" + "90,81\n" * 9)
    assert np.flatnonzero(np.isnan(whole(path, rate_hz=1000).values)).tolist() == [9, 10]


def test_untidy_rows_deep_in_a_long_file(path, make_run, save, whole, same):
    run = make_run(140_000)
    text = save(path, run).read_text().replace("\n100.0,", "\n,,,\nmarker\n100.0,")
    path.write_text(text + "Total,1,2,3\n")
    same(whole(path), run)


def test_decimals_that_appear_only_after_a_standing_start(path, whole):
    path.write_text("v_kmh\tQ_kN\n" + "0\t80\n" * 2000 + "3,6\t80,5\n")
    found = whole(path, rate_hz=1000)
    assert (found.speed_mps[-1], found.values[0, -1]) == (1.0, 80.5)


@pytest.mark.parametrize(
    "row", ["90,5;80.123,5", "90.5;80,123.5", "90,5;80 123,5", "90.5;80'123.5"]
)
def test_grouped_digits(row, path, whole):
    path.write_text("v_kmh;Q_N\n" + f"{row}\n" * 9)
    assert whole(path, rate_hz=1000).values[0, 0] == pytest.approx(80.1235)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("v_kmh;Q_N\n" + "90;80.123\n" * 9, "line 2: 80.123 under Q_N may hold"),
        ("v_kmh,Q_kN\n" + "90,5,80,1\n" * 9, "more values than line 1 has names"),
        ("v_kmh,Q_kN\n", "no rows of numbers"),
        ("words\n" * 2000 + "v_kmh,Q_kN\n90,80\n", "first 1,000 lines"),
        ("1," * 2**20, "longer than the limit"),
        ("", "is empty"),
    ],
    ids=range(6),
)
def test_refusals_name_the_cause(text, cause, path, refusal):
    path.write_text(text)
    assert cause in refusal(path, rate_hz=1000)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (HEADER, "time_s,speed_kmh,Q1R_kN,Q1L_kN\n"),
        (HEADER, "# time_s,speed_kmh,Q1L_N,Q1R_N\n"),
        ("t,v,QL,QR\ns,km/h,kN,kN\n", "t,v,QL,QR\ns,m/s,kN,kN\n"),
    ],
)
def test_a_second_header_that_differs_is_refused(first, second, path, body, refusal):
    path.write_text(first + body.replace("\n0.1,", f"\n{second}0.1,"))
    assert "a second header with other columns" in refusal(path)


def test_columns_without_names_are_numbered(path, body, run, whole):
    path.write_text(body)
    found = whole(path, time="column1:s", speed="column2:km/h", signal="column4:kN")
    np.testing.assert_allclose(found.values[0], run["Q1R_kN"], rtol=1e-6)


def test_a_title_may_state_the_rate(path):
    path.write_text("Sample rate:,2.5 kHz\nv_kmh,Q_kN\n" + "90,80\n" * 9)
    assert io.read(path).rate_hz == 2500


@pytest.mark.parametrize("timed", [False, True])
def test_labview_text_in_two_segments(timed, path, body, run, whole, same):
    segment = (
        "\t\nChannels\t3\t\t\t\nSamples\t200\t200\t200\t\nY_Unit_Label\tkm/h\tkN\tkN\t\n"
        "X_Dimension\tTime\tTime\tTime\t\nDelta_X\t1,0E-3\t1,0E-3\t1,0E-3\t\n"
        "***End_of_Header***\t\t\t\t\nX_Value\tSpeed\tQ1L\tQ1R\tComment\n"
    )
    lines = european(body).replace(";", "\t").splitlines(keepends=True)
    lines = lines if timed else [line[line.index("\t") :] for line in lines]
    start = "LabVIEW Measurement\t\nSeparator\tTab\n***End_of_Header***\t\n"
    path.write_text("".join([start, segment, *lines[:200], segment, *lines[200:]]))
    same(whole(path), run)


def labview_segment(interval, names="Speed\tQ"):
    facts = f"Y_Unit_Label\tkm/h\tkN\nDelta_X\t{interval}\t{interval}\nX_Value\t{names}\n"
    return facts + "\t90\t80\n" * 9


@pytest.mark.parametrize(
    ("interval", "rate_hz"),
    [("0.000195", 5120), ("0,000977", 1024), ("0.000039", 25_600), ("0.000200", 5000)],
)
def test_a_rounded_interval_stands_for_a_usual_rate(interval, rate_hz, path):
    path.write_text("LabVIEW Measurement\n" + labview_segment(interval))
    recording = io.read(path)
    assert (recording.rate_hz, recording.doubts) == (pytest.approx(rate_hz), ())


@pytest.mark.parametrize(("interval", "rate_hz"), [("0.000020", 51_200), ("0.000137", 7280)])
def test_an_interval_that_fits_several_rates_or_none_is_a_doubt(interval, rate_hz, path):
    path.write_text("LabVIEW Measurement\n" + labview_segment(interval))
    assert "positions may drift" in io.read(path).doubts[0]
    assert io.read(path, rate_hz=rate_hz).doubts == ()


@pytest.mark.parametrize("second", [("0.002",), ("0.001", "Q\tSpeed")])
def test_labview_segments_that_differ_are_refused(second, path, refusal):
    path.write_text("LabVIEW Measurement\n" + labview_segment("0.001") + labview_segment(*second))
    assert "later segment differs" in refusal(path)


@pytest.mark.parametrize(("timing", "pauses"), [("00,009", False), ("00,3", False), ("45,0", True)])
def test_a_pause_between_labview_segments_is_refused(timing, pauses, path, whole, refusal):
    segments = (
        f"Samples\t9\t9\nDate\t2026/02/21\nTime\t09:30:{seconds}\n" + labview_segment("0.001")
        for seconds in ("00,0", timing)
    )
    path.write_text("LabVIEW Measurement\n" + "".join(segments).replace("\n", " \n"))
    if pauses:
        assert "logging pauses for 45 s" in refusal(path)
    else:
        assert whole(path).values.shape == (1, 18)


def catman_text(names, units, intervals, rows):
    head = [
        "HBM_CATMAN_DATAFILE_40",
        "",
        "09.02.2026",
        "14:00",
        "SEPARATOR: 9",
        "MAXLINES: 400",
        "",
    ]
    facts = [names, units, ["T0 =03.02.2026 09:30:05"] * len(names), intervals]
    facts += [["0"] * len(names), ["-", *["fg = 500 Hz"] * (len(names) - 1)], []]
    lines = ["\t".join(map(str, row)) for row in facts]
    lines += ["".join(f"{cell}\t" for cell in row).replace(".", ",") for row in rows]
    return "\n".join(head + lines) + "\n"


@pytest.mark.parametrize("first", [0, 1], ids=["with a time channel", "without"])
def test_catman_text(first, path, run, whole, same):
    names, units = ["Time  1 - default sample rate", "v", "Q1L", "Q1R"], ["s", "km/h", "kN", "kN"]
    rows = zip(*list(run.values())[first:], strict=True)
    path.write_text(catman_text(names[first:], units[first:], ["dt =1 ms"] * (4 - first), rows))
    found = whole(path)
    same(found, run)
    assert found.started == datetime(2026, 2, 3, 9, 30, 5)


def test_a_slower_catman_channel_fills_only_the_first_rows(path, whole):
    rows = [(80.5, 50 + row if row <= 40 else "") for row in range(400)]
    path.write_text(catman_text(["Q", "v"], ["kN", "m/s"], ["dt =1 ms", "dt =10 ms"], rows))
    np.testing.assert_allclose(whole(path).speed_mps, 50 + np.arange(400) / 10)
