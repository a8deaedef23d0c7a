"""Jinja parses an expression, and an allow-list of its nodes is compiled into closures that work on whole batches."""
