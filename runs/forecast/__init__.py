"""How due times stand against their deadlines, and when those that have not finished will.

Nothing here is stored. Due times come from revisions, so one that never became a run is judged like any other.
"""
