"""A detector or a feature function of the user's own, as the value of a setting."""

from collections.abc import Container
from typing import Any, Self


class UserSupplied(str):
    """A name that carries the user's object with it.

    Tables, pages and summary.json take it as the text that it is, so they need no special case
    and never hold the object. Two are equal only if they carry the very same object.
    """

    source: Any

    @classmethod
    def wrap(cls, source: Any, built_in_names: Container[str]) -> Self:
        """Name it by its `name`, its function or its class; a Pipeline, by its last step."""
        named = final_step(source)
        name = getattr(named, "name", None)
        if not isinstance(name, str):
            name = getattr(named, "__name__", type(named).__name__)
        name = name.strip("<>_ ") or "unnamed"
        wrapped = cls(f"own {name}" if name in built_in_names else name)
        wrapped.source = source
        return wrapped

    def __eq__(self, other: object) -> bool:
        if isinstance(other, UserSupplied):
            return self.source is other.source
        return str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def final_step(source: Any) -> Any:
    """The last step of a scikit-learn Pipeline, however nested; anything else is itself."""
    return final_step(source.steps[-1][1]) if hasattr(source, "named_steps") else source


def is_estimator(source: Any) -> bool:
    """Whether it scores rows as the outlier estimators of scikit-learn and PyOD do.

    The class is asked, since LocalOutlierFactor hides both methods until `novelty` is set.
    """
    kind = type(final_step(source))
    scores_rows = hasattr(kind, "score_samples") or hasattr(kind, "decision_function")
    return scores_rows and hasattr(kind, "fit")


def is_detector(source: Any) -> bool:
    """Whether it is a function, or has the `score` of the detector contract.

    The `score` of a scikit-learn model, which has `get_params`, means something else.
    """
    return callable(getattr(source, "score", source)) and not hasattr(source, "get_params")
