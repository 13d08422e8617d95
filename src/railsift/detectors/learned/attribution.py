"""Why a learner scored a window as it did: each feature's SHAP value.

See Lundberg and Lee (2017), "A unified approach to interpreting model predictions".
"""

from collections.abc import Callable

import numpy as np

from railsift.core.arrays import Floats

BACKGROUND_ROWS = 50
"""The healthy windows whose features stand in for those that a permutation leaves out."""
_PERMUTATIONS = 20


def compute_shap_values(
    score_rows: Callable[[Floats], Floats], background: Floats, row: Floats, *, seed: int
) -> tuple[float, Floats]:
    """The mean score of the background, and each feature's share of the row's score above it."""
    import shap

    masker = shap.maskers.Independent(background.astype(float), max_samples=len(background))
    explainer = shap.PermutationExplainer(score_rows, masker, seed=seed)
    # A permutation is walked forwards and backwards, which takes two scores for each feature.
    most_scores = _PERMUTATIONS * (2 * len(row) + 1)
    explanation = explainer(row[None].astype(float), max_evals=most_scores, silent=True)
    return float(np.ravel(explanation.base_values)[0]), explanation.values[0]
