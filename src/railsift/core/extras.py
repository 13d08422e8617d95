"""Optional dependencies, asked for by name."""

from importlib.util import find_spec

from railsift.core.errors import RailsiftError


def require(extra: str, *modules: str) -> None:
    """Refuse to go on unless the modules of an optional extra are installed."""
    if any(find_spec(module) is None for module in modules):
        raise RailsiftError(
            f"This needs railsift's {extra} extra; add it with: pip install {' '.join(modules)}"
        )
