"""Optional dependencies, asked for by name."""

from importlib.util import find_spec

from railsift.core.errors import RailsiftError


def require(extra: str, *modules: str, package: str | None = None, what: str = "This") -> None:
    """Refuse to go on unless the modules of an optional extra are installed.

    `package` is the name to install, where that is not the module's.
    """
    if any(find_spec(module) is None for module in modules):
        raise RailsiftError(
            f"{what} needs railsift's {extra} extra; "
            f"add it with: pip install {package or ' '.join(modules)}"
        )
