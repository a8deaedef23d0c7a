"""What the SQL steps share, and what they need from a database connector."""
