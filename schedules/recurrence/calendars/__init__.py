"""Business calendars: which days are open, and what a schedule does on the others."""
