"""Second factors: an authenticator app, and recovery codes."""
