"""Many runs at once, on local cores or a Dask cluster."""

import lazy_loader

# The modules that the manual names load on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=["archive", "lines", "workers"]
)
