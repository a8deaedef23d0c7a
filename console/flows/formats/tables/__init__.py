"""Turns rows into records, for CSV and workbooks: finds the header, and tells totals and notes from records."""
