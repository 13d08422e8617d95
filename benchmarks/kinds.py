"""How often a defect's kind is right, and if its confidence is honest. All runs are simulated."""

from pathlib import Path

import pandas as pd

import railsift
from railsift.simulation import place_defects, simulate, varied

SEEDS = {"force": range(500, 530), "acceleration": range(530, 540)}


def name_found(run: railsift.Recording, truth: pd.DataFrame) -> pd.DataFrame:
    """The true kind of each defect that was found, with what it was named and how surely."""
    events = railsift.detect(run).events
    rows = railsift.evaluate(events, truth).found_by
    named = events.iloc[rows[rows >= 0]][["kind", "kind_confidence"]]
    return named.assign(true=truth["kind"].to_numpy()[rows >= 0])


def report(title: str, found: pd.DataFrame) -> None:
    right, confidence = found["kind"] == found["true"], found["kind_confidence"]
    print(f"\n{title}: {right.sum()} of {len(found)} right, {right.mean():.1%}")
    print(pd.crosstab(found["true"].to_numpy(), found["kind"].to_numpy()).to_string())
    for name, chosen in {"named": found["kind"] != "unknown", "over 90%": confidence > 0.9}.items():
        stated = f"at a mean confidence of {confidence[chosen].mean():.1%}"
        print(f"{name}: {right[chosen].sum()} of {chosen.sum()} right, {stated}")


def run(data: Path | None) -> None:
    for quantity, seeds in SEEDS.items():
        scenarios = [varied(seed, km=3, quantity=quantity) for seed in seeds]
        truths = [place_defects(scenario, 54) for scenario in scenarios]
        found = pd.concat(map(name_found, map(simulate, scenarios, truths), truths))
        report(f"{len(seeds)} held-out scenarios of {quantity}", found)
    if not data:
        print("\nSkipped the independent simulator's kinds: no data folder given.")
        return
    for recording, truth in {
        "yardstick/full_size": "yardstick/full_size",
        "yardstick/half_size": "yardstick/half_size",
        "line/gauged_force": "line/gauged",
        "line/gauged_acceleration": "line/gauged",
    }.items():
        defects = pd.read_csv(data / f"{truth}.truth.csv").query("kind != 'corrugation'")
        found = name_found(railsift.read(data / f"{recording}.parquet"), defects)
        report(f"Independent simulator, {recording}", found)
