"""Compares how things stand now with how the trail says that they were left."""
