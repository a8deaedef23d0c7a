"""Tamper evidence: digests of finished rows go into the audit trail's hash chain, and Verify checks both."""
