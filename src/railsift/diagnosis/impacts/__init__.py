"""Defects at a point, from the local maxima of a detector's score."""
