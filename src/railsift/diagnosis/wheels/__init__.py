"""What repeats with each turn of a wheel, and whether wheel or rail is its cause."""
