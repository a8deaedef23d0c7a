"""Calls over HTTP, for the connections of type http, slack and teams."""
