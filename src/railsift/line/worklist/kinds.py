"""Each site's kind, from the shapes of its recent events."""

import numpy as np
import pandas as pd

from railsift.core.arrays import Floats
from railsift.diagnosis.kinds import SIGNATURE, KindClassifier, network_id, shipped_classifier
from railsift.line.store import Store

_RECENT_RUNS = 12
"""Kinds are judged over this many runs, which bounds the work of adding one."""
_SIGNATURES = """
SELECT site, run, signature FROM events
WHERE site IN (SELECT value FROM json_each(?)) AND run IN (SELECT value FROM json_each(?))
"""


def unpack_signatures(events: pd.DataFrame, runs: pd.DataFrame) -> tuple[pd.DataFrame, Floats]:
    """The events whose shape signatures suit the current kind network, and those signatures."""
    current = runs["run"][runs["network"] == network_id()]
    events = events[events["signature"].notna() & events["run"].isin(current)]
    packed = np.frombuffer(b"".join(events["signature"]), "<f2")
    return events, packed.reshape(-1, SIGNATURE).astype(float)


def classify_kinds(store: Store, last_events: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Each site's kind by its mean probabilities over recent events, or else by its last one."""
    refitted_weights = store.get_fact("namers", {}).get(network_id())
    classifier = (
        KindClassifier(np.array(refitted_weights)) if refitted_weights else shipped_classifier()
    )
    recent = runs["run"].tolist()[-_RECENT_RUNS:]
    older = last_events[~last_events["run"].isin(recent)][["site", "run", "signature"]]
    parts = [
        store.query(_SIGNATURES, str(last_events["site"].tolist()), str(recent)),
        older.dropna(),
    ]
    events, signatures = unpack_signatures(pd.concat([*filter(len, parts)] or parts), runs)
    numbers = events["site"].to_numpy(int)
    probabilities = pd.DataFrame(classifier.predict_proba(signatures)).groupby(numbers).mean()
    kinds = last_events.set_index("site")[["kind", "kind_confidence"]]
    kinds = kinds.astype({"kind": object, "kind_confidence": float})
    names, confidences = classifier.name_kinds(probabilities.to_numpy())
    kinds.loc[probabilities.index, "kind"] = names
    kinds.loc[probabilities.index, "kind_confidence"] = confidences.round(2)
    return kinds.fillna({"kind": "unknown"}).reset_index(drop=True)
