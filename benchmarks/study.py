"""The paper's comparison and claims, and the campaigns. All is simulated but the real stretch."""

import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from ablation import VARIANTS
from learners import AS_BASELINE, PLAIN_FOREST
from timing import RAILSIFT, best, command

import railsift
from railsift.core.kernels import map_on_cores
from railsift.core.progress import quietly
from railsift.detectors.learned import reach_m
from railsift.detectors.learned.windows import Windows
from railsift.pipeline.run_scan import scan_run
from railsift.preprocess.passes import tile_run
from railsift.report.study.campaign import chance_curves
from railsift.study import runs
from railsift.study.comparison import PAPER_SETS, list_combinations
from railsift.study.design import Design
from railsift.study.metrics import evaluate
from railsift.study.sensitivity import Campaign, campaign
from railsift.study.shapes import HELD_OUT_KINDS
from railsift.study.tuning import tune

LEARNERS = ("ocsvm", "iforest", "lof")
FIGURES = Path(__file__).parents[1] / "docs" / "figures"
PAPER_KM, CLAIMS_KM = 113, 40
QUIET_M = (1350, 1990)
CONTENDERS = [
    railsift.Settings(),
    *list_combinations(AS_BASELINE, LEARNERS, PAPER_SETS).values(),
]


def show(heading: str, table: pd.DataFrame) -> None:
    print(f"\n{heading}\n{table.round(2).to_string(index=False)}", flush=True)


def timed(*arguments: object) -> None:
    wall_s, cpu_s, memory_mb = command(*RAILSIFT, *arguments)
    shown = " ".join(map(str, arguments[:-2]))
    print(f"\nrailsift {shown}: {wall_s:.0f} s, {cpu_s:.0f} s of CPU, {memory_mb:.0f} MB")


def compared(*options: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        timed("compare", *options, "-o", folder)
        counts = ["true_positives", "false_positives", "f1", "f1_low", "f1_high"]
        table = pd.read_csv(f"{folder}/comparison.csv")
        show("Simulated", table[["name", "rule", *counts, "train_s", "score_s"]])
        show("Misses", pd.read_csv(f"{folder}/misses.csv"))
        show("False alarms", pd.read_csv(f"{folder}/false_alarms.csv"))


def nine() -> None:
    compared("--features", ",".join(PAPER_SETS))


def new_sets() -> None:
    compared("--features", "wavelet,emd", "--detector", ",".join(LEARNERS))


def feature_costs() -> None:
    recording = runs.held(runs.simulated_pair(PAPER_KM)[0], quietly)
    print(f"\nFeatures of {PAPER_KM} km, from tiles in memory")
    for features in ("mixed", "wavelet", "emd"):
        settings = railsift.Settings(detector="ocsvm", features=features)
        reach = round(reach_m(settings) / settings.step_m("force")) + 1
        grids = [
            Windows.on(t.signal, settings) for t in tile_run(recording, settings, (reach,) * 2)
        ]
        grids[0].describe(0)

        def describe(grids: list[Windows] = grids) -> float:
            started = time.process_time()
            sum(map_on_cores(lambda grid: len(grid.describe(0)[0]), grids))
            return time.process_time() - started

        cpu_s, wall_s = best(describe)
        print(f"{features:<10}{wall_s:6.2f} s, {cpu_s:5.2f} s of CPU", flush=True)


@cache
def claims_pair() -> list[railsift.Recording]:
    return [runs.held(own, quietly) for own in runs.simulated_pair(CLAIMS_KM)]


def tried(heading: str, grid: dict[str, list[object]], training=None, **changes) -> None:
    (healthy, validation), settings = claims_pair(), AS_BASELINE.changed(changes)
    table = tune(training or healthy, validation, grid, settings=settings).table
    counts = ["select_f1", "true_positives", "false_positives", "f1", "f1_low", "f1_high"]
    show(heading, table.sort_values(list(grid))[[*grid, *counts]])


def claims() -> None:
    subsets = {"windows.drop": [None, "moment_5,moment_6", "mobility,complexity"]}
    tried(
        "Subsets of the space set", {"detector": ["ocsvm", "iforest"], **subsets}, features="space"
    )
    grid = {"detector": list(LEARNERS), "features": ["space", "spectral"]}
    tried("Window length", grid | {"windows.length_m": [0.625, 1.25, 2.5]})


def contamination() -> None:
    damaged = railsift.inject(claims_pair()[0], settings=railsift.Injection(seed=1))[0]
    tried("A healthy training run", {"detector": list(LEARNERS)})
    tried("81 defects in it", {"detector": list(LEARNERS), "screen": [False, True]}, damaged)


def forest() -> None:
    changes = PLAIN_FOREST | {"detector": "iforest", "iforest.trees": 200}
    tried("Samples a tree, of 200 trees", {"iforest.samples": [256, 2048, 16_384]}, **changes)
    healthy, validation = claims_pair()
    model = railsift.train(healthy, **changes)
    print("\nThe forest's score, at 256 samples a tree")
    for scale in (1, 10):
        injected, truth = railsift.inject(validation, settings=railsift.Injection(scale=scale))
        maxima = runs.maxima(scan_run(injected, model.settings, model.detector, quietly))
        apart = evaluate(maxima, truth, tolerance_m=12).is_false_alarm
        tops = [
            maxima["score"][(maxima["position_m"] - m).abs() <= 3].max()
            for m in truth["position_m"]
        ]
        print(
            f"Defects x{scale}: median {np.nanmedian(tops):.2f}, highest {np.nanmax(tops):.2f}; "
            f"healthy track reaches {maxima['score'][apart].max():.2f}"
        )


def drawn(result: Campaign, name: str) -> None:
    """Print the sizes, and draw `matched` beside the best of the nine."""
    sizes = result.sizes.drop(columns="by")
    overall = sizes[sizes["group"] == "all"].set_index("name", drop=False)
    rival = overall["size_90"].drop("matched").idxmin()
    show(f"{result.name}: {result.events} events untouched, {result.rounds} rounds", overall)
    show("The two, by group", sizes[sizes["name"].isin(["matched", rival])])
    print(f"matched / {rival}: {overall['size_90']['matched'] / overall['size_90'][rival]:.2f}")
    curves = result.curves.query("name in ['matched', @rival] and by == 'kind'")
    FIGURES.mkdir(exist_ok=True)
    chance_curves(curves, result.unit).savefig(FIGURES / f"{name}.png", dpi=90)


def default_campaign() -> None:
    with tempfile.TemporaryDirectory() as folder:
        timed("campaign", "-o", folder)
        show("Simulated", pd.read_csv(f"{folder}/sizes.csv"))


def simulated_campaign() -> None:
    training, recording = runs.simulated_pair(PAPER_KM)
    design = Design(kinds=HELD_OUT_KINDS)
    drawn(campaign(recording, CONTENDERS, training=training, design=design), "campaign-simulated")


def real_campaign(data: Path) -> None:
    """The stretch is cut out, so that no detector learns from the impacts before it."""
    table = pd.read_csv(data / "real" / "impacts_km1-2.csv")
    quiet = table[(1000 * table["Meter"]).between(*QUIET_M)]
    signal = ["Left:m/s2", "Right:m/s2"]
    recording = railsift.read(quiet, distance="Meter:km", speed="Speed:km/h", signal=signal)
    design = Design(count=720, kinds=HELD_OUT_KINDS, events=5)
    result = campaign(recording, CONTENDERS, design=design)
    drawn(result, "campaign-real")
    for events in (0, 10, 20, 40):
        again = result.with_events(events)
        show(f"With {events} events on the untouched stretch", again.sizes.query("group == 'all'"))
    print("Top scores of matched, untouched:", result.background["matched"][:41:5].round(1))
    with VARIANTS["no size branch"]():
        plain = campaign(recording, CONTENDERS[:1], design=design)
    show("Without the size branch", plain.sizes.query("group == 'all'"))


def run(data: Path | None) -> None:
    for part in (
        nine,
        new_sets,
        feature_costs,
        claims,
        contamination,
        forest,
        default_campaign,
        simulated_campaign,
    ):
        part()
    if data:
        real_campaign(data)
    else:
        print("\nSkipped, without --data: the campaign on the real quiet stretch.")
