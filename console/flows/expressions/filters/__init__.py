"""Filters, tests and functions, by the kind of value that they work on."""
