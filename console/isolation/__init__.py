"""Runs a function in a child process, which can be killed and whose memory is limited."""
