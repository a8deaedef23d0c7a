"""Formulas: expressions spelt as in Excel. They compile to the same closures, and note the same names."""
