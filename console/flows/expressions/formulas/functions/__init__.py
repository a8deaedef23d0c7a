"""The functions of formulas, a file for each group."""
