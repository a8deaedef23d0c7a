"""What auditors ask of history: “Did everything run?”, and the export of runs."""
