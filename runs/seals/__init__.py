"""Seals history into the audit trail, and verifies both."""
