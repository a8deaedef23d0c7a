"""Schedules in the words that a clerk would use."""
