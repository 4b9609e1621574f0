"""Queries that only read, for the commands and the served pages."""
