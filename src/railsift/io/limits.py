"""What a recording may ask for. Each limit lies well beyond real use."""

MAX_SIGNALS = 64
MAX_COLUMNS = 50_000
MIN_RATE_HZ = 50.0
MAX_RATE_HZ = 250_000.0
MAX_SPEED_MPS = 170.0
"""612 km/h, which is above the record for a train on wheels, 574.8 km/h."""

MAX_HEADER_LINES = 1000
MAX_HEADER_BYTES = 2**20
MAX_SETUP_BYTES = 2**20
MAX_TABLE_BYTES = 2**26
MAX_LOADED_BYTES = 2**31
"""The unpacked size of a file whose format has to be loaded whole."""
