"""Injection: known defect waveforms, added to any recording as it is read."""
