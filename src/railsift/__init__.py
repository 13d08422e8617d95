"""Turn a measurement train's recordings into a short list of track defects."""

import lazy_loader

# The stub beside this file lists the names. Each loads on first use, which keeps `--help` quick.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)

# `from railsift import *` leaves the subpackages out, since `io` would hide Python's own.
_SUBPACKAGES = {"fleet", "io", "line", "live", "report", "simulation", "study"}
__all__ = [name for name in _names if name not in _SUBPACKAGES]
