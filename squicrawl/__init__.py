"""A polite, crash-safe crawler that finds the most sites for each request."""

__version__ = "0.3.0"
