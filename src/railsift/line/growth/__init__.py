"""How fast each site grows, from its size in every run, and when it will reach its next limit."""
