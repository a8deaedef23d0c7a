"""Formats such as DD/MM/YYYY and %d/%m/%Y, for reading and writing times."""
