"""Reading and writing recordings and small tables. A format's library loads on first use."""

from railsift.io.gnss import read_fixes
from railsift.io.inventory import ChannelInfo, Info, info
from railsift.io.inventory_text import info_text, setup_text
from railsift.io.reading import read
from railsift.io.tables import read_events, read_table, write_table
from railsift.io.writing import write
from railsift.preprocess.journeys import Journey

__all__ = [
    "ChannelInfo",
    "Info",
    "Journey",
    "info",
    "info_text",
    "read",
    "read_events",
    "read_fixes",
    "read_table",
    "setup_text",
    "write",
    "write_table",
]
