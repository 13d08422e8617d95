"""Corrugation and rough stretches, from the level in each wavelength band."""
