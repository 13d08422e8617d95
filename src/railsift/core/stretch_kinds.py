"""The kinds of event that have a length: each runs from `position_m` up by `extent_m`."""

STRETCH_KINDS = ("corrugation", "repeating")
