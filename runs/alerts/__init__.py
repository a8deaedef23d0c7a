"""Telling someone when things go wrong: `run_events` and `watching` store alerts, and `delivery` sends them."""
