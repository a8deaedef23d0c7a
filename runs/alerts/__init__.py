"""Telling someone when things go wrong.

`endings` and `watching` store alerts, `delivery` sends them, and `loop` runs the last two beside the scheduler.
"""
