"""What runs wait for: the successes of other integrations, and files. `runs.lifecycle.waits` acts on it."""
