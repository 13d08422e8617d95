"""Results and sites drawn on matplotlib axes, for notebooks and papers."""

from railsift.report.plots.event import plot_event
from railsift.report.plots.history import plot_history
from railsift.report.plots.run import plot_result

__all__ = ["plot_event", "plot_history", "plot_result"]
