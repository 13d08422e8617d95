"""Universal File Format, datasets 58 and 58b ("function at nodal DOF"), through pyuff.

pyuff reads the whole file to index it, and then one channel at a time. So a channel is parsed when
it is first needed, and kept.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from railsift.core.arrays import Floats
from railsift.core.errors import RailsiftError
from railsift.io.formats.series import Series, series_source
from railsift.io.limits import MAX_LOADED_BYTES
from railsift.io.source import BLOCK_ROWS, Source

Record = dict[str, Any]

# These codes are those of the dataset's records 6, 7 and 8.
_SIGNAL_FUNCTIONS = (0, 1)  # "General or unknown", and "time response".
_REAL_TYPES = {2: np.float32, 4: np.float64}
_TIME = 17
_DIRECTIONS = {1: "+X", 2: "+Y", 3: "+Z", -1: "-X", -2: "-Y", -3: "-Z"}
_DELIMITER = b"    -1"


def open_source(path: Path) -> Source:
    _check_size_and_end(path)
    file = pyuff.UFF(str(path))
    types = file.get_set_types().tolist()
    if not types:
        raise ValueError("a dataset's delimiter, -1, must end its line or be padded to column 80")
    if 0 in types:  # This is pyuff's type for a dataset whose number it cannot read.
        raise ValueError("a dataset has no number")
    functions = {n: file.read_sets(n, header_only=True) for n, t in enumerate(types) if t == 58}
    records = {
        index: record
        for index, record in functions.items()
        if record["func_type"] in _SIGNAL_FUNCTIONS and record["ord_data_type"] in _REAL_TYPES
    }

    @cache
    def load(index: int) -> dict[str, Floats]:
        record = file.read_sets(index)
        # pyuff gives as many values as it finds, so a lost line would move all that follow it.
        if len(record["data"]) != record["num_pts"]:
            raise ValueError(f"a channel has {len(record['data'])} of {record['num_pts']} values")
        with np.errstate(all="ignore"):
            values = {"y": record["data"].astype(_REAL_TYPES[record["ord_data_type"]])}
        return values if record["abscissa_spacing"] else values | {"x": record["x"]}

    def read(index: int, part: str) -> Iterator[Floats]:
        values = load(index)[part]
        return (values[start : start + BLOCK_ROWS] for start in range(0, len(values), BLOCK_ROWS))

    series = [
        Series(
            name,
            _field(record, "ordinate_axis_units_lab"),
            record["num_pts"],
            _abscissa_unit(record),
            record["abscissa_min"],
            record["abscissa_inc"] if record["abscissa_spacing"] else None,
            partial(read, index),
        )
        for (index, record), name in zip(records.items(), _name([*records.values()]), strict=True)
    ]
    return series_source(str(path), "UFF", series, len(functions) - len(records))


def _check_size_and_end(path: Path) -> None:
    """pyuff leaves out a last dataset that was cut short, and says nothing."""
    if (size := path.stat().st_size) > MAX_LOADED_BYTES:
        raise RailsiftError(
            f"{path} is over the limit of {MAX_LOADED_BYTES >> 30} GB for a UFF file, which has to "
            "be loaded whole; export fewer channels, or export it as MDF or TDMS."
        )
    with path.open("rb") as file:
        file.seek(max(size - 4096, 0))
        if not file.read().rstrip(b" \r\n\0\x1a").endswith(_DELIMITER):
            raise ValueError("its last dataset does not end")


def _field(record: Record, key: str) -> str:
    """A text field, which holds NONE when it is empty.

    pyuff decodes only UTF-8, so it replaces the raised 2 that Windows programs write in m/s2.
    """
    text = str(record.get(key, "")).strip().replace("/s\ufffd", "/s2")
    return "" if text.upper() == "NONE" else text


def _abscissa_unit(record: Record) -> str:
    """The format fixes the unit of time as the second, so a writer need not state it."""
    is_time = record["abscissa_spec_data_type"] == _TIME or record["func_type"] == 1
    return _field(record, "abscissa_axis_units_lab") or ("s" if is_time else "")


def _name(records: Sequence[Record]) -> list[str]:
    """Writers put a channel's name in one of three fields, so take the first that tells them apart.

    Failing that, the node and the direction do. catman ends the first field with " : UNIT".
    """
    titles = [
        _field(record, "id1").removesuffix(f" : {_field(record, 'ordinate_axis_units_lab')}")
        for record in records
    ]
    others = ([_field(r, key) for r in records] for key in ("rsp_ent_name", "ordinate_axis_lab"))
    for names in (titles, *others):
        if all(names) and len(set(names)) == len(names):
            return names
    return [
        f"{_field(record, 'rsp_ent_name') or title or 'node'} {record['rsp_node']}"
        + _DIRECTIONS.get(record["rsp_dir"], "")
        for record, title in zip(records, titles, strict=True)
    ]
