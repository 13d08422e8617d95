"""What crews and other inspection systems found at the sites."""
