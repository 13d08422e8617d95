"""What the signals show of the run, set against what was stated or assumed."""
