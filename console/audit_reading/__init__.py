"""Reading the audit trail. It names users, integrations and connections, so it stands above their apps."""
