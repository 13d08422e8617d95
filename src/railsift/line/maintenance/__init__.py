"""Work on the line: what was recorded, what the runs show was done, and what it achieved."""
