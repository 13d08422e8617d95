"""A line's sites: their states, their trends, and which need work."""
