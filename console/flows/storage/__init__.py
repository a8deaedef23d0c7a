"""Where files are kept. Steps see one interface, `base.Storage`, whatever the type of connection."""
