"""Reading a whole list from a web service, page by page."""
