"""Validation that needs more than the schema: it depends on the date, the zone or the calendar."""
