"""Turns a schedule's recurrence rules into due times, and into a description in words.

Every kind of rule compiles to patterns: days, with the times of day on each. `occurrences` applies the business
calendar and the time zone to them, once for all kinds. The rest of Tickwell uses `timetable` and `preview`.
"""
