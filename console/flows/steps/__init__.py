"""One file for each type of step. The registry imports them all, so import heavy libraries inside `run`."""
