"""One day's runs, done and to come, and whether the day will close on time."""
