"""Files as commercial loggers and their programs write them, made from each format's description.

Each writer in `WRITERS` returns the options that `read` needs for its file.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import soundfile
from scipy.io import savemat


class Logged(NamedTuple):
    name: str
    unit: str
    values: np.ndarray
    step_s: float
    start_s: float = 0.0

    @property
    def time_s(self):
        return self.start_s + self.step_s * np.arange(len(self.values))


def channels_of(run):
    """The channels of a table with the columns `time_s`, `speed_kmh` and some `NAME_kN`."""
    step_s = run["time_s"][1] - run["time_s"][0]
    forces = [Logged(name[:-3], "kN", run[name], step_s) for name in run if name.endswith("_kN")]
    return [Logged("Speed", "km/h", run["speed_kmh"], step_s), *forces]


def uff_dataset(channel, *, binary=None, even=True, function=1, title=None, node=0, x_unit="s"):
    """Dataset 58. `binary` is the NumPy type of the values, which makes it 58b."""
    values = channel.values if even else np.c_[channel.time_s, channel.values].ravel()
    if binary:
        body = values.astype(binary).tobytes()
        order = 1 if binary[0] == "<" else 2
        number = f"    58b{order:6}{2:6}{11:12}{len(body):12}{0:6}{0:6}{0:12}{0:12}"
    else:
        cells = [f"{value:13.5E}" for value in values]
        body = "".join("".join(cells[n : n + 6]) + "\r\n" for n in range(0, len(cells), 6)).encode()
        number = "    58"
    precision = 4 if binary and binary.endswith("8") else 2
    axis = "{:10}    0    0    0 {:20} {:20}".format
    lines = [
        *("    -1", number, title or f"{channel.name} : {channel.unit}", *["NONE"] * 4),
        f"{function:5}{0:10}{0:5}{0:10} {'NONE':10}{node:10}{3:4} {'NONE':10}{0:10}{0:4}",
        f"{precision:10}{len(channel.values):10}{even:10}"
        f"{channel.start_s * even:13.5E}{channel.step_s * even:13.5E}{0:13.5E}",
        axis(17, "NONE", x_unit),
        axis(1, "NONE", channel.unit),
        *[axis(0, "NONE", "NONE")] * 2,
    ]
    return "".join(f"{line}\r\n" for line in lines).encode("cp1252") + body + b"    -1\r\n"


def write_uff(path, channels, **form):
    path.write_bytes(b"".join(uff_dataset(channel, **form) for channel in channels))
    return {}


def write_wav(path, channels, subtype="PCM_24", format="WAV"):
    """Full scale is 400 of each channel's unit."""
    frames = np.transpose([channel.values / 400 for channel in channels])
    soundfile.write(path, frames, round(1 / channels[0].step_s), subtype, format=format)
    signals = [f"ch{n}:400kN" for n in range(2, len(channels) + 1)]
    return {"speed": "ch1:400km/h", "signal": signals}


def write_imc(path, channels, trigger_s=None, factor=0.01):
    """Counts of 16 bits, one channel after another. The triggers count from 1 March 2026."""

    def key(name, text, version=1):
        text = text if isinstance(text, bytes) else text.encode("cp1252")
        return b"|%s,%d,%d,%s;" % (name.encode(), version, len(text), text)

    keys, data = [key("CF", "1", 2), key("CK", "1,1")], b""
    for n, channel in enumerate(channels, 1):
        counts = np.round(channel.values / factor).astype("<u2").tobytes()
        added_s = trigger_s[n - 1] if trigger_s else 0
        size, name, unit = len(counts), channel.name, channel.unit
        keys += [
            key("CG", "1,1,1"),
            key("CD", f"{channel.step_s:.16E},1,1,s,0,0,0,0.0,1", 2),
            key("NT", "1,3,2026,0,0,0.0"),
            key("CC", "1,1"),
            key("CP", f"{n},2,3,16,0,0,1,0"),
            key("CR", f'1,{factor},0.0,1,{len(unit)},"{unit}"'),
            key("CN", f"0,0,0,{len(name)},{name},0,"),
            key("Cb", f"1,0,{n},1,{len(data)},{size},0,{size},1,{channel.start_s},{added_s},"),
        ]
        data += counts
    path.write_bytes(b"".join([*keys, key("CS", b"1," + data)]))
    return {}


def write_catman_matlab(path, channels, *, with_time=True):
    fastest = min(channels, key=lambda channel: channel.step_s)
    clocks = {channel.step_s: channel.time_s for channel in channels} if with_time else {}
    listed = [
        (f"Temps__{n}_-_Vitesse_de_mesure_standard", "s", time_s)
        for n, time_s in enumerate(clocks.values(), 1)
    ]
    listed += [channel[:3] for channel in channels]
    variables = {
        "File_Header": {
            "NumberOfChannels": str(len(listed)),
            "SampleFrequency": f"{1 / fastest.step_s:.2f}".replace(".", ","),
            "Date": "23/05/2026 13:38:50",
        }
    }
    for n, (name, unit, values) in enumerate(listed, 1):
        variables[f"Channel_{n}_Header"] = {"Unit": unit, "SignalName": name, "Correction": "0"}
        variables[f"Channel_{n}_Data"] = values[:, None]
    savemat(path, variables, appendmat=False)
    return {}


def write_catman_text(path, channels):
    """catman rounds its time channel to a hundredth of a second."""
    names = ["Time  1 - default sample rate", *(channel.name for channel in channels)]
    facts = [
        names,
        ["s", *(channel.unit for channel in channels)],
        ["T0 =03.02.2026 09:30:05"] * len(names),
        [f"dt ={1000 * channels[0].step_s:.4g} ms".replace(".", ",")] * len(names),
    ]
    head = ["HBM_CATMAN_DATAFILE_40", "", "09.02.2026", "14:00", f"CHANNELS: {len(names)}"]
    head += ["SEPARATOR: 9", f"MAXLINES: {len(channels[0].values)}", "", *map("\t".join, facts), ""]
    columns = [channels[0].time_s.round(2), *(channel.values.round(3) for channel in channels)]
    rows = ["".join(f"{v}\t" for v in row).replace(".", ",") for row in np.transpose(columns)]
    path.write_text("\n".join([*head, *rows, ""]), "cp1252", newline="\r\n")
    return {}


def write_dewesoft_matlab(path, channels, *, absolute=False):
    """Channels of one rate share the time array of the first. No unit is exported."""
    start = 740_042.5  # Noon on 1 March 2026.
    variables = {"Sample_rate": 1 / min(c.step_s for c in channels), "Start_time": start}
    steps_s = set()
    for channel in reversed(channels):
        variables[f"Data1_{channel.name}"] = channel.values.astype("f4")[:, None]
        if channel.step_s not in steps_s:
            time = start + channel.time_s / 86_400 if absolute else channel.time_s
            variables[f"Data1_time_{channel.name}"] = time[:, None]
            steps_s.add(channel.step_s)
    savemat(path, variables, appendmat=False)
    speed, *signals = (f"Data1_{channel.name}:{channel.unit}" for channel in channels)
    return {"speed": speed, "signal": signals}


def write_dewesoft_text(path, channels, events=8):
    head = ["Data info", r"File name: D:\Data\run.dxd", "Start time: 21.02.2026 09:30:00.250"]
    head += [f"Number of channels: {len(channels)}", f"Sample rate: {1 / channels[0].step_s:g}"]
    head += ["Store type: always fast", "", "Events", "Event Type\tEvent\tTime\tComment"]
    head += [f"20\tkeyboard event\t{n / 10}\t" for n in range(events)]
    head += ["", "Data1", "\t".join(["Time (s)", *(f"{c.name} ({c.unit})" for c in channels)])]
    columns = [channels[0].time_s.round(7), *(channel.values.round(3) for channel in channels)]
    rows = ["\t".join(map(str, row)) for row in np.transpose(columns)]
    path.write_text("\n".join([*head, *rows, ""]), "cp1252", newline="\r\n")
    return {}


WRITERS = {
    "UFF58": write_uff,
    "UFF58, uneven": partial(write_uff, even=False),
    "UFF58b": partial(write_uff, binary="<f4"),
    "UFF58b, big-endian doubles": partial(write_uff, binary=">f8"),
    "WAV": write_wav,
    "RF64 of floats": partial(write_wav, subtype="FLOAT", format="RF64"),
    "imc": write_imc,
    "catman MATLAB": write_catman_matlab,
    "catman MATLAB without time": partial(write_catman_matlab, with_time=False),
    "catman text": write_catman_text,
    "Dewesoft MATLAB": write_dewesoft_matlab,
    "Dewesoft MATLAB in days": partial(write_dewesoft_matlab, absolute=True),
    "Dewesoft text": write_dewesoft_text,
}
