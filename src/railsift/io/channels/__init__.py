"""Which column of a file is used for what, in which unit and at which rate."""
