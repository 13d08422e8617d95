"""The files that each study leaves in its folder, and how to recognise an earlier study's."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from railsift.core.outputs import Output, OutputKind
from railsift.core.outputs.kinds import table_kind, text_kind
from railsift.pipeline.model import MODEL_KIND

MODEL_FILE = "model.railsift"
REDUCED_FILE = "reduced.toml"


@dataclass(frozen=True)
class StudyFolder:
    command: str
    title: str
    """How the title of its page begins."""
    tables: Mapping[str, str]
    """Each table's name, with the columns that set it apart."""
    figures: tuple[str, ...]
    """The names of its figures, with `*` for a part that depends on the result."""
    others: Mapping[str, OutputKind]

    def output(self, folder: Path, name: str) -> Output:
        """The file of that name, such as `figures/run.png`, with its kind."""
        page = text_kind(
            f"a report from `{self.command}`", f"<!doctype html>.*?<title>railsift: {self.title}"
        )
        if name == "report.html":
            kind = page
        elif name in self.tables:
            kind = table_kind(f"a table from `{self.command}`", self.tables[name])
        elif any(fnmatch(name, f"figures/{figure}.*") for figure in self.figures):
            kind = OutputKind(
                f"a figure from `{self.command}`",
                lambda path: (
                    page.recognises(folder / "report.html") and b"Matplotlib" in path.read_bytes()
                ),
            )
        else:
            kind = self.others[name]
        return kind.at(folder / name)

    def outputs(self, folder: Path) -> list[Output]:
        """All that the study may write over, as far as that is known before it has run."""
        patterns = [f"figures/{name}.{end}" for name in self.figures for end in ("png", "pdf")]
        present = {f"figures/{path.name}" for each in patterns for path in folder.glob(each)}
        figures = sorted(present or {patterns[0].replace("*", "1")})
        names = ("report.html", *self.tables, *self.others, *figures)
        return [self.output(folder, name) for name in names]


COMPARISON = StudyFolder(
    "compare",
    "Detectors compared on",
    {
        "comparison.csv": "detector,features,rule,f1_min,f1_max",
        "seeds.csv": "detector,features,seed,rule,f1",
        "truth.csv": "position_m,gain,shift_octaves,seed",
        "misses.csv": "factor,level,injected",
        "false_alarms.csv": "position_m,score,like_position_m",
        "sweeps.csv": "name,threshold,true_positives,false_positives",
    },
    (
        *("combinations", "waveforms", "run", "spectrogram"),
        *("sweeps", "scores", "misses", "false_alarms"),
    ),
    {},
)
TUNING = StudyFolder(
    "tune",
    "Settings tuned on",
    {"tuning.csv": "select_f1,select_ap"},
    ("settings",),
    {MODEL_FILE: MODEL_KIND},
)
CAMPAIGN = StudyFolder(
    "campaign",
    "Sensitivity on",
    {
        "sizes.csv": "by,group,injections,size_90",
        "curves.csv": "by,group,size,chance",
        "trials.csv": "position_m,round,untouched_score",
    },
    ("by_*",),
    {},
)
EXPLANATION = StudyFolder(
    "explain",
    "Why ",
    {
        "causes.csv": "position_m,channel,score,base",
        "features.csv": "feature,anova_f,kept",
        "correlation.csv": "feature",
    },
    ("event_*", "features"),
    {REDUCED_FILE: text_kind("a settings file from `explain`", r"features = .*\nwindows\.keep = ")},
)
