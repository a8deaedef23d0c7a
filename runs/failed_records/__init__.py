"""Records that were set aside, or whose outcome is unknown. Each has one item, which stays until it is settled."""
