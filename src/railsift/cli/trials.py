"""The options that `compare`, `tune` and `campaign` share: which runs, and what is injected."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from railsift.cli.options import OptionGroup, Reader, Seed, Waveforms, given, parse_assignments
from railsift.core.errors import RailsiftError

if TYPE_CHECKING:
    from railsift.core.recording import Recording

_PAPER_KM = 113.0
"""Simulated runs are as long as the paper's unless --km says otherwise."""


@dataclass(frozen=True)
class Trial(OptionGroup):
    km: Annotated[
        float | None, Option(metavar="N", help="The length of simulated runs (default 113).")
    ] = None
    seed: Seed = None
    inject: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="Change a setting of the injection; repeatable."),
    ] = None
    waveforms: Waveforms = None

    @property
    def files(self) -> list[Path]:
        return [self.waveforms] if self.waveforms else []

    def injection_changes(self, **named_options: Any) -> dict[str, Any]:
        return parse_assignments("--inject", self.inject) | given(seed=self.seed, **named_options)

    def open_runs(
        self, reader: Reader, paths: list[Path] | None, seed: int
    ) -> "tuple[Recording, Recording]":
        """Read the training run and the validation run or, with no paths, simulate both."""
        from railsift.study.runs import simulated_pair

        if not paths:
            return simulated_pair(_PAPER_KM if self.km is None else self.km, seed)
        if self.km is not None:
            raise RailsiftError("--km is the length of simulated runs; leave it out with your own.")
        if len(paths) != 2:
            raise RailsiftError(
                "Give a training run and a validation run, or none to simulate both."
            )
        return reader.read(paths[:1]), reader.read(paths[1:])
