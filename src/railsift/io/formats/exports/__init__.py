"""What the programs of some loggers add to the text and MATLAB files that they export."""
