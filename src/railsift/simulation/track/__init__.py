"""The simulated track: its surface, its support, its furniture and its defects."""
