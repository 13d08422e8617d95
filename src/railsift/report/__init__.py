"""Results become files and pages. Nothing here computes anything about the track."""

from railsift.report.files import RESULT_FILES, result_outputs, save

__all__ = ["RESULT_FILES", "result_outputs", "save"]
