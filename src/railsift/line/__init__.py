"""One railway line over many runs: its store, its sites, their trends and the field's verdicts."""

import lazy_loader

# The stub beside this file lists the names. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
