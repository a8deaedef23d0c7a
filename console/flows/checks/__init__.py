"""Checks of a flow that need no run: its shape, names, fields and side effects."""
