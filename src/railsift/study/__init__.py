"""Measuring detectors against known defects."""

import lazy_loader

# The modules that the manual names load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=["estimators", "metrics", "ranking"]
)
