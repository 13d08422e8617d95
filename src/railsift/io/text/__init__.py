"""Text as people and loggers save it: encodings, separators, cells, dates and headers."""
