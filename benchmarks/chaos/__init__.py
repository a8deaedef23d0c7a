"""Runs Tickwell under random crashes, and checks its guarantees. See docs/reference/guarantees.md."""
