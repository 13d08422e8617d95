"""Where a line lies: its chainage, its route and its assets."""
