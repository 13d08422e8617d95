"""Before a scan: which files make a run, how their channels are read, and the saved setups."""
