"""Whether a live, rightly scaled sensor took each sample."""
