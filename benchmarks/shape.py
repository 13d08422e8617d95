"""The rail's shape: depths, severity at two speeds, roughness, corrugation, and their cost."""

import time
from collections.abc import Iterable
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from detection import REAL

import railsift
from railsift.diagnosis import shape
from railsift.diagnosis.impacts import candidates
from railsift.diagnosis.roughness import stage as roughness
from railsift.simulation import (
    Scenario,
    list_furniture,
    measure_true_depths,
    measure_true_roughness,
    simulate,
    varied,
)

# None of these seeds was used for tuning.
SEEDS = range(7000, 7040)
QUANTITIES = ("force", "acceleration")
GAUGED_KG, GAUGED_STIFF_M, GAUGED_WAVES_M = 780.0, (3400, 3600), (300, 500)
REAL_QUIET_M = (1350, 1990)


def run(data: Path | None) -> None:
    depths(SEEDS)
    severity(SEEDS)
    levels(SEEDS)
    corrugation(SEEDS)
    sound_track(SEEDS)
    end_to_end(SEEDS)
    sprung_sensors(SEEDS[:12])
    cost()
    if data is None:
        print("Skipped without --data: the gauged runs and the real recording.")
        return
    gauged(data / "line")
    real(data / "real")


def draw(seed: int, km: float, **changes: object) -> Scenario:
    """A furnished line at 25 to 300 km/h, by force for an even seed and by acceleration if odd."""
    return varied(seed, km=km, quantity=QUANTITIES[seed % 2], furnished=True, **changes)


def detect(
    scenario: Scenario, defects: pd.DataFrame | None, mass: float = 1, **changes: object
) -> railsift.Result:
    """`mass` is the stated share of the true unsprung mass; zero states none."""
    vehicle = {"unsprung_kg": mass * scenario.vehicle.unsprung_kg} if mass else {}
    return railsift.detect(simulate(scenario, defects), vehicle=vehicle, **changes)


def draw_dips(scenario: Scenario) -> pd.DataFrame:
    """Joints of 0.5 to 2.5 mm and welds of 0.3 to 0.9 mm, clear of the line's own furniture."""
    rng = np.random.default_rng(scenario.seed)
    places_m = np.arange(150, 1000 * scenario.km - 50, 75.0)
    places_m += rng.uniform(-15, 15, len(places_m))
    items = list_furniture(scenario).query("type != 'bridge'")
    others_m = np.concatenate([items["position_m"], items["end_m"].dropna(), [0]])
    places_m = places_m[np.abs(places_m[:, None] - others_m).min(axis=1) > 5]
    is_joint, count = np.arange(len(places_m)) % 2 == 0, len(places_m)
    return pd.DataFrame(
        {
            "position_m": places_m,
            "kind": np.where(is_joint, "joint", "weld"),
            "shape": np.where(is_joint, "cusp", rng.choice(["hump", "dip"], count)),
            "depth_mm": np.where(
                is_joint, rng.uniform(0.5, 2.5, count), rng.uniform(0.3, 0.9, count)
            ),
            "length_m": np.where(
                is_joint, rng.uniform(0.8, 1.4, count), rng.uniform(0.4, 1, count)
            ),
        }
    )


def match_points(events: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """A row for each true defect, with the event within 3 m of it."""
    points = events[~events["kind"].isin(["corrugation", "repeating"])].sort_values("position_m")
    true = truth[["position_m", "kind", "depth_mm"]].set_axis(
        ["position_m", "true_kind", "true_mm"], axis=1
    )
    return pd.merge_asof(
        true.sort_values("position_m"), points, on="position_m", direction="nearest", tolerance=3.0
    )


def describe_depths(pairs: pd.DataFrame) -> str:
    found = pairs.dropna(subset="depth_mm")
    is_bound = found["depth_at_least"].astype(bool)
    exact, bounds = found[~is_bound], found[is_bound]
    error = exact["depth_mm"] / exact["true_mm"] - 1
    covered = (exact["depth_mm"] - exact["true_mm"]).abs() <= exact["depth_error_mm"]
    stated = exact["depth_error_mm"] / exact["depth_mm"]
    text = (
        f"{len(exact)} of {len(pairs)} measured, median error {error.abs().median():.1%} "
        f"(bias {error.median():+.1%}), {(error.abs() <= 0.25).mean():.0%} within 25%, "
        f"{covered.mean():.0%} covered by errors of {stated.median():.0%}"
    )
    holding = (bounds["depth_mm"] <= bounds["true_mm"]).mean()
    return text + (f"; {len(bounds)} lower bounds, {holding:.0%} true" if len(bounds) else "")


def depths(seeds: Iterable[int]) -> pd.DataFrame:
    print("Depths of joints and welds, on varied simulated lines of 2 km")
    tables = []
    for seed in seeds:
        scenario = draw(seed, 2)
        dips, quantity = draw_dips(scenario), scenario.sensor.quantity
        truth, wrong = measure_true_depths(scenario, dips), 1.2 if seed % 4 else 0.8
        cases = {"force, no mass": 0, "force, mass 20% wrong": wrong} if quantity == "force" else {}
        for case, mass in ({quantity: 1} | cases).items():
            pairs = match_points(detect(scenario, dips, mass).events, truth)
            tables.append(pairs.assign(case=case, seed=seed))
    table = pd.concat(tables)
    for case, pairs in table.groupby("case"):
        print(f"  {case}: {describe_depths(pairs)}")
    stated = table[table["case"].isin(QUANTITIES)]
    for speeds, pairs in stated.groupby(pd.cut(stated["speed_kmh"], [20, 60, 120, 200, 301])):
        print(f"  {speeds} km/h: {describe_depths(pairs)}")
    deep = stated[stated["true_mm"] >= 1.5]["severity"].fillna("minor")
    print(f"  dips of 1.5 mm or more on the work list: {(deep != 'minor').sum()} of {len(deep)}")
    return table


def severity(seeds: Iterable[int]) -> pd.DataFrame:
    print("The same severity at 40% and at 100% of a speed of 62.5 to 300 km/h")
    out_of_reach = dict.fromkeys(("alert", "intervention", "immediate"), 1e4)
    by_depth = dict.fromkeys(
        ("force_kn", "load_ratio", "unloading", "acceleration_mps2"), out_of_reach
    )
    tables = []
    for seed in seeds:
        top_kmh = float(np.geomspace(62.5, 300, 10)[seed // 2 % 10])
        fast, slow = (draw(seed, 1.5).at_speed(share * top_kmh) for share in (1, 0.4))
        dips = draw_dips(fast)
        for case, limits in ((fast.sensor.quantity, {}), ("by depth alone", by_depth)):
            events = (detect(own, dips, severity=limits).events for own in (fast, slow))
            # A defect that is not listed is not on the work list, just as a minor one.
            one, other = (match_points(own, dips)["severity"].fillna("minor") for own in events)
            tables.append(pd.DataFrame({"same": one == other, "case": case, "top_kmh": top_kmh}))
    table = pd.concat(tables)
    for case, own in table.groupby("case"):
        by_speed = own.groupby(pd.cut(own["top_kmh"], [60, 120, 200, 301]))["same"].mean()
        shares = ", ".join(f"{speeds} {share:.0%}" for speeds, share in by_speed.items())
        print(f"  {case}: {own['same'].mean():.0%} of {len(own)}; by top speed {shares}")
    return table


def match_levels(found: pd.DataFrame, truth: pd.DataFrame, pitch_m: float) -> pd.DataFrame:
    """The true levels from 0.2 to 1 m, less the sleepers' band, each with its error."""
    truth = truth[truth["wavelength_m"].between(0.19, 1.01)]
    truth = truth[np.abs(np.log10(truth["wavelength_m"] / pitch_m)) > 0.055]
    keys = ["start_m", "wavelength_m"]
    both = truth.astype({"start_m": float}).merge(found, "left", on=keys, suffixes=("_true", ""))
    return both.assign(error_db=both["level_db"] - both["level_db_true"])


def describe_levels(pairs: pd.DataFrame) -> str:
    errors_db = pairs["error_db"].dropna()
    within = (errors_db.abs() <= 3).mean()
    return f"{within:.0%} of {len(errors_db)} within 3 dB ({len(errors_db) / len(pairs):.0%} given)"


def waves(
    start_m: object, length_m: object, wavelength_m: object, depth_mm: object
) -> pd.DataFrame:
    columns = {"length_m": length_m, "wavelength_m": wavelength_m, "depth_mm": depth_mm}
    return pd.DataFrame({"position_m": np.atleast_1d(start_m), "kind": "corrugation", **columns})


def levels(seeds: Iterable[int]) -> pd.DataFrame:
    print("Third-octave levels from 0.2 to 1 m, in sections of 100 m")
    tables = []
    for seed in seeds:
        scenario = draw(seed, 2, furniture={"bridges_per_km": 1, "bridge_length_m": 200})
        rough = waves(600.0, 200, np.random.default_rng(seed).uniform(0.2, 0.4), 0.1)
        truth = measure_true_roughness(scenario, rough)
        pairs = match_levels(
            detect(scenario, rough).roughness, truth, scenario.track.sleeper_pitch_m
        )
        bridges, middles_m = (
            list_furniture(scenario).query("type == 'bridge'"),
            pairs[["start_m"]].to_numpy() + 50,
        )
        is_stiff = (middles_m > bridges["position_m"].to_numpy()) & (
            middles_m < bridges["end_m"].to_numpy()
        )
        track = np.select(
            [pairs["start_m"].between(600, 700), is_stiff.any(axis=1)],
            ["corrugated", "stiff"],
            "other",
        )
        tables.append(pairs.assign(track=track, top_kmh=scenario.speed.max_kmh, seed=seed))
    table = pd.concat(tables)
    for track, pairs in [("all", table), *table.groupby("track")]:
        print(f"  {track}: {describe_levels(pairs)}")
    for speeds, pairs in table.groupby(pd.cut(table["top_kmh"], [20, 60, 120, 200, 301])):
        print(f"  top speed {speeds} km/h: {describe_levels(pairs)}")
    return table


def match_stretches(events: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """A row for each true stretch: its longest event, the share covered, and the ends' error."""
    found = events[events["kind"] == "corrugation"]
    starts_m, ends_m, rows = found["position_m"], found["position_m"] + found["extent_m"], []
    for true in truth.itertuples():
        end_m = true.position_m + true.extent_m
        overlap_m = (ends_m.clip(upper=end_m) - starts_m.clip(lower=true.position_m)).clip(lower=0)
        overlap_m *= np.abs(found["wavelength_m"] / true.wavelength_m - 1) < 0.12
        row = {
            "depth_mm": np.nan,
            "true_mm": true.depth_mm,
            "true_m": true.wavelength_m,
            "length_m": true.extent_m,
        }
        if (own := overlap_m > 0).any():
            off_m = max(abs(starts_m[own].min() - true.position_m), abs(ends_m[own].max() - end_m))
            row |= {**found.loc[overlap_m.idxmax()], "off_m": off_m, "pieces": own.sum()}
        rows.append(row | {"covered": overlap_m.sum() / true.extent_m})
    return pd.DataFrame(rows)


def corrugation(seeds: Iterable[int]) -> pd.DataFrame:
    tables = []
    for seed in seeds:
        scenario, rng = draw(seed, 3), np.random.default_rng(seed)
        # Wavelengths from the shortest that the sensor passes, or the grid holds, to 0.45 m.
        shortest_m = scenario.speed.max_kmh / 3.6 / scenario.sensor.bandwidth_hz
        shortest_m = np.clip(shortest_m, 0.04 if seed % 2 else 0.08, 0.4)
        wavelengths_m = np.geomspace(shortest_m, 0.45, 50)[rng.integers(50, size=5)]
        sizes = (
            rng.permutation([20, 40, 80, 150, 300]),
            wavelengths_m,
            rng.permutation([0.03, 0.06, 0.1, 0.15, 0.3]),
        )
        rough = waves(250 + 550 * np.arange(5.0), *sizes)
        truth = measure_true_depths(scenario, rough).assign(wavelength_m=wavelengths_m)
        pairs = match_stretches(detect(scenario, rough).events, truth)
        tables.append(pairs.assign(nominal_mm=rough["depth_mm"], seed=seed))
    table = pd.concat(tables)
    found = table.dropna(subset="off_m")
    by_depth = (table["covered"] > 0).groupby(table["nominal_mm"]).mean()
    print(
        f"Corrugation 20 to 300 m long: {len(found)} of {len(table)} found; by depth in mm "
        f"{', '.join(f'{depth:g}: {share:.0%}' for depth, share in by_depth.items())}\n"
        f"  both ends within 10 m: {(found['off_m'] <= 10).mean():.0%}; in one piece: "
        f"{(found['pieces'] == 1).mean():.0%}; median wavelength error "
        f"{(found['wavelength_m'] / found['true_m'] - 1).abs().median():.1%}\n"
        f"  depth: {describe_depths(found)}"
    )
    return table


def sound_track(seeds: Iterable[int], km: float = 10) -> pd.DataFrame:
    tables = [detect(draw(seed, km), None).events.assign(seed=seed) for seed in seeds]
    false = pd.concat(tables).query("kind == 'corrugation'")
    print(
        f"Corrugation on {km * len(tables):g} km of furnished line that has none: {len(false)} "
        f"stretches of {false['extent_m'].sum():.0f} m, {(false['severity'] != 'minor').sum()} "
        "on the work list"
    )
    return false


def end_to_end(seeds: Iterable[int]) -> pd.DataFrame:
    tables = []
    for seed in seeds:
        scenario, rng = draw(seed, 1.5), np.random.default_rng(seed)
        kmh, wavelength_m = scenario.speed.min_kmh, rng.uniform(0.15, 0.4)
        rough = waves(0.0, 1500, max(wavelength_m, kmh / 3.6 / scenario.sensor.bandwidth_hz), 0.1)
        result = detect(scenario.at_speed(kmh), rough)
        pairs = match_stretches(result.events, rough.assign(extent_m=1500))
        wear = [f for f in result.summary.wheel_findings if f.kind == "polygonal wear"]
        blamed = any(abs(f.figures["wavelength_m"] / pairs["true_m"][0] - 1) < 0.12 for f in wear)
        tables.append(pairs.assign(blamed=blamed, seed=seed))
    table = pd.concat(tables)
    print(
        f"Corrugated from end to end at one speed, 0.1 mm deep: {(table['covered'] >= 0.8).sum()} "
        f"of {len(table)} runs have 80% of it reported; {table['blamed'].sum()} blame the wheel\n"
        f"  depth: {describe_depths(table)}"
    )
    return table


def sprung_sensors(seeds: Iterable[int]) -> None:
    for mount in ("bogie", "floor"):
        counts = dict.fromkeys(["runs", "with events", "with millimetres", "say why"], 0)
        counts |= dict.fromkeys(["find the corrugation", "false stretches"], 0)
        for seed in seeds:
            scenario = varied(seed, km=2, quantity="acceleration", mount=mount, furnished=True)
            defects = pd.concat(
                [draw_dips(scenario).query("position_m < 1000"), waves(1400.0, 150, 0.35, 0.3)]
            )
            try:
                result = detect(scenario, defects)
            except railsift.RailsiftError as error:
                print(f"  {error}")
                continue
            events, findings = result.events, result.summary.sensor_findings
            rough = events[events["kind"] == "corrugation"]
            is_true = rough["position_m"].between(1350, 1550)
            outcomes = (
                True,
                len(events) > 0,
                events["depth_mm"].notna().any() or len(result.roughness) > 0,
                any(f.kind == "no millimetres" and "bogie" in f.text for f in findings),
                is_true.any(),
                (~is_true).sum(),
            )
            counts = {
                name: counts[name] + int(more) for name, more in zip(counts, outcomes, strict=True)
            }
        print(f"Sensor on the {mount}: {', '.join(f'{n} {name}' for name, n in counts.items())}")


def cost(km: float = 20) -> None:
    """The CPU time of all that the shape and corrugation add to a scan, best of three."""
    parts = [(shape, name) for name in ("recover_rails", "measure_rail_bands", "scan_shape")]
    parts += [(candidates, "find_deep_places"), (roughness, "scan_roughness")]
    parts += [(roughness.RoughnessTracker, "feed")]
    for quantity in QUANTITIES:
        recording = simulate(varied(7, km=km, quantity=quantity))
        model, seconds = railsift.train(recording), {name: [] for _, name in parts}
        samples = 1000 * km / model.settings.step_m(quantity)
        for _ in range(3):
            for owner, name in parts:
                seconds[name].append(0.0)
                patch.object(owner, name, _timed(getattr(owner, name), seconds[name])).start()
            railsift.detect(recording, model)
            patch.stopall()
        best_ns = {name: 1e9 * min(tries) / samples for name, tries in seconds.items()}
        listed = ", ".join(f"{name} {ns:.1f}" for name, ns in best_ns.items())
        print(f"CPU for {quantity}: {sum(best_ns.values()):.0f} ns a grid sample ({listed})")


def _timed(function, seconds: list[float]):
    def timed(*arguments, **options):
        start = time.thread_time()
        outcome = function(*arguments, **options)
        seconds[-1] += time.thread_time() - start
        return outcome

    return timed


def gauged(folder: Path) -> None:
    print("The gauged runs (simulated elsewhere)")
    truth = pd.read_csv(folder / "gauged.truth.csv").query("kind != 'corrugation'")
    true_levels, grades = pd.read_csv(folder / "gauged.roughness.csv"), []
    cases = [("acceleration", None), ("force", GAUGED_KG), ("force", None)]
    for quantity, kg in [*cases, ("force", 0.8 * GAUGED_KG), ("force", 1.2 * GAUGED_KG)]:
        recording = railsift.read(folder / f"gauged_{quantity}.parquet")
        result = railsift.detect(recording, vehicle={"unsprung_kg": kg})
        pairs = match_points(result.events, truth)
        print(f"  {quantity}, {f'{kg:g} kg' if kg else 'no mass'}: {describe_depths(pairs)}")
        if len(grades) == 2:
            continue
        grades.append(pairs["severity"].fillna("minor"))
        both = match_levels(result.roughness, true_levels, 0.6)
        stiff, rough = (
            both[both["start_m"].between(*ends_m, "left")]
            for ends_m in (GAUGED_STIFF_M, GAUGED_WAVES_M)
        )
        print(
            f"    levels: {describe_levels(both)}\n    on stiff track: {describe_levels(stiff)}"
            f"\n    in corrugation: {describe_levels(rough)}"
        )
        for row in result.events.query("kind == 'corrugation'").itertuples():
            print(
                f"    corrugation from {row.position_m:.0f} m for {row.extent_m:.0f} m: "
                f"{row.wavelength_m} m by {row.depth_mm} +- {row.depth_error_mm} mm, {row.severity}"
            )
    print(f"  the same severity on both runs: {(grades[0] == grades[1]).mean():.0%}")


def real(folder: Path) -> None:
    events = railsift.detect(railsift.read(folder / "corrugated_km2-3.csv", **REAL)).events
    found = events[(events["kind"] == "corrugation") & events["wavelength_m"].between(0.22, 0.28)]
    labels, covered_m = pd.read_csv(folder / "corrugated_km2-3.labels.csv"), 0.0
    for label in labels.itertuples():
        own, start_m = found[found["rail"] == label.rail], 1000 * label.start_km
        ends_m = (own["position_m"] + own["extent_m"]).clip(upper=start_m + label.length_m)
        covered_m += (ends_m - own["position_m"].clip(lower=start_m)).clip(lower=0).sum()
    print(
        f"Real corrugated kilometre, alone: {covered_m / labels['length_m'].sum():.1%} of the "
        f"labelled length at 0.22 to 0.28 m, {found['depth_mm'].min()} to "
        f"{found['depth_mm'].max()} mm deep; all events: {events['kind'].value_counts().to_dict()}"
    )
    events = railsift.detect(railsift.read(folder / "impacts_km1-2.csv", **REAL)).events
    found = events[events["kind"] == "corrugation"]
    ends_m = found["position_m"] + found["extent_m"]
    quiet = (found["position_m"] < REAL_QUIET_M[1]) & (ends_m > REAL_QUIET_M[0])
    print(f"Real kilometre of impacts: {len(found)} stretches, {quiet.sum()} in its quiet part")
