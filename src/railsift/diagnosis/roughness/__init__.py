"""Corrugation and clusters of impacts, from the rail's own level in each wavelength band."""
