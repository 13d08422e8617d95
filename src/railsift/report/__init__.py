"""Results become files, pages and plots. Nothing here computes anything about the track."""

import lazy_loader

# The stub beside this file lists the names. Each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
