"""The pipeline on samples that are still arriving: short tiles in, messages out."""

from railsift.live.log import Log, as_line
from railsift.live.replay import replay
from railsift.live.watching import watch

__all__ = ["Log", "as_line", "replay", "watch"]
