"""Adding runs to a line, and correcting or removing them."""
