"""The kinds of event that have a length: each runs from `position_m` up by `extent_m`."""

LOAD_KINDS = ("unloading", "overload")
STRETCH_KINDS = ("corrugation", "repeating", *LOAD_KINDS)
