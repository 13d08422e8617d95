"""The figures of docs/live.md: `watch` as a process on one core, fed simulated running. Linux."""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

import railsift
from railsift.core.recording import join_packets
from railsift.io.writing.columns import columns_of
from railsift.io.writing.csv_lines import as_csv
from railsift.live import replay

SPEED_MPS = 300 / 3.6
AXLES_M = [0, 2.5, 19, 21.5]


@dataclass
class Watched:
    events: list[tuple[float, dict]]
    """Each with the seconds from the first byte to its arrival."""
    wall_s: float
    cpu_s: float


def simulated(
    km: float, joints_every_m: float, axles_m: list[float], rails: list[str], **more: str
) -> railsift.Recording:
    changes = {"km": km, "speed": {"min_kmh": 300, "max_kmh": 300}, **more}
    changes["vehicle"] = {"axles_behind_m": axles_m, "rails": rails}
    places_m = np.arange(300, 1000 * km - 200, joints_every_m)
    joints = {"kind": "joint", "rail": "left", "depth_mm": 2.0, "length_m": 1.0}
    defects = pd.DataFrame({"position_m": places_m, **joints})
    run = railsift.simulate(railsift.Scenario().changed(changes), defects)
    packet = join_packets(list(run.packets()))
    return replace(run, packets=lambda: iter([packet]))


def start(model: Path, *options: str | Path) -> subprocess.Popen[bytes]:
    """A watch that is held to one core, once it has given its first heartbeat."""
    command = [sys.executable, "-m", "railsift", "watch", "--model", model, "--heartbeat", "1"]
    process = subprocess.Popen(
        [*command, *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: os.sched_setaffinity(0, [max(os.sched_getaffinity(0))]),
    )
    process.stdout.readline()
    return process


def feed(process: subprocess.Popen[bytes], chunks: Iterable[bytes]) -> Watched:
    def cpu_s() -> float:
        fields = Path(f"/proc/{process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def listen() -> Watched:
        events = []
        for message in map(json.loads, process.stdout):
            if message["type"] == "event":
                events.append((time.monotonic() - began_s, message))
            elif message["type"] == "end":
                return Watched(events, time.monotonic() - began_s, cpu_s() - cpu_before_s)
        raise RuntimeError("watch failed")

    began_s, cpu_before_s = time.monotonic(), cpu_s()
    with process, ThreadPoolExecutor(1) as pool:
        listening = pool.submit(listen)
        with process.stdin:
            for chunk in chunks:
                process.stdin.write(chunk)
                process.stdin.flush()
        return listening.result()


def paced(run: railsift.Recording, model: Path, pace: float) -> None:
    running_s = sum(map(len, run.packets())) / run.rate_hz
    process = start(model)
    lines = as_csv(*columns_of(replay(run, pace=pace), "f8"))
    watched = feed(process, lines if math.isfinite(pace) else list(lines))
    print(
        f"pace {pace:g}: {running_s:.0f} s of running in {watched.wall_s:.2f} s "
        f"({running_s / watched.wall_s:.1f}x) and {watched.cpu_s:.2f} s of CPU "
        f"({watched.cpu_s / watched.wall_s:.0%} of the core)"
    )
    if math.isfinite(pace):
        delays_s = [
            at_s - (event["position_m"] + AXLES_M[-1]) / SPEED_MPS / pace
            for at_s, event in watched.events
            if event["kind"] != "corrugation"
        ]
        print(
            f"  delay after the last wheel, over {len(delays_s)} events: {min(delays_s):.2f} to "
            f"{max(delays_s):.2f} s, median {np.median(delays_s):.2f} s"
        )


def shortest_tiles(run: railsift.Recording, model: Path) -> None:
    """A feed that falls behind gets longer tiles. Here it is handed on a tenth of a second at a
    time, so that every tile is as short as it can be."""
    packet, size = next(iter(run.packets()))[: round(20 * run.rate_hz)], round(run.rate_hz / 10)
    pieces = [packet[start : start + size] for start in range(0, len(packet), size)]
    trained, feed = railsift.load_model(model), replace(run, packets=lambda: iter(pieces))
    for _ in range(2):  # The first pass loads the kernels.
        began_s = time.process_time()
        list(railsift.watch(feed, trained))
    print(f"The shortest tiles: {20 / (time.process_time() - began_s):.1f} times real time")


def memory(folder: Path, axles_m: list[float], rails: list[str], hours: int = 10) -> None:
    """One lap with joints and a wheel flat, over and over, as binary frames."""
    lap = simulated(5, 1000, axles_m, rails, **{"wheels.flat_on": "Q1L_kN"})
    railsift.train(lap).save(folder / "lap.model")
    (packet,) = lap.packets()
    frames = np.vstack([packet.speed_mps, packet.values]).T.astype("<f4").tobytes()
    setup = [f"rate_hz = {lap.rate_hz}", "[frames.fields]", '"speed [m/s]" = "float32"']
    setup += [f'{channel.name} = "float32"' for channel in lap.channels]
    setup += [f"[channels.{c.name}]\nbehind_m = {c.behind_m}" for c in lap.channels]
    (folder / "lap.toml").write_text("\n".join(setup))
    process = start(folder / "lap.model", "--setup", folder / "lap.toml")
    peaks_mb = []

    def laps() -> Iterator[bytes]:
        for _ in range(hours):
            yield from [frames] * round(3600 * lap.rate_hz / len(packet))
            status = Path(f"/proc/{process.pid}/status").read_text()
            peaks_mb.append(int(status.partition("VmHWM:")[2].split()[0]) // 1024)

    watched = feed(process, laps())
    print(
        f"{hours} h, {len(lap.channels)} wheel(s), {len(watched.events):,} events, "
        f"{watched.cpu_s:.0f} s of CPU; peak MB after each hour: {peaks_mb}"
    )


def run(data: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, rails = Path(name), ["left", "right"]
        long = simulated(15, 83, AXLES_M, rails)
        railsift.train(long).save(folder / "model")
        print("Simulated: 8 wheels, 5 kHz, 300 km/h, CSV on standard input, one core")
        paced(simulated(1.3, 53, AXLES_M, rails), folder / "model", 1)
        paced(long, folder / "model", 20)
        paced(long, folder / "model", math.inf)
        shortest_tiles(long, folder / "model")
        memory(folder, [0], ["left"])
