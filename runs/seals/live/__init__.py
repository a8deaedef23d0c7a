"""Finds changes made outside Tickwell, by replaying the audit trail and comparing the result with the live rows."""
