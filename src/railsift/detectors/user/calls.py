"""The one door through which the user's own code is called."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

from railsift.core.errors import RailsiftError

_LOCK = RLock()


@contextmanager
def calling(name: str, task: str) -> Iterator[None]:
    """Run the user's code in one thread at a time, and say whose fault an exception is.

    Tiles are scanned in parallel, and some estimators write to themselves as they score, as PyOD's
    ECOD does. The exception stays attached as the cause, so its traceback leads to the user's line.
    """
    with _LOCK:
        try:
            yield
        except RailsiftError:
            raise
        except Exception as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise RailsiftError(
                f"{name} failed to {task}, with {type(error).__name__}: {cause}."
            ) from error
