"""The tables that people keep: codes, rates, recipients. The operations on them are in runs.operations.tables."""
