"""A run's side of failed records: recognising them, listing them, and taking them through their steps again."""
