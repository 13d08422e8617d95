"""Background jobs: long work runs in threads, reports its progress and can be cancelled."""

import logging
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from threading import Lock
from typing import Literal, TypeVar

from railsift.core.errors import RailsiftError
from railsift.core.progress import Progress
from railsift.core.remedies import keep_wording

Kind = Literal["run", "rate", "comparison", "explanation", "line"]
Outcome = TypeVar("Outcome")

_MAX_RUNNING = 2
_MAX_WAITING = 200
_MAX_KEPT = 200
_QUICK_KINDS = ("rate", "explanation")
"""Someone is looking at the page while these run, so they do not queue behind the scans."""


class _CancelledError(BaseException):
    """Not an `Exception`, so that no reader takes it for a damaged file."""


@dataclass
class Status:
    """What the page shows of a job."""

    kind: Kind
    title: str
    subject: str | None = None
    """The id of the result or the path of the line that it works on, if any."""
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: Literal["running", "cancelling", "done", "failed", "cancelled"] = "running"
    step: str = "Waiting for another job"
    share: float | None = None
    error: str = ""
    result: str | None = None
    """The id of what the job stored, if its work returned one."""

    @property
    def is_over(self) -> bool:
        return self.state not in ("running", "cancelling")


class Jobs:
    """The app's jobs and their outcomes. `word_error` gives an error's text for the page."""

    def __init__(self, word_error: Callable[[RailsiftError], str]) -> None:
        self._word_error, self._lock = word_error, Lock()
        self._pools = {quick: ThreadPoolExecutor(_MAX_RUNNING) for quick in (False, True)}
        self._statuses: dict[str, Status] = {}
        self._outcomes: dict[str, object] = {}

    def start(
        self, kind: Kind, title: str, work: Callable[[Progress], object], subject: str | None = None
    ) -> Status:
        status = Status(kind, title, subject)
        with self._lock:
            if sum(not other.is_over for other in self._statuses.values()) >= _MAX_WAITING:
                raise RailsiftError(f"{_MAX_WAITING} jobs are waiting; let some finish first.")
            # A failed job is never dropped here. It stays until the page calls `forget`.
            finished = [s for s in self._statuses.values() if s.state in ("done", "cancelled")]
            for old in finished[:-_MAX_KEPT]:
                del self._statuses[old.id]
                self._outcomes.pop(old.id, None)
            self._statuses[status.id] = status
        self._pools[kind in _QUICK_KINDS].submit(keep_wording(self._run_job), status, work)
        return status

    def _run_job(self, status: Status, work: Callable[[Progress], object]) -> None:
        def progress(step: str, share: float | None) -> None:
            if status.state == "cancelling":
                raise _CancelledError
            status.step, status.share = step, share

        try:
            progress("Starting", None)
            self._outcomes[status.id] = outcome = work(progress)
            status.result = outcome if isinstance(outcome, str) else None
            state: Literal["done", "failed", "cancelled"] = "done"
        except _CancelledError:
            state = "cancelled"
        except RailsiftError as error:
            state, status.error = "failed", self._word_error(error)
        except Exception:
            logging.getLogger(__name__).exception("%s failed", status.title)
            state, status.error = "failed", "This failed unexpectedly; the app's terminal says why."
        with self._lock:
            status.state = state

    def statuses(self) -> list[Status]:
        with self._lock:
            return list(self._statuses.values())[::-1]

    def status(self, job: str) -> Status:
        if (status := self._statuses.get(job)) is None:
            raise RailsiftError("The app was restarted before that work was done; start it again.")
        return status

    def outcome(self, job: str, kind: type[Outcome]) -> Outcome:
        status = self.status(job)
        if not isinstance(outcome := self._outcomes.get(job), kind):
            raise RailsiftError(
                f"{status.title} has no such result; let it finish, or run it again."
            )
        return outcome

    def cancel(self, job: str) -> Status:
        """Ask a job to stop, which it does at its next report of progress."""
        with self._lock:
            if not (status := self.status(job)).is_over:
                status.state = "cancelling"
        return status

    def forget(self, job: str) -> None:
        with self._lock:
            if job in self._statuses and self._statuses[job].state == "failed":
                del self._statuses[job]

    def close(self) -> None:
        for status in self.statuses():
            self.cancel(status.id)
        for pool in self._pools.values():
            pool.shutdown()
