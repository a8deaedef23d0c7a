"""Rules in, times and sentences out.

Every kind of rule compiles to patterns: days, with the times of day on each. `firing` applies the business calendar
and places those wall times in the zone, once for all kinds, and `timetable` is what the rest of Tickwell asks.
"""
