"""Django's database backends, with what Tickwell adds to each."""
