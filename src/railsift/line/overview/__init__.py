"""Tables of the line as a whole, for its report."""
