"""The driver behind a database connection: what all databases share, and a file for each one."""
