"""The tables that people keep in Tickwell, as flows read them. They are stored by `console.tables`."""
