"""The database connector: what all databases share, and a folder for each one."""
