"""Figures for every section of every rail, whether or not it has a defect.

The scan keeps a few numbers for each short cell of rail, and the cells add up to sections of any
length. `figures.py` lists the columns of sections.csv and says how to add one.
"""
