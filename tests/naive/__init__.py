"""Slow, literal twins of the fast kernels, written from their formulas in float64.

Nothing here imports railsift, so each twin repeats the constants of its formula.
"""
