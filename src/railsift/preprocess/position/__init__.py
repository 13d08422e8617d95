"""Where each sample was taken, from time, speed and distance."""
